import { spawn } from "node:child_process";
import { EventEmitter, once } from "node:events";
import type { Socket } from "node:net";
import { createInterface } from "node:readline";
import { fileURLToPath } from "node:url";
import rhea from "rhea";
import { javaProgram, mavenClasspath } from "../../tools/servers/index.js";

const CLIENT = "org.apache.artemis:artemis-jakarta-client:2.57.0";
const SOURCE = fileURLToPath(new URL("JmsConsumer.java", import.meta.url));
const WAIT_FOR_COUNT_MS = 20_000;
const WAIT_FOR_MORE_MS = 200;

export interface JmsMessage {
  /** `TextMessage`, or the class of anything else. */
  readonly type: string;
  readonly id: string;
  /** Without those that the broker adds. */
  readonly properties: Record<string, string>;
  readonly body: string;
  readonly priority: number;
  readonly timestamp: number;
  /** Milliseconds since 1970, or 0 for never. */
  readonly expiration: number;
  readonly persistent: boolean;
  /** Given under `inDetail`. `classes` has each property's Java class. */
  readonly detail?: { classes: Record<string, string> } & Record<"correlation" | "replyTo" | "type" | "group", string>;
}

export interface DurableSubscription {
  readonly topic: string;
  readonly durableName: string;
  /** Give the same one when receiving: JMS replaces a subscription whose selector changes. */
  readonly selector?: string;
}

export interface Reception extends Partial<DurableSubscription> {
  readonly queue?: string;
  /** Stops after this many. Without it, takes all that is there. */
  readonly count?: number;
  /** How long to wait for each next message: by default 20 s with `count`, and 200 ms without. */
  readonly waitMs?: number;
  readonly inDetail?: boolean;
}

type Ask = (request: object) => Promise<JmsMessage[]>;

/** One JVM serves a whole test file, since starting it takes seconds. It ends with this process. */
async function startConsumer(): Promise<Ask> {
  const tuning = ["-Xmx512m", "-XX:+UseSerialGC", "-XX:TieredStopAtLevel=1", "-XX:-UsePerfData"];
  const env = { ...process.env, CLASSPATH: await mavenClasspath([CLIENT]) };
  const java = spawn(await javaProgram(), [...tuning, SOURCE], { env });
  const answers = new EventEmitter();
  let [log, requests, waiting, hasExited] = ["", 0, 0, false];
  const exit = (): Error => new Error(`the JMS consumer exited:\n${log}`);
  java.stderr.on("data", (chunk) => {
    log += chunk;
  });
  java.on("close", () => {
    hasExited = true;
    if (waiting > 0) answers.emit("error", exit());
  });
  createInterface({ input: java.stdout }).on("line", (line) => {
    const answer = JSON.parse(line);
    answers.emit(String(answer.number), answer);
  });
  const handles = [java, ...([java.stdin, java.stdout, java.stderr] as Socket[])];

  return async (request) => {
    if (hasExited) throw exit();
    const number = ++requests;
    if (waiting++ === 0) for (const handle of handles) handle.ref();
    java.stdin.write(`${JSON.stringify({ ...request, number })}\n`);
    const [{ messages, error }] = await once(answers, String(number));
    if (--waiting === 0) for (const handle of handles) handle.unref();
    if (error) throw new Error(error);
    return messages;
  };
}

let consumer: Promise<Ask> | undefined;

function loginOf(jmsUrl: string): { host: string; port: number; user: string; password: string } {
  const { hostname: host, port, username, password } = new URL(jmsUrl);
  return { host, port: Number(port), user: decodeURIComponent(username), password: decodeURIComponent(password) };
}

/** Consumes with Artemis's own Java client, over its core protocol. */
export async function receiveJms(jmsUrl: string, reception: Reception): Promise<JmsMessage[]> {
  const { host, port, user, password } = loginOf(jmsUrl);
  const waitMs = reception.waitMs ?? (reception.count ? WAIT_FOR_COUNT_MS : WAIT_FOR_MORE_MS);
  consumer ??= startConsumer();
  return (await consumer)({ ...reception, waitMs, url: `tcp://${host}:${port}`, user, password });
}

/** Creates a durable subscription, which keeps what the topic gets from now on. */
export async function subscribeDurably(jmsUrl: string, subscription: DurableSubscription): Promise<void> {
  await receiveJms(jmsUrl, { ...subscription, count: 0 });
}

/** Calls an operation of Artemis's management API on a resource such as `broker` or `address.NAME`. */
export async function manageArtemis(jmsUrl: string, resource: string, operation: string, ...args: unknown[]) {
  const { host, port, user, password } = loginOf(jmsUrl);
  const connection = rhea.create_container().connect({ host, port, username: user, password, reconnect: false });
  connection.on("disconnected", ({ error }) => connection.emit("error", error ?? new Error("disconnected")));
  const receiver = connection.open_receiver({ source: { address: "", dynamic: true } });
  const sender = connection.open_sender("activemq.management");
  await Promise.all([once(connection, "receiver_open"), once(connection, "sendable")]);
  const application_properties = { _AMQ_ResourceName: resource, _AMQ_OperationName: operation };
  sender.send({ reply_to: receiver.source.address, application_properties, body: JSON.stringify(args) });
  const [{ message }] = await once(connection, "message");
  connection.close();
  await once(connection, "connection_close");
  if (!message.application_properties._AMQ_OperationSucceeded) throw new Error(`${operation} failed: ${message.body}`);
  return JSON.parse(message.body)?.[0];
}
