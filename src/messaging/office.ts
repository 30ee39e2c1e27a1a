import type { ConnectionSettings } from "../contracts/connection.js";
import type { Line, MessagingKind, Values } from "../contracts/messaging.js";
import { RepcastError } from "../model/errors.js";
import type { Address } from "../model/message.js";
import { type Parcel, parcelJson, sizeFault } from "./parcel.js";

/** That of the package's scripts. */
export const SQL_VERSION = 1;

/** A call's size, unless one message is larger. */
const CALL_BYTES = 2 * 2 ** 20;
/** For the call's own text and its other values. */
const RESERVE_BYTES = 65_536;

/** A database, as far as messaging needs it. */
export interface Database {
  readonly kind: MessagingKind;
  readonly settings: ConnectionSettings<unknown>;
}

export interface Announcement {
  readonly name: string;
  readonly kind: "bus" | "file" | "database";
}

/** A queue or a subscription of a bus that SQL receives from. */
export interface Feed {
  readonly id: number;
  readonly endpoint: string;
  readonly place: Address;
  readonly subscription: string;
  readonly isDurable: boolean;
  readonly position: string;
  /** Counted up to the prefetch. */
  readonly waiting: number;
  readonly isRemoved: boolean;
}

function versionFault(version: number | undefined, name: string, line: Line): RepcastError | undefined {
  if (version === SQL_VERSION) return undefined;
  const install = `Run repcast sql install ${name}, or give a DBA what it prints with --print.`;
  if (version === undefined)
    return new RepcastError(
      "setup",
      `messaging is not installed in ${name}`,
      `${install} ${line.ifHidden ?? ""}`.trim(),
    );
  const problem = `${name} has version ${version} of messaging, and this Repcast has ${SQL_VERSION}`;
  return new RepcastError("setup", problem, version < SQL_VERSION ? install : "Upgrade Repcast.");
}

/** The agent's dealings with one database's queue tables. Calls take turns, and after a failure all fail. */
export class Office {
  private previous: Promise<unknown> = Promise.resolve();

  private constructor(
    private readonly line: Line,
    private readonly name: string,
  ) {}

  static async open({ kind, settings }: Database, signal: AbortSignal): Promise<Office> {
    return new Office(await kind.open(settings, signal), settings.name);
  }

  async requireInstalled(): Promise<void> {
    const fault = versionFault(await this.line.version(), this.name, this.line);
    if (fault) throw fault;
  }

  /** Throws unless SQL can send from this database too. */
  async requireSending(): Promise<void> {
    await this.requireInstalled();
    await this.line.requireLogged?.();
  }

  async announce(endpoints: readonly Announcement[]): Promise<void> {
    const named = endpoints.map(({ name, kind }) => ({ name, kind }));
    await this.call("agent_announce", this.line.agent, JSON.stringify(named));
  }

  /** Makes SQL refuse this agent's endpoints, so that nothing is sent that nobody would deliver. */
  async withdraw(): Promise<void> {
    if ((await this.line.version()) !== undefined) await this.announce([]);
  }

  async feeds(prefetch: number): Promise<Feed[]> {
    return JSON.parse((await this.call("agent_feeds", this.line.agent, prefetch)) ?? "[]");
  }

  async noteFeed(feed: number, isListening: boolean, error: string | null): Promise<void> {
    await this.call("agent_note_feed", feed, isListening, error);
  }

  async forgetFeed(feed: number): Promise<void> {
    await this.call("agent_forget_feed", feed);
  }

  /** The position moves from `from` to `to` with the last of them. False if SQL has ended the feed. */
  async deposit(feed: number, parcels: readonly Parcel[], from: string, to: string): Promise<boolean> {
    for (const { load, isLast } of this.loadsOf(parcels))
      if ((await this.call("agent_deposit", feed, isLast ? to : from, load)) !== "stored") return false;
    return true;
  }

  async transfer(sender: string, parcels: readonly Parcel[]): Promise<void> {
    for (const { load } of this.loadsOf(parcels)) await this.call("agent_transfer", sender, load);
  }

  sizeFault(parcel: Parcel): string | undefined {
    return sizeFault(parcel, this.mostBytes);
  }

  /** How many messages it has expired or cleared away. */
  async sweep(): Promise<number> {
    return Number(await this.call("agent_sweep"));
  }

  close(): Promise<void> {
    return this.line.close();
  }

  private get mostBytes(): number {
    return this.line.mostBytes - RESERVE_BYTES;
  }

  /** JSON arrays, of which there is at least one. Each is made when it is needed. */
  private *loadsOf(parcels: readonly Parcel[]): Generator<{ readonly load: string; readonly isLast: boolean }> {
    let [items, bytes] = [[] as string[], 0];
    for (const parcel of parcels) {
      const json = parcelJson(parcel, this.mostBytes);
      const more = Buffer.byteLength(json) + 1;
      if (bytes > 0 && bytes + more > Math.min(CALL_BYTES, this.mostBytes)) {
        yield { load: `[${items.join()}]`, isLast: false };
        [items, bytes] = [[], 0];
      }
      items.push(json);
      bytes += more;
    }
    yield { load: `[${items.join()}]`, isLast: true };
  }

  private call(routine: string, ...values: Values): Promise<string | undefined> {
    const result = this.previous.then(() => this.line.call(routine, values));
    this.previous = result;
    return result;
  }
}
