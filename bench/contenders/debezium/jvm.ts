import { writeFile } from "node:fs/promises";
import { delimiter, join } from "node:path";
import { fileURLToPath } from "node:url";
import { JAVA_LOGGING, javaCommand, mavenClasspath } from "../../../tools/servers/java.js";
import { freePort, LOOPBACK } from "../../../tools/servers/ports.js";
import { run } from "../../../tools/servers/process.js";
import { type Address, type Plan, type Server, startServer } from "../../../tools/servers/server.js";
import { DEBEZIUM_VERSION, type Tuning } from "./settings.js";

/** The engine brings Kafka Connect's runtime with it, in the version that Debezium is built for. */
const ARTIFACTS = ["embedded", "api", "connector-postgres", "connector-mysql"].map(
  (artifact) => `io.debezium:debezium-${artifact}:${DEBEZIUM_VERSION}`,
);
const HOST_SOURCE = fileURLToPath(new URL("EmbeddedHost.java", import.meta.url));

interface Launch {
  readonly args: readonly string[];
  readonly ready: RegExp;
}

/** Compiles beforehand, so that the compiler does not count in Debezium's memory. */
async function embedded(folder: string, port: number, classpath: string): Promise<Launch> {
  const compiler = ["--module", "jdk.compiler/com.sun.tools.javac.Main"];
  await run(await javaCommand(classpath, [...compiler, "-proc:none", "-cp", classpath, "-d", folder, HOST_SOURCE]));
  return { args: ["EmbeddedHost", String(port)], ready: /The engine's host is ready/ };
}

async function connect(folder: string, port: number, kafkaAddress: string): Promise<Launch> {
  const settings = [
    `bootstrap.servers=${kafkaAddress}`,
    `listeners=http://${LOOPBACK}:${port}`,
    `offset.storage.file.filename=${join(folder, "offsets")}`,
    "plugin.discovery=service_load",
    ...["key", "value"].flatMap((part) => [
      `${part}.converter=org.apache.kafka.connect.json.JsonConverter`,
      `${part}.converter.schemas.enable=false`,
    ]),
  ];
  const file = join(folder, "worker.properties");
  await writeFile(file, settings.join("\n"));
  const logReadiness = "-Dorg.slf4j.simpleLogger.log.org.apache.kafka.connect.runtime.Connect=info";
  return {
    args: [logReadiness, "org.apache.kafka.connect.cli.ConnectStandalone", file],
    ready: /Kafka Connect started/,
  };
}

async function prepare(folder: string, tuning: Tuning, kafkaAddress: string): Promise<Plan<Address>> {
  const classpath = await mavenClasspath([...ARTIFACTS, ...JAVA_LOGGING]);
  const port = await freePort();
  const { args, ready } =
    tuning.runtime === "embedded" ? await embedded(folder, port, classpath) : await connect(folder, port, kafkaAddress);
  const jvmFlags = [
    `-Xms${tuning.heapMegabytes}m`,
    `-Xmx${tuning.heapMegabytes}m`,
    // The collector for throughput: G1's barriers and concurrent threads cost too much on few cores.
    "-XX:+UseParallelGC",
    "-XX:+ExitOnOutOfMemoryError",
    "-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
    `-Djava.io.tmpdir=${folder}`,
  ];
  return {
    details: { url: `http://${LOOPBACK}:${port}`, port },
    command: await javaCommand(`${classpath}${delimiter}${folder}`, args, jvmFlags),
    ready,
    haltSignal: "SIGTERM",
    killSignal: "SIGKILL",
  };
}

/** A JVM that runs the connectors which are PUT to its URL, and is idle without one. */
export function startDebeziumJvm(tuning: Tuning, kafkaAddress: string): Promise<Server> {
  return startServer("debezium", (folder) => prepare(folder, tuning, kafkaAddress));
}
