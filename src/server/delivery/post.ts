import type { Subscription } from "../../config/subscriptions.js";
import type { QueuedChange } from "../../model/change.js";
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

export function setAside(post: Post, event: string, changes: readonly QueuedChange[], reason: string): void {
  post.cursor.setAside(event, changes, reason);
  post.reporter.skipped(event, reason);
}

/** Gives up an event of a best-effort subscription. A retry stays the exception that it was. */
export function drop(post: Post, event: string, changes: readonly QueuedChange[], reason: string): void {
  const { cursor, reporter } = post;
  if (changes[0]?.transaction.retry) setAside(post, event, changes, reason);
  else reporter.dropped(cursor.drop(), reason);
}
