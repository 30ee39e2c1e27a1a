import { randomBytes } from "node:crypto";
import { EventEmitter, once } from "node:events";
import type { Arrival, Inbox } from "../../../src/contracts/listener.js";
import type { Broker } from "../broker.js";
import { LogEdge } from "../protocol.js";
import { formatOffsets, type Offsets, parseOffsets } from "./offsets.js";
import type { Fetched, Partitions } from "./partitions.js";

/** All of it must be delivered before a partition can move, so a member takes no more at once. */
const MOST_HELD_MESSAGES = 20_000;

export interface TermContext {
  readonly inbox: Inbox;
  readonly signal: AbortSignal;
  readonly isGrouped: boolean;
  /** A strict limit on the messages that are not released. Without it, a fetch is handed on whole. */
  readonly window?: number;
  isPaused(): boolean;
}

/** The reading of one set of partitions, until they are shared out again or the topic gets more. */
export class Term {
  isEnding = false;
  /** What has been released, and not yet committed. */
  private uncommitted?: string;
  /** What has been handed on and not released, oldest first. */
  private readonly held: { readonly position: string; readonly count: number }[] = [];
  private heldMessages = 0;
  private readonly changes = new EventEmitter().setMaxListeners(0);
  /** A member may read the same offsets again, and an earlier reading's release must not count for them. */
  private readonly suffix: string;

  constructor(
    readonly partitions: Partitions,
    private readonly offsets: Offsets,
    private readonly context: TermContext,
  ) {
    this.suffix = context.isGrouped ? ` ${randomBytes(4).toString("hex")}` : "";
  }

  /** Resolves once it has been ended, and all that it read is released. */
  async run(): Promise<void> {
    this.hand([]);
    const leaders = await this.partitions.byLeader([...this.offsets.keys()]);
    await Promise.all([...leaders].map(([broker, own]) => this.read(broker, own)));
    await this.until(() => this.isEnding && (this.context.window ? this.heldMessages : this.held.length) === 0);
  }

  end(): void {
    this.isEnding = true;
    this.wake();
  }

  wake(): void {
    this.changes.emit("changed");
  }

  release(position: string): void {
    const released = this.held.splice(0, this.held.findLastIndex((one) => one.position === position) + 1);
    for (const { count } of released) this.heldMessages -= count;
    if (released.length > 0) this.uncommitted = position;
    this.wake();
  }

  takeReleased(): Offsets {
    const offsets = parseOffsets(this.uncommitted ?? "");
    this.uncommitted = undefined;
    return offsets;
  }

  /** False if it ends before it has read what its partitions have now. */
  async catchUp(): Promise<boolean> {
    const ends = [...(await this.partitions.offsetsAt(LogEdge.end, [...this.offsets.keys()]))];
    const isThere = (): boolean => ends.every(([partition, end]) => (this.offsets.get(partition) ?? 0) >= end);
    await this.until(() => this.isEnding || isThere());
    return isThere();
  }

  private async until(isDone: () => boolean): Promise<void> {
    while (!isDone()) await once(this.changes, "changed", { signal: this.context.signal });
  }

  private async read(broker: Broker, partitions: number[]): Promise<void> {
    for (;;) {
      await this.until(() => this.isEnding || this.room > 0);
      if (this.isEnding) return;
      for (const fetched of await this.partitions.fetch(broker, partitions, this.offsets)) {
        if (this.context.window === undefined) this.handPart(fetched, 0, fetched.arrivals.length);
        else if (!(await this.handInParts(fetched))) return;
      }
      partitions.push(partitions.shift() as number);
    }
  }

  private get room(): number {
    const { window = MOST_HELD_MESSAGES } = this.context;
    return this.context.isPaused() ? 0 : window - this.heldMessages;
  }

  /** False if the term ends first. */
  private async handInParts(fetched: Fetched): Promise<boolean> {
    for (let from = 0; ; ) {
      // Another broker's reader may take the room between its appearance and this one's turn.
      while (!this.isEnding && this.room <= 0) await this.until(() => this.isEnding || this.room > 0);
      if (this.isEnding) return false;
      const to = Math.min(from + this.room, fetched.arrivals.length);
      this.handPart(fetched, from, to);
      if (to === fetched.arrivals.length) return true;
      from = to;
    }
  }

  private handPart({ partition, arrivals, offsetAfter }: Fetched, from: number, to: number): void {
    this.offsets.set(partition, offsetAfter(to));
    this.hand(arrivals.slice(from, to));
  }

  private hand(arrivals: readonly Arrival[]): void {
    this.context.signal.throwIfAborted();
    const position = formatOffsets(this.offsets) + this.suffix;
    this.held.push({ position, count: arrivals.length });
    this.heldMessages += arrivals.length;
    this.context.inbox(arrivals, position);
    this.wake();
  }
}
