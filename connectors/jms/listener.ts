import { createHash } from "node:crypto";
import { once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import type { AmqpError, Delivery, EventContext, Message, Receiver, ReceiverOptions } from "rhea";
import type { Arrival, Inbox, Listener, Listening } from "../../src/contracts/listener.js";
import { Acknowledgements, arrivalFields } from "../../src/contracts/receiving.js";
import { classified } from "../../src/model/errors.js";
import type { Broker } from "./broker.js";
import { originFailure } from "./failures.js";
import { creditOf, selectorFilter } from "./rhea-internals.js";
import type { Origin } from "./settings.js";
import { BYTES_MESSAGE } from "./text-message.js";

/** rhea throws past 2,048 unsettled deliveries. */
const WINDOW = 1000;
const KEEPS_UNSETTLED_STATE = 2;

/** A map, a list or a number has no text of its own, and becomes JSON. */
function bodyOf({ body, content_type }: Message): Pick<Arrival, "body" | "contentType"> {
  const parts: unknown[] = body?.typecode ? (body.multiple ? body.content : [body.content]) : [body ?? ""];
  if (parts.every(Buffer.isBuffer)) return { body: Buffer.concat(parts), contentType: content_type };
  const [only] = parts;
  if (parts.length === 1 && typeof only === "string") return { body: only, contentType: content_type };
  return { body: JSON.stringify(parts.length === 1 ? only : parts), contentType: "application/json" };
}

function arrivalOf(message: Message): Arrival {
  const { message_id: id, application_properties = {}, message_annotations, creation_time } = message;
  // Artemis would take its own properties for orders, such as to drop a repeat.
  const own = Object.entries(application_properties).filter(([name]) => !name.startsWith("_AMQ"));
  return {
    ...arrivalFields(Object.fromEntries(own)),
    ...bodyOf(message),
    id: Buffer.isBuffer(id) ? id.toString("hex") : id === undefined || id === null ? undefined : String(id),
    isBytes: message_annotations?.["x-opt-jms-msg-type"] === BYTES_MESSAGE,
    timeMs: creation_time?.getTime(),
  };
}

/** A broker empties a durable subscription whose selector changes, so by default each selector has its own. */
function linkFor({ queue, topic, selector, durable = true }: Origin): ReceiverOptions {
  const isDurable = topic !== undefined && durable !== false;
  const usualName = selector ? `${topic}-${createHash("sha256").update(selector).digest("hex").slice(0, 8)}` : topic;
  return {
    ...(isDurable && { name: durable === true ? usualName : durable }),
    autoaccept: false,
    credit_window: 0,
    source: {
      address: queue ?? topic ?? "",
      capabilities: [queue === undefined ? "topic" : "queue"],
      filter: selector === undefined ? undefined : selectorFilter(selector),
      ...(isDurable && { durable: KEEPS_UNSETTLED_STATE, expiry_policy: "never" }),
    },
  };
}

export class JmsListener implements Listener {
  private readonly unsettled: Delivery[] = [];
  private readonly acknowledgements = new Acknowledgements((_, count) => this.accept(count));
  private receiver?: Receiver;
  private newestMs = 0;
  private isClosing = false;

  constructor(
    private readonly broker: Broker,
    private readonly origin: Origin,
  ) {}

  /** The only way to ask the broker about an address is to attach to it, which may create it. */
  async verify(): Promise<void> {}

  async listen(_: string, inbox: Inbox): Promise<Listening> {
    const { broker, origin, acknowledgements } = this;
    const subject = `${origin.queue === undefined ? "topic" : "queue"} ${origin.queue ?? origin.topic}`;
    const failure = new Promise<never>((_, reject) => {
      broker.onEnd = reject;
    });
    failure.catch(() => undefined);
    const receiver = broker.session.open_receiver(linkFor(origin));
    this.receiver = receiver;
    receiver.on("receiver_close", () => broker.end(originFailure((receiver.error ?? {}) as AmqpError, subject)));
    receiver.on("message", (context: EventContext) => this.take(context, inbox));
    // A refused link is attached without a source, and the reason follows when it is detached.
    await broker.until(() => receiver.is_open() && Boolean(receiver.source?.address), `opening ${subject}`);
    this.giveCredit();
    const { release, pause, resume } = acknowledgements;
    return { failure, release, pause, resume, catchUp: () => Promise.race([this.catchUp(receiver), failure]) };
  }

  /** Closing the link would end a durable subscription, so only the connection is closed. */
  async close(): Promise<void> {
    this.isClosing = true;
    this.acknowledgements.resume();
    await nextTurn();
    await this.broker.close();
  }

  private take({ message, delivery }: EventContext, inbox: Inbox): void {
    if (!message || !delivery || this.isClosing) return;
    try {
      const arrival = arrivalOf(message);
      this.newestMs = arrival.timeMs ?? this.newestMs;
      this.unsettled.push(delivery);
      inbox([arrival], this.acknowledgements.next());
    } catch (error) {
      this.broker.end(classified(error));
    }
  }

  private accept(count: number): void {
    this.broker.gatherWrites();
    for (const delivery of this.unsettled.splice(0, count)) delivery.accept();
    this.giveCredit();
  }

  private giveCredit(): void {
    const { receiver } = this;
    if (receiver && !this.isClosing) receiver.add_credit(WINDOW - this.unsettled.length - creditOf(receiver));
  }

  /** A drain makes the broker give what it has at hand and say so. It is done after one that brought nothing. */
  private async catchUp(receiver: Receiver): Promise<void> {
    const { acknowledgements } = this;
    const startMs = Date.now();
    for (let isDry = false; !isDry && this.newestMs <= startMs; ) {
      const [{ received }, hasCredit] = [acknowledgements, creditOf(receiver) > 0];
      const drained = once(receiver, "receiver_drained");
      receiver.drain_credit();
      await drained;
      receiver.drain = false;
      this.giveCredit();
      isDry = hasCredit && acknowledgements.received === received;
    }
  }
}
