import type { Delivery, EventContext } from "rhea";
import type { Connector, Receipt, Refusal } from "../../src/contracts/connector.js";
import { RepcastError } from "../../src/model/errors.js";
import type { Address, Message } from "../../src/model/message.js";
import { nameFault, nameOf } from "./address.js";
import type { Broker } from "./broker.js";
import { blamesMessage, describe, destinationFailure } from "./failures.js";
import { Link } from "./link.js";
import { outcomeOf } from "./rhea-internals.js";
import type { Options, Target } from "./settings.js";
import { sizeFault, textMessage } from "./text-message.js";

/** rhea throws when 2,048 deliveries have been sent since the oldest unsettled one. */
const WINDOW = 2000;
const MAX_LINKS = 128;

export class JmsConnector implements Connector {
  /** By address, the least recently used first. */
  private readonly links = new Map<string, Link>();
  private readonly unsettled = new Map<Delivery, { readonly index: number; readonly link: Link }>();
  private refusals: Refusal[] = [];

  constructor(
    private readonly broker: Broker,
    private readonly options: Options,
    private readonly target: Target,
  ) {
    broker.session.on("settled", ({ delivery }: EventContext) => delivery && this.settle(delivery));
  }

  async write(messages: readonly Message[]): Promise<Receipt> {
    this.refusals = [];
    let settled = 0;
    for (const message of messages) {
      const index = settled++;
      if (index % WINDOW === 0) await this.allSettled();
      const name = nameOf(message.address);
      const link = this.reuseLink(name) ?? nameFault(name, nameOf(this.target)) ?? (await this.attach(name));
      const fault = typeof link === "string" ? link : sizeFault(message, this.limitOf(link));
      if (fault) this.refusals.push({ index, reason: fault });
      if (fault || typeof link === "string") break;
      if (!link.hasCredit()) await this.awaitCredit(link);
      this.unsettled.set(link.send(textMessage(message, this.target)), { index, link });
    }
    await this.allSettled();
    return { settled, refusals: this.refusals.sort((a, b) => a.index - b.index) };
  }

  async sizeLimit(address: Address): Promise<number> {
    const name = nameOf(address);
    if (nameFault(name, nameOf(this.target))) return this.options.maxMessageSize;
    return this.limitOf(this.reuseLink(name) ?? (await this.attach(name)));
  }

  /** The only way to ask the broker about an address is to attach to it, which may create it. */
  async verify(address: Address): Promise<void> {
    const fault = nameFault(nameOf(address), nameOf(this.target));
    if (fault) throw new RepcastError("configuration", fault);
  }

  close(): Promise<void> {
    return this.broker.close();
  }

  private limitOf(link: Link): number {
    return Math.min(this.options.maxMessageSize, link.sizeLimit);
  }

  private reuseLink(name: string): Link | undefined {
    const link = this.links.get(name);
    if (link && this.links.delete(name)) this.links.set(name, link);
    return link;
  }

  private async attach(name: string): Promise<Link> {
    const [oldest] = this.links;
    if (oldest && this.links.size >= MAX_LINKS) {
      // Deliveries on a detached link would never be settled.
      await this.allSettled();
      this.links.delete(oldest[0]);
      oldest[1].detach();
    }
    const link = await Link.attach(this.broker, this.target.queue === undefined ? "topic" : "queue", name);
    this.links.set(name, link);
    return link;
  }

  private async awaitCredit(link: Link): Promise<void> {
    await this.broker.until(() => link.hasCredit() || this.unsettled.size === 0, "sending");
    const reason = `the broker gives no credit for ${link.destination}: it, or the broker's disk, may be full`;
    await this.broker.untilUnblocked(() => link.hasCredit(), reason);
  }

  private allSettled(): Promise<void> {
    return this.broker.until(() => this.unsettled.size === 0, "sending");
  }

  private settle(delivery: Delivery): void {
    const sent = this.unsettled.get(delivery);
    if (!sent) return;
    this.unsettled.delete(delivery);
    const { name, error } = outcomeOf(delivery);
    if (name === "rejected" && blamesMessage(error)) {
      const reason = `the broker rejected the message: ${describe(error)}. Change the format or the properties.`;
      this.refusals.push({ index: sent.index, reason });
    } else if (name !== "accepted") {
      const cause = name === "rejected" ? error : { description: `a message was ${name ?? "settled"}, not accepted` };
      this.broker.end(destinationFailure(cause, sent.link.destination));
    }
    this.broker.wake();
  }
}
