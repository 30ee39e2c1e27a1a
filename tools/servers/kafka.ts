import { randomBytes } from "node:crypto";
import { readFile, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { JAVA_LOGGING, type JavaOptions, javaCommand, mavenClasspath } from "./java.js";
import { freePort, LOOPBACK } from "./ports.js";
import { run } from "./process.js";
import { issueCertificates, newPassword, type Secured, type SecurityOptions } from "./security.js";
import { type Address, type Plan, type Server, startServer } from "./server.js";

export interface SecuredKafka extends Secured {
  /** SASL_SSL, with PLAIN, SCRAM-SHA-256 and SCRAM-SHA-512. */
  readonly saslPort: number;
}

export const KAFKA_VERSION = "4.1.1";
const KAFKA = `org.apache.kafka:kafka_2.13:${KAFKA_VERSION}`;
const USER = "repcast";
const SCRAM_MECHANISMS = ["SCRAM-SHA-256", "SCRAM-SHA-512"];
const SINGLE_NODE = `process.roles=broker,controller
node.id=1
controller.listener.names=CONTROLLER
listener.security.protocol.map=CONTROLLER:PLAINTEXT,PLAINTEXT:PLAINTEXT,SSL:SSL,SASL_SSL:SASL_SSL
auto.create.topics.enable=false
offsets.topic.replication.factor=1
offsets.topic.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
transaction.state.log.num.partitions=1
share.coordinator.state.topic.replication.factor=1
share.coordinator.state.topic.min.isr=1
group.initial.rebalance.delay.ms=0
log.cleaner.dedupe.buffer.size=8388608
broker.heartbeat.interval.ms=500`;

export interface KafkaOptions extends SecurityOptions, JavaOptions {
  /** Lines of `server.properties`, which override the defaults. */
  readonly settings?: readonly string[];
}

export interface KafkaNode extends JavaOptions {
  readonly clusterId: string;
  /** Where clients connect without TLS. */
  readonly port: number;
  readonly settings: readonly string[];
  readonly formatArgs?: readonly string[];
}

export const newClusterId = (): string => randomBytes(16).toString("base64url");

export function startKafka(options: KafkaOptions & { secure: true }): Promise<Server & SecuredKafka>;
export function startKafka(options?: KafkaOptions): Promise<Server>;
export function startKafka(options: KafkaOptions = {}): Promise<Server> {
  return startServer("kafka", (folder) => prepare(folder, options));
}

async function prepare(folder: string, options: KafkaOptions): Promise<Plan<Address & Partial<SecuredKafka>>> {
  const port = await freePort();
  const controller = `${LOOPBACK}:${await freePort()}`;
  const security = options.secure ? await secure(folder, options) : undefined;
  const listeners = [`PLAINTEXT://${LOOPBACK}:${port}`, ...(security?.listeners ?? [])].join(",");
  const settings = [
    `controller.quorum.voters=1@${controller}`,
    `listeners=${listeners},CONTROLLER://${controller}`,
    `advertised.listeners=${listeners}`,
    ...(security?.settings ?? []),
    ...(options.settings ?? []),
  ];
  const node = {
    clusterId: newClusterId(),
    port,
    settings,
    formatArgs: security?.formatArgs,
    jvmFlags: options.jvmFlags,
  };
  const plan = await prepareKafkaNode(folder, node);
  return { ...plan, details: { ...plan.details, ...security?.details } };
}

/** Writes a node's configuration, and formats its storage. */
export async function prepareKafkaNode(folder: string, node: KafkaNode): Promise<Plan<Address>> {
  const { clusterId, port, settings, formatArgs = [] } = node;
  const classpath = await mavenClasspath([KAFKA, ...JAVA_LOGGING]);
  const configFile = join(folder, "server.properties");
  await writeFile(configFile, [SINGLE_NODE, ...settings, `log.dirs=${join(folder, "data")}`].join("\n"));

  const format = ["format", "--config", configFile, `--cluster-id=${clusterId}`, ...formatArgs];
  await run(await javaCommand(classpath, ["kafka.tools.StorageTool", ...format]));

  return {
    details: { url: `kafka://${LOOPBACK}:${port}`, port },
    command: await javaCommand(classpath, ["kafka.Kafka", configFile], node.jvmFlags),
    ready: /Kafka Server started/,
    haltSignal: "SIGTERM",
    killSignal: "SIGKILL",
  };
}

interface Security {
  readonly details: SecuredKafka;
  readonly listeners: readonly string[];
  readonly settings: readonly string[];
  readonly formatArgs: readonly string[];
}

async function secure(folder: string, options: SecurityOptions): Promise<Security> {
  const { server, client } = await issueCertificates(folder, USER);
  const [tlsPort, saslPort, password] = [await freePort(), await freePort(), newPassword()];
  const keyStore = join(folder, "server.pem");
  await writeFile(keyStore, [await readFile(server.key), await readFile(server.cert)]);
  const login = (mechanism: string, module: string): string =>
    `listener.name.sasl_ssl.${mechanism.toLowerCase()}.sasl.jaas.config=org.apache.kafka.common.security.${module};`;
  return {
    details: { tlsPort, saslPort, user: USER, password, certificates: client },
    listeners: [`SSL://${LOOPBACK}:${tlsPort}`, `SASL_SSL://${LOOPBACK}:${saslPort}`],
    settings: [
      "ssl.keystore.type=PEM",
      `ssl.keystore.location=${keyStore}`,
      "ssl.truststore.type=PEM",
      `ssl.truststore.location=${server.ca}`,
      `listener.name.ssl.ssl.client.auth=${options.requireClientCertificate ? "required" : "requested"}`,
      `sasl.enabled.mechanisms=PLAIN,${SCRAM_MECHANISMS.join(",")}`,
      login("PLAIN", `plain.PlainLoginModule required user_${USER}="${password}"`),
      ...SCRAM_MECHANISMS.map((mechanism) => login(mechanism, "scram.ScramLoginModule required")),
    ],
    formatArgs: SCRAM_MECHANISMS.flatMap((name) => ["--add-scram", `${name}=[name=${USER},password=${password}]`]),
  };
}
