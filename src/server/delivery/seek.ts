import { setImmediate as nextTurn } from "node:timers/promises";
import { type Checkpoint, isFromLog, type QueuedChange } from "../../model/change.js";
import type { Logged } from "./mark.js";
import type { Post } from "./post.js";

/** Reads on from a cursor, for the change at which another agent left off. */
class Search {
  found?: Checkpoint;
  /** Whether the rest of the queue cannot change the result. */
  isOver = false;
  newest?: QueuedChange;
  private sequence: number;

  constructor(
    private readonly post: Post,
    private readonly goal: Logged,
  ) {
    this.sequence = post.cursor.checkpoint.sequence;
  }

  /** False at the head. */
  readChunk(): boolean {
    const changes = this.post.queue.changesAfter(this.post.cursor.source, this.sequence);
    this.sequence += changes.length;
    for (const queued of changes.filter(isFromLog)) if (!this.isOver) this.look(queued);
    return changes.length > 0;
  }

  private look(queued: QueuedChange): void {
    const { sequence, transaction, change, endsTransaction } = queued;
    this.newest = queued;
    if (transaction.id !== this.goal.transaction) return;
    const isPast = change.ordinal > this.goal.ordinal;
    this.isOver = isPast || endsTransaction;
    if (isPast) this.found = { sequence: sequence - 1, parts: this.goal.parts };
    else if (endsTransaction) this.found = { sequence, parts: 0 };
  }
}

/**
 * The place in this queue up to which another agent has delivered, or undefined if that lies before the cursor. Nothing
 * counts as delivered unless the very transaction is found, so a mark from another database can lose no change.
 */
export async function seek(post: Post, goal: Logged, signal: AbortSignal): Promise<Checkpoint | undefined> {
  const { queue, upstream, subscription, progressed } = post;
  const search = new Search(post, goal);
  const isSince = subscription.source.kind.since(goal.position);
  const catchingUp = upstream.catchUp(signal).then(() => true);
  catchingUp.catch(() => undefined);
  for (let isCaughtUp = false; ; ) {
    while (!search.isOver && search.readChunk()) {
      progressed();
      await nextTurn(undefined, { signal });
    }
    // A long backlog in the source must not overfill the queue, where its order shows that the goal is not to come.
    const isHopeless = queue.isFull && search.newest && isSince?.(search.newest.transaction);
    if (search.isOver || isCaughtUp || isHopeless) return search.found;
    isCaughtUp = await Promise.race([catchingUp, queue.nextCommit(signal).then(() => false)]);
  }
}
