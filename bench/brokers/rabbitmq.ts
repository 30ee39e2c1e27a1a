import { type Channel, connect } from "amqplib";
import { uniqueName } from "../../tools/scratch/database.js";
import { type RabbitmqServer, startRabbitmq } from "../../tools/servers/index.js";
import type { Defer } from "../measure/cleanup.js";
import { polledInbox, type QueueBroker, type QueueInbox, type Specimen } from "./polled-inbox.js";

async function take(channel: Channel, queue: string, count: number): Promise<Specimen[]> {
  const specimens: Specimen[] = [];
  while (specimens.length < count) {
    const message = await channel.get(queue, { noAck: true });
    if (!message) throw new Error(`RabbitMQ gave ${specimens.length} of ${count} messages`);
    const { messageId: id, contentType, headers: properties = {} } = message.properties;
    specimens.push({ id, contentType, properties, body: message.content.toString() });
  }
  return specimens;
}

/** A durable classic queue, which is what Repcast would create. */
async function openInbox(server: RabbitmqServer, channel: Channel, defer: Defer): Promise<QueueInbox> {
  const name = uniqueName("run");
  await channel.assertQueue(name, { durable: true });
  defer(() => channel.deleteQueue(name));
  return polledInbox({
    url: server.url,
    name,
    count: async () => (await channel.checkQueue(name)).messageCount,
    // Of the bodies, in the only queue that there is.
    bytes: async () => Number(await server.control(["list_queues", "--silent", "message_bytes"])),
    take: (count) => take(channel, name, count),
  });
}

export async function rabbitmqBroker(defer: Defer): Promise<QueueBroker> {
  const server = await startRabbitmq();
  defer(() => server.stop());
  const connection = await connect(server.url, { noDelay: true });
  defer(() => connection.close());
  // The request that is pending, or else the next one, is rejected too.
  const ignore = (): void => {};
  connection.on("error", ignore);
  const channel = (await connection.createChannel()).on("error", ignore);
  return {
    server,
    version: `RabbitMQ ${connection.connection.serverProperties.version}`,
    openInbox: (_tables, deferInRun) => openInbox(server, channel, deferInRun),
  };
}
