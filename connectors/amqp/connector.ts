import type { Connector, Receipt, Refusal } from "../../src/contracts/connector.js";
import { RepcastError } from "../../src/model/errors.js";
import { type Address, bodyBytes, type Message } from "../../src/model/message.js";
import type { Broker } from "./broker.js";
import { addressFault, envelopeFault, fromSql } from "./envelope.js";
import { exceededLimit, publishingFailure } from "./failures.js";
import { Publisher } from "./publisher.js";
import type { Options, Target } from "./settings.js";
import { reservedFault, Topology } from "./topology.js";

/** Messages that are published together. */
interface Run {
  readonly messages: readonly Message[];
  readonly largestBytes: number;
}

export class AmqpConnector implements Connector {
  private readonly topology: Topology;
  private publisher: Publisher | undefined;
  private maxBodyBytes: number;
  private largestConfirmedBytes = 0;

  constructor(
    private readonly broker: Broker,
    options: Options,
    private readonly target: Target,
  ) {
    this.topology = new Topology(broker, target);
    this.maxBodyBytes = options.maxMessageSize;
  }

  async write(given: readonly Message[]): Promise<Receipt> {
    const messages = this.target.isForSql ? given.map(fromSql) : given;
    const refusals: Refusal[] = [];
    let settled = 0;
    while (settled < messages.length) {
      const run = this.nextRun(messages.slice(settled));
      if (typeof run === "string") {
        refusals.push({ index: settled++, reason: run });
        break;
      }
      const unroutable = await this.deliver(run);
      if (unroutable === "too large") continue;
      for (const message of run.messages) {
        if (unroutable.has(message)) refusals.push(this.unroutableRefusal(settled, message.address));
        settled++;
      }
      // What has not been sent yet need not overtake a failed message.
      if (unroutable.size > 0 && this.target.onUnroutable === "error") break;
    }
    return { settled, refusals };
  }

  async sizeLimit(): Promise<number> {
    return this.maxBodyBytes;
  }

  async verify(address: Address): Promise<void> {
    const fault = addressFault(address) ?? this.placeFault(address);
    if (fault) throw new RepcastError("configuration", fault);
    await this.topology.verify(address);
  }

  close(): Promise<void> {
    return this.broker.close();
  }

  /**
   * The messages to publish next, or why the first one is refused. A body over the broker's limit closes the channel
   * and leaves its neighbours in doubt, so one that is larger than any confirmed so far travels alone.
   */
  private nextRun(messages: readonly Message[]): Run | string {
    let count = 0;
    for (const message of messages) {
      const bytes = bodyBytes(message);
      const fault =
        this.sizeFault(bytes) ?? envelopeFault(message, this.broker.frameSize) ?? this.placeFault(message.address);
      if (fault || bytes > this.largestConfirmedBytes) {
        if (count === 0) return fault ?? { messages: [message], largestBytes: bytes };
        break;
      }
      count++;
    }
    return { messages: messages.slice(0, count), largestBytes: this.largestConfirmedBytes };
  }

  private placeFault(address: Address): string | undefined {
    return this.target.isForSql ? reservedFault(address) : undefined;
  }

  private sizeFault(bytes: number): string | undefined {
    if (bytes <= this.maxBodyBytes) return undefined;
    const remedy = "Raise the broker's max_message_size and the connection's maxMessageSize, or exclude large columns.";
    return `the body has ${bytes} bytes, and the limit is ${this.maxBodyBytes}. ${remedy}`;
  }

  /** Resolves with the messages that reached no queue. */
  private async deliver({ messages, largestBytes }: Run): Promise<Set<Message> | "too large"> {
    try {
      await this.topology.ensure(messages.map(({ address }) => address));
      this.publisher ??= await Publisher.open(this.broker, this.target);
      const returned = await this.publisher.publish(messages);
      this.largestConfirmedBytes = largestBytes;
      const restorable = new Set(
        [...returned].filter(({ address }) => address.queue !== undefined && !this.topology.leavesAlone(address)),
      );
      if (restorable.size > 0) await this.restoreQueues(this.publisher, messages, restorable);
      return new Set([...returned].filter((message) => !restorable.has(message)));
    } catch (error) {
      const limit = exceededLimit(error);
      if (limit === undefined || limit >= largestBytes || messages.length > 1) throw publishingFailure(error);
      this.maxBodyBytes = limit;
      this.publisher = undefined;
      return "too large";
    }
  }

  /** A queue that returns a message was deleted. The new one gets everything from that message on, in order. */
  private async restoreQueues(
    publisher: Publisher,
    messages: readonly Message[],
    returned: Set<Message>,
  ): Promise<void> {
    const deleted = new Set<string>();
    const missed = messages.filter((message) => {
      const { queue = "" } = message.address;
      if (returned.has(message)) deleted.add(queue);
      return deleted.has(queue);
    });
    for (const queue of deleted) await this.topology.create({ queue });
    const returnedAgain = await publisher.publish(missed);
    if (returnedAgain.size > 0) throw new RepcastError("transient", "a queue was deleted as soon as it was created");
  }

  private unroutableRefusal(index: number, { queue, exchange, routingKey = "" }: Address): Refusal {
    const cause =
      queue === undefined
        ? `no queue is bound to exchange ${exchange} for the routing key "${routingKey}"`
        : `queue ${queue} does not exist`;
    if (this.target.onUnroutable === "drop")
      return { index, reason: `the message is unroutable: ${cause}`, dropped: true };
    return { index, reason: `the message is unroutable: ${cause}. Bind a queue, or set onUnroutable: drop.` };
  }
}
