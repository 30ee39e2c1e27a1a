import { setImmediate as nextTurn } from "node:timers/promises";
import { createComposer, NO_SIZE_LIMIT } from "../../render/create-composer.js";
import { Feed } from "./feed.js";
import type { Post } from "./post.js";

export interface Skimming {
  readonly signal: AbortSignal;
  readonly endsAtHead?: boolean;
  /** With this, messages are given up too, and it is told how many. */
  discard?(count: number): void;
}

/**
 * Moves a cursor up to the first change that gives a message, so that a destination which is down does not make the
 * queue keep changes that were never meant for it.
 */
export async function skim({ queue, cursor, subscription }: Post, how: Skimming): Promise<void> {
  const { signal, endsAtHead, discard } = how;
  let unrendered = 0;
  const composer = createComposer(subscription.recipe, cursor.checkpoint, NO_SIZE_LIMIT);
  const feed = new Feed(queue, cursor, composer, discard && (() => ++unrendered > 0));
  while (!signal.aborted && !cursor.gap) {
    const { outgoing, checkpoint, failure } = feed.next();
    const count = outgoing.length + unrendered;
    if (failure || (count > 0 && !discard)) return;
    if (count > 0) discard?.(count);
    unrendered = 0;
    cursor.move(checkpoint);
    if (feed.isAtHead && endsAtHead) return;
    await (feed.isAtHead ? queue.nextCommit(signal) : nextTurn());
  }
}
