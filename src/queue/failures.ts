import type { QueuedChange } from "../model/change.js";
import type { ChunkCodec } from "./chunk.js";
import type { Chunk } from "./chunk-layout.js";
import type { Store } from "./store.js";

interface Failure extends Chunk {
  readonly event: string;
  readonly reason: string;
  readonly sequence: number | null;
  /** Differs from `sequence` for a retry. */
  readonly place: number;
}

/** What one cursor could not deliver, on its way into the cursor's next commit. */
export class Failures {
  /** The place of each event to skip. */
  skipped: ReadonlyMap<string, number> = new Map();
  private exceptions: Failure[] = [];
  private blocker?: Failure;

  constructor(
    private readonly subscription: string,
    private readonly recipe: number,
    private readonly store: Store,
    private readonly codec: ChunkCodec,
  ) {}

  get isUnsaved(): boolean {
    return this.exceptions.length > 0;
  }

  setAside(event: string, changes: readonly QueuedChange[], reason: string): void {
    this.exceptions.push(this.failureOf(event, changes, reason));
  }

  block(event: string, changes: readonly QueuedChange[], reason: string): void {
    this.blocker = this.failureOf(event, changes, reason);
  }

  reload(): void {
    const sql = "SELECT event, place FROM blockers WHERE subscription = ? AND is_skipped";
    const rows = this.store.all<Pick<Failure, "event" | "place">>(sql, this.subscription);
    this.skipped = new Map(rows.map(({ event, place }) => [event, place]));
  }

  /** `passed` is where the cursor stands. */
  write(passed: number): void {
    const { store, subscription, recipe, blocker } = this;
    for (const exception of this.exceptions) {
      store.run(
        `INSERT INTO exceptions (subscription, event, reason, time_ms, checksum, payload, sequence, recipe)
         VALUES (:subscription, :event, :reason, :now, :checksum, :payload, :sequence, :recipe)
         ON CONFLICT DO UPDATE SET reason = :reason, time_ms = :now, recipe = :recipe, requeued = NULL
         WHERE :place IS NOT :sequence OR requeued = :place`,
        { ...exception, subscription, recipe, now: Date.now() },
      );
    }
    if (blocker) {
      store.run("DELETE FROM blockers WHERE subscription = ? AND NOT is_skipped", subscription);
      store.run(
        "REPLACE INTO blockers VALUES (:subscription, :event, :reason, :checksum, :payload, :sequence, :recipe, :place, 0)",
        { ...blocker, subscription, recipe },
      );
    }
    store.run("DELETE FROM blockers WHERE subscription = ? AND place <= ?", subscription, passed);
    store.run("DELETE FROM exceptions WHERE subscription = ? AND requeued <= ?", subscription, passed);
  }

  committed(): void {
    this.exceptions = [];
    this.blocker = undefined;
  }

  private failureOf(event: string, changes: readonly QueuedChange[], reason: string): Failure {
    const { transaction, sequence } = changes[0] as QueuedChange;
    const { retry, ...original } = transaction;
    const chunk = this.codec.encode(original, changes);
    return { event, reason, ...chunk, sequence: retry ? retry.sequence : sequence, place: sequence };
  }
}
