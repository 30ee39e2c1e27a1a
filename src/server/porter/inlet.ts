import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { ConnectionSettings } from "../../contracts/connection.js";
import { unlessAborted } from "../../contracts/deadline.js";
import type { ListenerKind, Listening, TapContext } from "../../contracts/listener.js";
import type { Feed } from "../../messaging/office.js";
import { type Parcel, parcelOf } from "../../messaging/parcel.js";
import { classified, RepcastError } from "../../model/errors.js";
import type { Reporter } from "../reporter.js";
import type { Attempt, Task } from "../retry.js";
import type { Counter, Work } from "./counter.js";

/** So many messages may be on their way from the bus, and so in memory. */
const LARGEST_WINDOW = 100;
const WINDOWS_IN_PREFETCH = 10;

export interface InletContext {
  readonly counter: Counter;
  readonly bus: ListenerKind;
  readonly connection: ConnectionSettings<unknown>;
  readonly prefetch: number;
  readonly isOnce: boolean;
  readonly stopping: AbortSignal;
  /** By its own count, it has just filled the table. */
  filled(): void;
  progressed(): void;
}

const gapNotice = ({ problem }: RepcastError): Parcel => ({
  ...{ digest: null, id: randomUUID(), key: null, contentType: "text/plain", body: null, properties: {} },
  fault: `messages were discarded before they could be received: ${problem}`,
});

/** SQL opened the feed, so only SQL can end it. */
function withWayOut(error: RepcastError, { place }: Feed): RepcastError {
  if (error.kind !== "configuration") return error;
  const way = place.topic === undefined ? "repcast.drop_queue" : "repcast.msgadmin('remove', ...)";
  return new RepcastError("event", error.message.replace(/\.$/, ""), `End this feed with ${way}.`);
}

/**
 * Moves one feed's messages from its bus into the queue tables, and acknowledges them once they are committed. It
 * deposits all that it fetches, and stops fetching while the table is full.
 */
export class Inlet implements Task {
  private readonly changes = new EventEmitter();
  /** As it is stored in the database. */
  private position: string;
  private room = 0;
  /** Whether `room` is the database's own count. A selector or a receiver may have left more than was reckoned. */
  private isCounted = true;
  private isDepositing = false;
  private hasGoneBack = false;
  private arrived: { readonly parcels: Parcel[]; position?: string } = { parcels: [] };

  constructor(
    public feed: Feed,
    readonly reporter: Reporter,
    private readonly context: InletContext,
  ) {
    this.position = feed.position;
    this.update(feed);
  }

  /** `feed` is as the database had it after every deposit that has ended. */
  update(feed: Feed): void {
    [this.feed, this.room, this.isCounted] = [feed, this.context.prefetch - feed.waiting, true];
    // After a failover, the database may lack the last deposits. Kafka can give them again.
    if (!this.isDepositing && feed.position !== this.position)
      [this.position, this.hasGoneBack] = [feed.position, true];
    this.changes.emit("changed");
  }

  retriesRefusals(): boolean {
    return !this.context.isOnce;
  }

  async attempt(attempt: Attempt): Promise<"done" | "again"> {
    const { bus, connection, prefetch, isOnce, stopping } = this.context;
    const { id, place, subscription, isDurable, isRemoved } = this.feed;
    const window = Math.min(LARGEST_WINDOW, Math.ceil(prefetch / WINDOWS_IN_PREFETCH));
    const tap = { place, subscription, isDurable, window };
    const tapping: TapContext<unknown> = { ...connection, log: this.reporter.log, signal: attempt.signal, tap };
    const isKeptByBus = isDurable || place.topic === undefined;
    try {
      if (isRemoved) {
        if (place.topic !== undefined && isDurable) await unlessAborted(bus.untap(tapping), stopping);
        await this.atOffice((office) => office.forgetFeed(id));
        return "done";
      }
      if (isOnce && (!isKeptByBus || this.room <= 0)) return "done";
      if (this.room > 0 || !isKeptByBus) return await this.listen(tapping, attempt);
      await this.rest();
      return "again";
    } catch (cause) {
      const error = withWayOut(classified(cause), this.feed);
      if (!stopping.aborted) await this.atOffice((office) => office.noteFeed(id, false, error.message));
      throw error;
    }
  }

