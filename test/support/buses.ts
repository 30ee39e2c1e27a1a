import { once } from "node:events";
import rhea from "rhea";
import { onTestFinished } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { ScratchProject } from "../../tools/scratch/project.js";
import { kcat } from "./kcat.js";
import { withChannel } from "./rabbit.js";

export const BUSES = { kafka: process.env.KAFKA_URL, amqp: process.env.AMQP_URL, jms: process.env.JMS_URL };

/** A new topic or queue, as the keys of `from` or `to`. */
export const placeOn = (bus: string) => ({
  connection: bus,
  [bus === "kafka" ? "topic" : "queue"]: uniqueName("inbound"),
});

async function sendKafka({ topic }, messages, ...args: string[]) {
  for (const { id, body, properties = {} } of messages) {
    const headers = Object.entries({ ...properties, ...(id && { id }) }).flatMap(([name, value]) => [
      "-H",
      `${name}=${value}`,
    ]);
    for await (const _ of kcat(BUSES.kafka, ["-P", "-t", topic, "-D", "|", ...headers, ...args], body));
  }
}

function sendAmqp({ queue }, messages) {
  return withChannel(BUSES.amqp, async (channel) => {
    for (const { id: messageId, body, properties: headers } of messages)
      channel.sendToQueue(queue, Buffer.from(body), { messageId, headers });
    await channel.checkQueue(queue);
  });
}

async function sendJms({ queue, topic }, messages) {
  const { hostname: host, port, username, password } = new URL(BUSES.jms);
  const connection = rhea
    .create_container()
    .connect({ host, port: Number(port), username, password, reconnect: false });
  const sender = connection.open_sender({
    target: { address: queue ?? topic, capabilities: [queue ? "queue" : "topic"] },
  });
  await once(sender, "sendable");
  for (const { id, body, properties } of messages) {
    const content = typeof body === "string" ? body : rhea.message.data_section(body);
    sender.send({ durable: true, message_id: id, body: content, application_properties: properties });
    await once(sender, "accepted");
  }
  connection.close();
  await once(connection, "connection_close");
}

/** Sends with a client that shares no code with the agent's connectors. The topic or queue must exist. */
export const send = (place, messages, ...args: string[]) =>
  ({ kafka: sendKafka, amqp: sendAmqp, jms: sendJms })[place.connection](place, messages, ...args);

/** A further agent's folder. */
export function projectWith(configuration: object) {
  const project = new ScratchProject(process.env.BUNDLED_REPCAST);
  onTestFinished(() => project.remove());
  project.configure(configuration);
  return project;
}
