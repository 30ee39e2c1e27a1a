import type { ConfirmChannel, Message as Returned } from "amqplib";
import { RepcastError } from "../../src/model/errors.js";
import { encodingOf, type Message } from "../../src/model/message.js";
import type { Broker } from "./broker.js";
import { publishOptions, type Route, routeOf } from "./envelope.js";
import type { Target } from "./settings.js";

/** Nothing leaves until the event loop turns, so the broker would idle while a whole batch is encoded. */
const IN_ONE_TURN = 50;

/** A return carries no sequence number, so its route and id are all that tell which message it is. */
const identity = ({ exchange, routingKey }: Route, id: string): string => JSON.stringify([exchange, routingKey, id]);

/** Publishes on a confirm channel, one run of messages at a time. */
export class Publisher {
  private readonly returned = new Set<string>();
  private failure: Error | undefined;

  private constructor(
    private readonly broker: Broker,
    private readonly channel: ConfirmChannel,
    private readonly target: Target,
  ) {
    channel.on("error", (error) => {
      this.failure = error;
    });
    channel.on("return", ({ fields, properties }: Returned) => {
      this.returned.add(identity(fields, properties.messageId));
    });
  }

  static async open(broker: Broker, target: Target): Promise<Publisher> {
    return new Publisher(broker, await broker.openConfirmChannel(), target);
  }

  /** Resolves once all are confirmed, with those that reached no queue: the broker returns them, then confirms them. */
  async publish(messages: readonly Message[]): Promise<Set<Message>> {
    this.returned.clear();
    try {
      await this.broker.watch(this.sendAll(messages), "publishing");
    } catch (error) {
      throw this.failure ?? error;
    }
    if (this.returned.size === 0) return new Set();
    return new Set(messages.filter(({ address, id }) => this.returned.has(identity(routeOf(address), id))));
  }

  private sendAll(messages: readonly Message[]): Promise<void> {
    return new Promise((resolve, reject) => {
      const unsent = messages.values();
      let later: NodeJS.Immediate | undefined;
      let unconfirmed = messages.length;
      const fail = (error: unknown): void => {
        clearImmediate(later);
        this.channel.off("drain", sendMore);
        reject(error);
      };
      const onConfirm = (error: Error | null): void => {
        this.broker.noteProgress();
        if (error) fail(error.message === "message nacked" ? nacked() : error);
        else if (--unconfirmed === 0) {
          this.channel.off("drain", sendMore);
          resolve();
        }
      };
      const sendMore = (): void => {
        clearImmediate(later);
        try {
          for (let next = unsent.next(), sent = 1; !next.done; next = unsent.next(), sent++) {
            if (!this.send(next.value, onConfirm)) return;
            if (sent < IN_ONE_TURN) continue;
            later = setImmediate(sendMore);
            return;
          }
        } catch (error) {
          fail(error);
        }
      };
      this.channel.on("drain", sendMore);
      sendMore();
    });
  }

  /** Tells whether the channel has room for more. */
  private send(message: Message, onConfirm: (error: Error | null) => void): boolean {
    const { exchange, routingKey } = routeOf(message.address);
    // To SQL an exchange is a topic, which need not have subscribers.
    const isMandatory = !this.target.isForSql || message.address.queue !== undefined;
    return this.channel.publish(
      exchange,
      routingKey,
      Buffer.from(message.body, encodingOf(message)),
      publishOptions(message, isMandatory),
      onConfirm,
    );
  }
}

function nacked(): RepcastError {
  const remedy = "Check whether a queue is full (max-length with reject-publish) or unavailable.";
  return new RepcastError("transient", "the broker did not take a message (nack)", remedy);
}
