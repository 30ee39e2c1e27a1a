import { setTimeout as sleep } from "node:timers/promises";
import type { Post } from "./post.js";

/** How soon a wait notices a snapshot, or a clock that has been set. */
const LOOK_EVERY_MS = 1000;

/** A snapshot waits for its rows to be delivered, so they do not wait for a load. */
function isSnapshotting({ queue, cursor }: Post): boolean {
  const { subscription, checkpoint } = cursor;
  const isUnsent = queue.scansOf(subscription).some(({ through }) => through > checkpoint.sequence);
  return isUnsent || queue.scans.pending(subscription).length > 0;
}

/** Loads fall on the clock, counted from 1970 in UTC, so that a report can know when its tables are still. */
async function awaitMultiple(everyMs: number, post: Post, signal: AbortSignal): Promise<void> {
  const dueMs = (Math.floor(Date.now() / everyMs) + 1) * everyMs;
  post.reporter.update({ state: "running", reason: `the next load is at ${new Date(dueMs).toISOString()}` });
  while (Date.now() < dueMs && !isSnapshotting(post))
    await sleep(Math.min(dueMs - Date.now(), LOOK_EVERY_MS), undefined, { signal });
}

/** Undefined if changes are to be applied as they come. */
export function awaitNextLoad(post: Post, signal: AbortSignal): Promise<void> | undefined {
  const everyMs = post.subscription.loading?.everyMs;
  return everyMs === undefined || post.isOnce || isSnapshotting(post)
    ? undefined
    : awaitMultiple(everyMs, post, signal);
}