  private async listen(tapping: TapContext<unknown>, attempt: Attempt): Promise<"done" | "again"> {
    const { bus, stopping } = this.context;
    const listener = await unlessAborted(bus.tap(tapping), stopping);
    const arrived: typeof this.arrived = { parcels: [] };
    [this.arrived, this.hasGoneBack] = [arrived, false];
    try {
      const listening = listener.listen(this.position, (arrivals, position) => {
        arrived.parcels.push(...arrivals.map(parcelOf));
        arrived.position = position;
        this.changes.emit("changed");
      });
      return await this.carry(await unlessAborted(listening, stopping), attempt);
    } catch (error) {
      if (classified(error).kind !== "integrity" || !listener.passGap) throw error;
      // Waiting would bring nothing back, and lose more.
      const notice = gapNotice(classified(error));
      await this.store([notice], await listener.passGap(this.position));
      this.reporter.log.error(`${notice.fault}. The exception queue has a notice of that.`);
      return "again";
    } finally {
      await listener.close();
    }
  }

  private async carry(listening: Listening, { succeeded }: Attempt): Promise<"done" | "again"> {
    const { isOnce, stopping } = this.context;
    const news: { failure?: unknown; isCaughtUp?: boolean } = {};
    const tell = (fact: typeof news): unknown => this.changes.emit("changed", Object.assign(news, fact));
    const fail = (failure: unknown): unknown => tell({ failure });
    listening.failure.catch(fail);
    if (isOnce) listening.catchUp().then(() => tell({ isCaughtUp: true }), fail);
    // A topic's first position must be stored before anybody is told that it listens.
    await this.deposit(listening);
    await this.atOffice((office) => office.noteFeed(this.feed.id, true, null));
    while (!this.feed.isRemoved && !this.hasGoneBack) {
      if (news.failure) throw news.failure;
      if (stopping.aborted || news.isCaughtUp || (isOnce && this.room <= 0 && this.isCounted)) {
        await listening.setFlow(false);
        await this.deposit(listening, { isLast: true });
        return "done";
      }
      if (this.arrived.position !== undefined) {
        await this.deposit(listening);
        continue;
      }
      succeeded();
      // Begun first, so that nothing that comes meanwhile is missed.
      await Promise.all([this.rest(), listening.setFlow(this.room > 0)]);
    }
    return "again";
  }

  private async deposit(listening: Listening, { isLast = false } = {}): Promise<void> {
    const { arrived } = this;
    const { position } = arrived;
    if (position === undefined) return;
    arrived.position = undefined;
    if (!(await this.store(arrived.parcels.splice(0), position))) return;
    // An acknowledgement would let more come.
    await listening.setFlow(!isLast && this.room > 0);
    listening.release(position, false);
  }

  /** False if SQL has ended the feed. The bus must then get them back, for its other consumers. */
  private async store(parcels: readonly Parcel[], position: string): Promise<boolean> {
    const { position: from, feed, context } = this;
    if (parcels.length === 0 && position === from) return true;
    this.isDepositing = true;
    const isStored = await this.atOffice((office) => office.deposit(feed.id, parcels, from, position));
    this.isDepositing = false;
    if (!isStored) {
      [this.feed, this.hasGoneBack] = [{ ...feed, isRemoved: true }, true];
      return false;
    }
    this.position = position;
    if (parcels.length === 0) return true;
    [this.room, this.isCounted] = [this.room - parcels.length, false];
    context.progressed();
    if (this.room <= 0) context.filled();
    return true;
  }

  /** Until a message comes, the database has been looked at, or the agent stops. */
  private async rest(): Promise<void> {
    const reason = "its prefetch is full, so the rest stays on the bus";
    this.reporter.update(this.room > 0 || !this.isCounted ? { state: "running" } : { state: "paused", reason });
    await once(this.changes, "changed", { signal: this.context.stopping }).catch(() => undefined);
  }

  private atOffice<Result>(work: Work<Result>): Promise<Result> {
    return this.context.counter.use(work, this.context.stopping);
  }
}
