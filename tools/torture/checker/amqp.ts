import { randomUUID } from "node:crypto";
import { type ConsumeMessage, connect } from "amqplib";
import type { Take } from "./tally.js";

const PREFETCH = 2000;

/** Consumes a queue up to a last message of its own, since a queue's count may lag. Then it deletes the queue. */
export async function readAmqp(url: string, queue: string, take: Take): Promise<void> {
  const connection = await connect(url, { noDelay: true });
  const last = randomUUID();
  const failed = new Promise<never>((_, reject) => {
    connection.on("error", reject).on("close", () => reject(new Error(`RabbitMQ hung up while ${queue} was read`)));
  });

  async function consume(): Promise<void> {
    // The request that is pending rejects too.
    const channel = (await connection.createChannel()).on("error", () => undefined);
    await channel.checkQueue(queue);
    await channel.prefetch(PREFETCH);
    channel.sendToQueue(queue, Buffer.alloc(0), { messageId: last });
    await new Promise<void>((resolve, reject) => {
      const receive = (message: ConsumeMessage | null): void => {
        if (!message) reject(new Error(`RabbitMQ cancelled the reading of ${queue}`));
        else if (message.properties.messageId === last) resolve();
        else {
          take({ id: String(message.properties.messageId), body: message.content.toString() });
          if (message.fields.deliveryTag % (PREFETCH / 4) === 0) channel.ack(message, true);
        }
      };
      channel.on("error", reject).consume(queue, receive).catch(reject);
    });
    await channel.deleteQueue(queue);
  }

  await Promise.race([consume(), failed]).finally(() => connection.close().catch(() => undefined));
}
