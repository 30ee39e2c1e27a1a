import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { ConnectionSettings } from "../../contracts/connection.js";
import { unlessAborted } from "../../contracts/deadline.js";
import type { ListenerKind, Listening, TapContext } from "../../contracts/listener.js";
import type { Feed, Office } from "../../messaging/office.js";
import { type Parcel, parcelOf } from "../../messaging/parcel.js";
import { classified, type RepcastError } from "../../model/errors.js";
import type { Reporter } from "../reporter.js";
import type { Attempt, Task } from "../retry.js";

/** So many messages may wait in memory for room in the table. */
const LARGEST_WINDOW = 250;
/** After this, they go back to the broker, where others can have them and no deadline for acknowledging runs. */
const LONGEST_HOLD_MS = 60_000;

export interface InletContext {
  readonly office: Office;
  readonly bus: ListenerKind;
  readonly connection: ConnectionSettings<unknown>;
  readonly prefetch: number;
  readonly isOnce: boolean;
  readonly stopping: AbortSignal;
  /** It holds messages for which the table has no room. */
  wantsRoom(): void;
  progressed(): void;
}

/** Messages that came together. The bus can only be told of them all. */
interface Lot {
  readonly parcels: Parcel[];
  readonly position: string;
}

const gapNotice = ({ problem }: RepcastError): Parcel => ({
  ...{ digest: null, id: randomUUID(), key: null, contentType: "text/plain", body: null, properties: {} },
  fault: `messages were discarded before they could be received: ${problem}`,
});

/** Moves one feed's messages from its bus into the queue tables, and acknowledges them once they are committed. */
export class Inlet implements Task {
  private readonly changes = new EventEmitter();
  private readonly window: number;
  private position: string;
  private room: number;
  private roomToConnect = 1;
  private lots: Lot[] = [];

  constructor(
    public feed: Feed,
    readonly reporter: Reporter,
    private readonly context: InletContext,
  ) {
    this.window = Math.min(LARGEST_WINDOW, Math.ceil(context.prefetch / 2));
    this.position = feed.position;
    this.room = context.prefetch - feed.waiting;
  }

  private get isHolding(): boolean {
    return this.room <= 0 && this.lots.length > 0;
  }

  /** `feed` is as the database had it after every deposit that has ended. */
  update(feed: Feed): void {
    this.feed = feed;
    this.room = this.context.prefetch - feed.waiting;
    this.changes.emit("changed");
  }

  retriesRefusals(): boolean {
    return !this.context.isOnce;
  }

  async attempt(attempt: Attempt): Promise<"done" | "again"> {
    const { office, bus, connection, isOnce } = this.context;
    const { id, place, subscription, isDurable } = this.feed;
    const tapping: TapContext<unknown> = {
      ...connection,
      ...{ log: this.reporter.log, signal: attempt.signal },
      tap: { place, subscription, isDurable, window: this.window },
    };
    try {
      while (!this.feed.isRemoved && this.mayLeave && this.room < this.roomToConnect) {
        if (isOnce) return "done";
        this.showFull();
        await this.nextChange();
      }
      if (!this.feed.isRemoved) return isOnce && !this.mayLeave ? "done" : await this.listen(tapping, attempt);
      if (place.topic !== undefined && isDurable) await this.unlessStopping(bus.untap(tapping));
      await office.forgetFeed(id);
      return "done";
    } catch (error) {
      // If the database is what failed, the porter starts afresh.
      if (!this.context.stopping.aborted) await office.noteFeed(id, false, classified(error).message).catch(() => {});
      throw error;
    }
  }

  /** Whether the bus keeps the messages while nothing listens. */
  private get mayLeave(): boolean {
    return this.feed.isDurable || this.feed.place.topic === undefined;
  }

  private async listen(tapping: TapContext<unknown>, attempt: Attempt): Promise<"done" | "again"> {
    const listener = await this.unlessStopping(this.context.bus.tap(tapping));
    const lots: Lot[] = [];
    this.lots = lots;
    try {
      const listening = await this.unlessStopping(
        listener.listen(this.position, (arrivals, position) => {
          lots.push({ parcels: arrivals.map(parcelOf), position });
          this.changes.emit("changed");
        }),
      );
      return await this.carry(listening, attempt);
    } catch (error) {
      if (classified(error).kind !== "integrity" || !listener.passGap) throw error;
      await this.passGap(await listener.passGap(this.position), classified(error));
      return "again";
    } finally {
      this.lots = [];
      await listener.close();
    }
  }

  /** Waiting would bring nothing back, and lose more. */
  private async passGap(position: string, gap: RepcastError): Promise<void> {
    const notice = gapNotice(gap);
    await this.context.office.deposit(this.feed.id, [notice], this.position, position);
    this.position = position;
    this.reporter.log.error(`${notice.fault}. The exception queue has a notice of that.`);
  }

  private async carry(listening: Listening, { succeeded }: Attempt): Promise<"done" | "again"> {
    const { office, isOnce, stopping } = this.context;
    const news: { failure?: unknown; isCaughtUp?: boolean } = {};
    const tell = (fact: typeof news): unknown => this.changes.emit("changed", Object.assign(news, fact));
    listening.failure.catch((failure: unknown) => tell({ failure }));
    if (isOnce)
      listening.catchUp().then(
        () => tell({ isCaughtUp: true }),
        (failure: unknown) => tell({ failure }),
      );
    // A topic's first position must be stored before anybody is told that it listens.
    await this.deposit(listening);
    await office.noteFeed(this.feed.id, true, null);
    for (let movedMs = performance.now(); !this.feed.isRemoved; ) {
      stopping.throwIfAborted();
      if (news.failure) throw news.failure;
      if (this.canDeposit) {
        await this.deposit(listening);
        movedMs = performance.now();
        continue;
      }
      succeeded();
      if (isOnce && (news.isCaughtUp || this.isHolding)) return "done";
      if (!this.isHolding) {
        this.reporter.update({ state: "running" });
        await this.nextChange();
        movedMs = performance.now();
      } else if (this.mayLeave && performance.now() - movedMs >= LONGEST_HOLD_MS) {
        // A broker counts each return against a message, so none may be fetched only to go back again.
        this.roomToConnect = this.window;
        break;
      } else {
        this.showFull();
        this.context.wantsRoom();
        await this.nextChange();
      }
    }
    return "again";
  }

  private get canDeposit(): boolean {
    const [first] = this.lots;
    return first !== undefined && (this.room > 0 || first.parcels.length === 0);
  }

  private async deposit(listening: Listening): Promise<void> {
    const { lots, position: from } = this;
    const parcels: Parcel[] = [];
    let to: string | undefined;
    for (let lot = lots[0]; lot; lot = lots[0]) {
      parcels.push(...lot.parcels.splice(0, Math.max(0, this.room - parcels.length)));
      if (lot.parcels.length > 0) break;
      to = lots.shift()?.position;
    }
    if (parcels.length > 0 || (to ?? from) !== from)
      await this.context.office.deposit(this.feed.id, parcels, from, to ?? from);
    this.room -= parcels.length;
    this.position = to ?? from;
    if (to !== undefined) listening.release(to, false);
    if (parcels.length > 0) this.context.progressed();
  }

  private showFull(): void {
    this.reporter.update({ state: "paused", reason: "its prefetch is full, so the rest stays on the bus" });
  }

  private nextChange(): Promise<unknown> {
    return once(this.changes, "changed", { signal: this.context.stopping });
  }

  private unlessStopping<Result>(work: Promise<Result>): Promise<Result> {
    return unlessAborted(work, this.context.stopping);
  }
}
