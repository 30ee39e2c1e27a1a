import type { Subscription } from "../../config/subscriptions.js";
import type { Cursor } from "../../queue/cursor.js";
import type { Queue } from "../../queue/queue.js";
import type { Reporter } from "../reporter.js";
import type { Upstream } from "../upstream.js";

/** What every part of one subscription's delivery works with. */
export interface Post {
  readonly subscription: Subscription;
  readonly cursor: Cursor;
  readonly reporter: Reporter;
  readonly queue: Queue;
  readonly upstream: Upstream;
  /** Aborts once the source will add nothing more to the queue, or the agent stops. */
  readonly inputEnded: AbortSignal;
  readonly isOnce: boolean;
  progressed(): void;
}

/** Gives up messages of a best-effort subscription. */
export function dropMessages({ cursor, reporter }: Post, count: number, reason: string): void {
  cursor.drop(count);
  reporter.dropped(cursor.dropped, reason);
}
