import type { Checkpoint, QueuedChange } from "../model/change.js";
import { type Chunk, type ChunkCodec, segmentOf } from "./chunk.js";
import type { Committer, Participant } from "./committer.js";
import type { Store } from "./store.js";
import type { CursorRecord } from "./view.js";

/** A move waits this long for a capture's commit to share. A crash meanwhile repeats messages, and loses none. */
const MOVE_WITHIN_MS = 50;

/** What a destination made of the messages between two checkpoints. */
export interface Settlement {
  readonly confirmed: number;
  /** The ids of messages that were rendered but not delivered. */
  readonly withheld: readonly string[];
  /** Where transactions were cut into parts. */
  readonly sizeLimit: number;
}

interface Range extends Settlement {
  readonly from: Checkpoint;
  readonly through: number;
  readonly timeMs: number;
}

interface Exception extends Chunk {
  readonly event: string;
  readonly reason: string;
}

/** A subscription's place in its source's log, with the record of what it delivered and what it set aside. */
export class Cursor implements Participant {
  checkpoint: Checkpoint = { sequence: 0, parts: 0 };
  /** Why changes that it still needed were discarded. */
  gap: string | null = null;
  private readonly recipeId: number;
  private ranges: Range[] = [];
  private exceptions: Exception[] = [];

  constructor(
    readonly subscription: string,
    readonly source: string,
    recipe: unknown,
    private readonly store: Store,
    private readonly codec: ChunkCodec,
    private readonly committer: Committer,
  ) {
    this.reload();
    this.recipeId = store.intern("recipes", recipe);
  }

  /** Only for once the destination has confirmed every message before `to`. */
  move(to: Checkpoint, settlement?: Settlement): void {
    if (this.gap || to.sequence === this.checkpoint.sequence) return;
    if (settlement && settlement.confirmed > 0) this.record(to, settlement);
    this.checkpoint = to;
    this.committer.enlist(this, MOVE_WITHIN_MS);
  }

  /** Adds to the exceptions log. It is stored no later than the move past it. */
  setAside(event: string, changes: readonly QueuedChange[], reason: string): void {
    const [first] = changes;
    if (!first) return;
    const packed = changes.map(({ change }) => this.codec.pack(change));
    this.exceptions.push({ event, reason, ...this.codec.encode([segmentOf(first.transaction, packed)]) });
    this.committer.enlist(this, 0);
  }

  /** Takes up the place that the queue has stored for it. */
  reload(): void {
    const sql = "SELECT * FROM cursors WHERE subscription = ?";
    const record = this.store.get<CursorRecord>(sql, this.subscription);
    if (!record) throw this.store.damage(`the cursor of ${this.subscription} is missing`);
    this.checkpoint = { sequence: record.sequence, parts: record.parts };
    this.gap = record.gap;
  }

  detach(gap: string): void {
    this.gap = gap;
    this.committer.enlist(this, 0);
  }

  write(): void {
    const { store, subscription, source, gap, recipeId } = this;
    for (const exception of this.exceptions) {
      store.run(
        `INSERT OR IGNORE INTO exceptions (subscription, event, reason, time_ms, checksum, payload)
         VALUES (:subscription, :event, :reason, :now, :checksum, :payload)`,
        { ...exception, subscription, now: Date.now() },
      );
    }
    for (const { from, withheld, ...range } of this.ranges) {
      store.run(
        `INSERT INTO deliveries VALUES (NULL, :subscription, :source, :sequence, :parts, :through, :sizeLimit,
         :recipeId, :confirmed, :withheld, :timeMs)`,
        { ...range, ...from, subscription, source, recipeId, withheld: JSON.stringify(withheld) },
      );
    }
    store.run(
      `UPDATE cursors SET sequence = :sequence, parts = :parts, gap = :gap, delivered = delivered + :confirmed
       WHERE subscription = :subscription`,
      { ...this.checkpoint, subscription, gap, confirmed: this.ranges.reduce((sum, one) => sum + one.confirmed, 0) },
    );
  }

  committed(): void {
    this.ranges = [];
    this.exceptions = [];
  }

  private record(to: Checkpoint, settlement: Settlement): void {
    const last = this.ranges.at(-1);
    const joins = last?.through === this.checkpoint.sequence && last.sizeLimit === settlement.sizeLimit;
    const earlier = joins ? this.ranges.pop() : undefined;
    this.ranges.push({
      from: earlier?.from ?? this.checkpoint,
      through: to.sequence,
      confirmed: (earlier?.confirmed ?? 0) + settlement.confirmed,
      withheld: [...(earlier?.withheld ?? []), ...settlement.withheld],
      sizeLimit: settlement.sizeLimit,
      timeMs: Date.now(),
    });
  }
}
