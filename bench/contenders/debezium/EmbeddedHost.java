import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpExchange;
import com.sun.net.httpserver.HttpServer;
import io.debezium.embedded.Connect;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.DebeziumEngine.RecordCommitter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.connect.json.JsonConverter;
import org.apache.kafka.connect.source.SourceRecord;

/**
 * Runs Debezium's embedded engine with a Kafka producer, one connector after another. It takes the same two requests as
 * Kafka Connect: a PUT of a connector's configuration, and a DELETE. Any failure ends the JVM. Argument: a port.
 */
public class EmbeddedHost {
  private static final String PRODUCER_PREFIX = "producer.override.";
  private static EmbeddedHost current;

  private final JsonConverter keys = converter(true);
  private final JsonConverter values = converter(false);
  private final KafkaProducer<byte[], byte[]> producer;
  private final DebeziumEngine<ChangeEvent<SourceRecord, SourceRecord>> engine;

  private EmbeddedHost(Properties settings) {
    var producerSettings = new HashMap<String, Object>();
    for (String name : settings.stringPropertyNames()) {
      if (name.startsWith(PRODUCER_PREFIX)) producerSettings.put(name.substring(PRODUCER_PREFIX.length()), settings.get(name));
    }
    producer = new KafkaProducer<>(producerSettings, new ByteArraySerializer(), new ByteArraySerializer());
    engine = DebeziumEngine.create(Connect.class)
        .using(settings)
        .using((success, message, error) -> exitOn(error))
        .notifying(this::send)
        .build();
    new Thread(engine).start();
  }

  private static JsonConverter converter(boolean isKey) {
    var converter = new JsonConverter();
    converter.configure(Map.of("schemas.enable", "false"), isKey);
    return converter;
  }

  /** At least once: an offset is stored only when Kafka has everything up to it. */
  private void send(
      List<ChangeEvent<SourceRecord, SourceRecord>> events, RecordCommitter<ChangeEvent<SourceRecord, SourceRecord>> committer)
      throws InterruptedException {
    if (events.isEmpty()) return;
    for (var event : events) {
      SourceRecord record = event.value();
      byte[] key = keys.fromConnectData(record.topic(), record.keySchema(), record.key());
      byte[] value = values.fromConnectData(record.topic(), record.valueSchema(), record.value());
      producer.send(new ProducerRecord<>(record.topic(), key, value), (stored, error) -> exitOn(error));
    }
    producer.flush();
    committer.markProcessed(events.get(events.size() - 1));
    committer.markBatchFinished();
  }

  private static void exitOn(Throwable failure) {
    if (failure == null) return;
    failure.printStackTrace();
    Runtime.getRuntime().halt(1);
  }

  private static void serve(HttpExchange exchange) {
    try (exchange) {
      if (exchange.getRequestMethod().equals("PUT")) {
        current = new EmbeddedHost(new ObjectMapper().readValue(exchange.getRequestBody(), Properties.class));
      } else {
        current.engine.close();
        current.producer.close();
        current = null;
      }
      exchange.sendResponseHeaders(204, -1);
    } catch (Exception failure) {
      exitOn(failure);
    }
  }

  public static void main(String[] args) throws Exception {
    var server = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), Integer.parseInt(args[0])), 0);
    server.createContext("/connectors", EmbeddedHost::serve);
    server.start();
    System.out.println("The engine's host is ready");
  }
}
