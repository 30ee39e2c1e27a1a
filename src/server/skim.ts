import { setImmediate as nextTurn } from "node:timers/promises";
import type { Cursor } from "../queue/cursor.js";
import type { Queue } from "../queue/queue.js";
import { createComposer, NO_SIZE_LIMIT } from "../render/create-composer.js";
import type { Recipe } from "../render/recipe.js";
import { Feed } from "./feed.js";

/**
 * Moves a cursor up to the first change that gives a message, so that a destination which is down does not make the
 * queue keep changes that were never meant for it. Returns what stops it.
 */
export function skim(queue: Queue, cursor: Cursor, recipe: Recipe): () => void {
  const stopped = new AbortController();
  const { signal } = stopped;
  async function passOver(): Promise<void> {
    const feed = new Feed(queue, cursor, createComposer(recipe, cursor.checkpoint, NO_SIZE_LIMIT));
    while (!signal.aborted && !cursor.gap) {
      const { outgoing, checkpoint, failure } = feed.next();
      if (outgoing.length > 0 || failure) return;
      cursor.move(checkpoint);
      await (feed.isAtHead ? queue.nextCommit(signal) : nextTurn());
    }
  }
  // Whatever fails here fails again for the delivery, which reports it.
  passOver().catch(() => undefined);
  return () => stopped.abort();
}
