import { type Checkpoint, changesKey, type QueuedChange } from "../model/change.js";
import type { Message } from "../model/message.js";
import { type Composer, changeId, type Outgoing, selecting } from "./composer.js";
import type { Recipe } from "./recipe.js";

/** One message for each change, or two where a new key must travel apart from the old one. */
export class ChangeComposer implements Composer {
  private readonly messagesFor: (queued: QueuedChange) => (Message | undefined)[] | undefined;

  constructor(
    recipe: Recipe,
    public checkpoint: Checkpoint,
  ) {
    this.messagesFor = selecting(recipe, (change, renderer, queued) => {
      const id = changeId(queued);
      if (!recipe.splitsKeyChanges || !changesKey(change)) return [renderer.message(change, queued.transaction, id)];
      return [
        renderer.message({ ...change, op: "delete", new: null }, queued.transaction, `${id}:1`),
        renderer.message({ ...change, op: "insert", old: null }, queued.transaction, `${id}:2`),
      ];
    });
  }

  add(queued: QueuedChange, output: Outgoing[]): void {
    const [first, second] = this.messagesFor(queued) ?? [];
    const before = this.checkpoint;
    this.skip(queued);
    const changes = [queued];
    if (first) output.push({ message: first, changes, checkpoint: second ? before : this.checkpoint });
    if (second) output.push({ message: second, changes, checkpoint: this.checkpoint });
  }

  skip({ sequence }: QueuedChange): void {
    this.checkpoint = { sequence, parts: 0 };
  }

  flush(): void {
    // It holds nothing back.
  }
}
