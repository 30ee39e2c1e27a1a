import type { AmqpError, Delivery, Sender } from "rhea";
import type { Broker } from "./broker.js";
import { destinationFailure } from "./failures.js";
import { deliveryLimit } from "./rhea-internals.js";

const SEND_UNSETTLED = 0;
const STANDARD_FORMAT = 0;
const OUTCOMES = ["amqp:accepted:list", "amqp:rejected:list"];

/** A link's own size limit also counts the address, the annotations and the encoding. */
const ENVELOPE_BYTES = 4096;

/** A sending link to one queue or topic. */
export class Link {
  private sent = 0;
  private isDetaching = false;

  private constructor(
    private readonly broker: Broker,
    private readonly sender: Sender,
    /** Such as "queue orders". */
    readonly destination: string,
  ) {
    sender.on("sender_close", () => {
      if (!this.isDetaching) broker.end(destinationFailure((sender.error ?? {}) as AmqpError, destination));
    });
  }

  /** The capability makes Artemis route by anycast or multicast, and create the address accordingly. */
  static async attach(broker: Broker, kind: "queue" | "topic", address: string): Promise<Link> {
    const sender = broker.session.open_sender({
      snd_settle_mode: SEND_UNSETTLED,
      source: { address: "repcast", outcomes: OUTCOMES },
      target: { address, capabilities: [kind] },
    });
    const link = new Link(broker, sender, `${kind} ${address}`);
    // A refused link is attached without a target, and the reason follows when it is detached.
    await broker.until(() => sender.is_open() && Boolean(sender.target?.address), `opening ${link.destination}`);
    return link;
  }

  get sizeLimit(): number {
    // A limit beyond 53 bits arrives as a buffer, and none as 0 or not at all.
    const announced: unknown = this.sender.max_message_size;
    return typeof announced === "number" && announced > 0 ? announced - ENVELOPE_BYTES : Number.POSITIVE_INFINITY;
  }

  hasCredit(): boolean {
    return this.sent < deliveryLimit(this.sender);
  }

  send(encoded: Buffer): Delivery {
    this.broker.gatherWrites();
    this.sent++;
    return this.sender.send(encoded, undefined, STANDARD_FORMAT);
  }

  detach(): void {
    this.isDetaching = true;
    this.sender.close();
  }
}
