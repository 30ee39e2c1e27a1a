import jakarta.jms.Connection;
import jakarta.jms.DeliveryMode;
import jakarta.jms.JMSException;
import jakarta.jms.Message;
import jakarta.jms.MessageConsumer;
import jakarta.jms.Session;
import jakarta.jms.TextMessage;
import java.io.BufferedReader;
import java.io.InputStreamReader;
import java.io.PrintStream;
import java.nio.charset.StandardCharsets;
import java.util.Collections;
import java.util.Enumeration;
import org.apache.activemq.artemis.api.core.ActiveMQException;
import org.apache.activemq.artemis.api.core.JsonUtil;
import org.apache.activemq.artemis.api.core.SimpleString;
import org.apache.activemq.artemis.jms.client.ActiveMQConnectionFactory;
import org.apache.activemq.artemis.jms.client.ActiveMQSession;
import org.apache.activemq.artemis.json.JsonArrayBuilder;
import org.apache.activemq.artemis.json.JsonObject;
import org.apache.activemq.artemis.json.JsonObjectBuilder;
import org.apache.activemq.artemis.utils.JsonLoader;

/** A JMS consumer. Answers each line of JSON on its input with one on its output, and ends with its input. */
public class JmsConsumer {
  /** Where Artemis keeps an AMQP message id for its own client, whose JMSMessageID must be a UUID. */
  static final String NATIVE_ID = "NATIVE_MESSAGE_ID";

  public static void main(String[] args) throws Exception {
    var input = new BufferedReader(new InputStreamReader(System.in, StandardCharsets.UTF_8));
    var output = new PrintStream(System.out, true, StandardCharsets.UTF_8);
    for (String line; (line = input.readLine()) != null; ) {
      JsonObject request = JsonUtil.readJsonObject(line);
      new Thread(() -> output.println(oneLine(answer(request)))).start();
    }
    System.exit(0);
  }

  /** Newer versions of Node also end a line at these two characters. */
  static String oneLine(JsonObject json) {
    return json.toString().replace("\u2028", "\\u2028").replace("\u2029", "\\u2029");
  }

  static JsonObject answer(JsonObject request) {
    JsonObjectBuilder answer = JsonLoader.createObjectBuilder().add("number", request.getInt("number"));
    try (var factory = new ActiveMQConnectionFactory(request.getString("url"));
        Connection connection = factory.createConnection(request.getString("user"), request.getString("password"))) {
      answer.add("messages", receive(connection, request));
    } catch (Exception failure) {
      answer.add("error", failure.toString());
    }
    return answer.build();
  }

  static JsonArrayBuilder receive(Connection connection, JsonObject request) throws Exception {
    if (request.containsKey("durableName")) connection.setClientID(request.getString("durableName"));
    Session session = connection.createSession(Session.CLIENT_ACKNOWLEDGE);
    MessageConsumer consumer = consumer(session, request);
    connection.start();
    JsonArrayBuilder messages = JsonLoader.createArrayBuilder();
    int waitMs = request.getInt("waitMs");
    Message last = null;
    for (int received = 0; received < request.getInt("count", Integer.MAX_VALUE); ) {
      Message next = waitMs > 0 ? consumer.receive(waitMs) : null;
      // This asks the broker, so that a slow machine does not pass for an empty queue.
      if (next == null) next = consumer.receiveNoWait();
      if (next != null) {
        messages.add(request.getBoolean("inDetail", false) ? describe(next).add("detail", detail(next)) : describe(next));
        last = next;
        received++;
      } else if (!holdsMore(session, request, received)) {
        break;
      }
    }
    if (last != null) last.acknowledge();
    return messages;
  }

  /** Under flow control, the broker's "nothing more" can overtake messages. Its count includes the unacknowledged. */
  static boolean holdsMore(Session session, JsonObject request, int received) throws ActiveMQException {
    if (!request.containsKey("queue") || request.containsKey("selector")) return false;
    var queue = SimpleString.of(request.getString("queue"));
    var state = ((ActiveMQSession) session).getCoreSession().queueQuery(queue);
    return state.getConsumerCount() == 1 && state.getMessageCount() > received;
  }

  static MessageConsumer consumer(Session session, JsonObject request) throws JMSException {
    String selector = request.getString("selector", null);
    if (request.containsKey("queue")) {
      return session.createConsumer(session.createQueue(request.getString("queue")), selector);
    }
    var topic = session.createTopic(request.getString("topic"));
    if (!request.containsKey("durableName")) return session.createConsumer(topic, selector);
    return session.createDurableConsumer(topic, request.getString("durableName"), selector, false);
  }

  /** The Java class of each property, and the further headers. */
  static JsonObjectBuilder detail(Message message) throws JMSException {
    JsonObjectBuilder classes = JsonLoader.createObjectBuilder();
    Enumeration<?> names = message.getPropertyNames();
    for (Object name : Collections.list(names)) {
      Object value = message.getObjectProperty(name.toString());
      if (value != null) classes.add(name.toString(), value.getClass().getSimpleName());
    }
    return JsonLoader.createObjectBuilder()
        .add("classes", classes)
        .add("correlation", String.valueOf(message.getJMSCorrelationID()))
        .add("replyTo", String.valueOf(message.getJMSReplyTo()))
        .add("type", String.valueOf(message.getJMSType()))
        .add("group", String.valueOf(message.getStringProperty("JMSXGroupID")));
  }

  static JsonObjectBuilder describe(Message message) throws JMSException {
    JsonObjectBuilder properties = JsonLoader.createObjectBuilder();
    Enumeration<?> names = message.getPropertyNames();
    for (Object each : Collections.list(names)) {
      String name = each.toString();
      boolean isTheBrokers = name.startsWith("JMS") || name.startsWith("_AMQ") || name.equals(NATIVE_ID);
      if (!isTheBrokers) properties.add(name, message.getStringProperty(name));
    }
    String id = message.propertyExists(NATIVE_ID) ? message.getStringProperty(NATIVE_ID) : message.getJMSMessageID();
    JsonObjectBuilder description = JsonLoader.createObjectBuilder()
        .add("type", message instanceof TextMessage ? "TextMessage" : message.getClass().getSimpleName())
        .add("id", id.replaceFirst("^ID:AMQP_NO_PREFIX:", ""))
        .add("properties", properties)
        .add("priority", message.getJMSPriority())
        .add("timestamp", message.getJMSTimestamp())
        .add("expiration", message.getJMSExpiration())
        .add("persistent", message.getJMSDeliveryMode() == DeliveryMode.PERSISTENT);
    String body = message instanceof TextMessage text ? text.getText() : null;
    return body == null ? description.addNull("body") : description.add("body", body);
  }
}
