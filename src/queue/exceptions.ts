import type { QueuedChange } from "../model/change.js";
import type { Chunk, ChunkCodec } from "./chunk.js";
import type { Store } from "./store.js";

export interface Exception {
  readonly id: number;
  readonly subscription: string;
  /** The id of the message, or of the change that gave none. */
  readonly event: string;
  readonly reason: string;
  readonly timeMs: number;
  /** Where its first change stood in the queue. Format 1 kept neither this nor the recipe. */
  readonly sequence: number | null;
  readonly recipe: number | null;
  /** Where its retry ends in the queue, while one is under way. */
  readonly requeued: number | null;
}

const AT_ONCE = 1000;
const SELECT = "SELECT id, subscription, event, reason, time_ms AS timeMs, sequence, recipe, requeued FROM exceptions";

/** Reads the exceptions log. */
export class Exceptions {
  constructor(
    private readonly store: Store,
    private readonly codec: ChunkCodec,
  ) {}

  count(subscription: string): number {
    return this.store.number("SELECT count(*) FROM exceptions WHERE subscription = ?", subscription) ?? 0;
  }

  get(id: number): Exception | undefined {
    return this.store.get(`${SELECT} WHERE id = ?`, id);
  }

  /** Oldest first, of one subscription or of all. The queue is not held in between. */
  *all(subscription: string | null): Generator<Exception> {
    // The plus keeps SQLite from taking the index on the name, and sorting all that is left for each page.
    const sql = `${SELECT} WHERE id > :id AND (:subscription IS NULL OR +subscription = :subscription)
                 ORDER BY id LIMIT ${AT_ONCE}`;
    for (let id: number | undefined = 0; id !== undefined; ) {
      const page: Exception[] = this.store.all(sql, { id, subscription });
      yield* page;
      id = page.at(-1)?.id;
    }
  }

  /** Whether `event` has not been delivered, and is not about to be. */
  holds(subscription: string, event: string): boolean {
    const sql = "SELECT 1 FROM exceptions WHERE subscription = ? AND event = ? AND requeued IS NULL";
    return this.store.number(sql, subscription, event) === 1;
  }

  /** The events that were set aside after `sequence`. */
  eventsAfter(subscription: string, sequence: number): string[] {
    const sql = "SELECT event FROM exceptions WHERE subscription = ? AND sequence > ?";
    return this.store.all<{ event: string }>(sql, subscription, sequence).map(({ event }) => event);
  }

  changesOf({ id, sequence }: Exception): QueuedChange[] {
    const chunk = this.store.get<Chunk>("SELECT checksum, payload FROM exceptions WHERE id = ?", id);
    return chunk ? this.codec.decode(chunk, sequence ?? 0) : [];
  }
}
