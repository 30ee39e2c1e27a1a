import { type Channel, connect } from "amqplib";

export interface RabbitMessage {
  readonly id: string;
  readonly headers: Record<string, string>;
  readonly body: string;
  readonly contentType: string;
  readonly persistent: boolean;
  readonly exchange: string;
  readonly routingKey: string;
}

/** Runs `work` on a connection of its own. */
export async function withChannel<T>(amqpUrl: string, work: (channel: Channel) => Promise<T>): Promise<T> {
  const connection = await connect(amqpUrl, { noDelay: true });
  // The pending request is rejected too.
  const ignore = (): void => {};
  connection.on("error", ignore);
  try {
    return await work((await connection.createChannel()).on("error", ignore));
  } finally {
    await connection.close();
  }
}

/** Takes all the messages that the queue holds now. Rejects if there is no such queue. */
export function drainQueue(amqpUrl: string, queue: string): Promise<RabbitMessage[]> {
  return withChannel(amqpUrl, async (channel) => {
    const messages: RabbitMessage[] = [];
    // A quorum queue's count may lag, so only an empty answer ends the queue.
    for (;;) {
      const next = await channel.get(queue, { noAck: true });
      if (!next) return messages;
      const { messageId: id, headers = {}, contentType, deliveryMode } = next.properties;
      const { exchange, routingKey } = next.fields;
      const body = next.content.toString();
      messages.push({ id, headers, body, contentType, persistent: deliveryMode === 2, exchange, routingKey });
    }
  });
}
