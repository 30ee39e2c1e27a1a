import { type Change, type Checkpoint, changesKey, type QueuedChange } from "../model/change.js";
import type { Message } from "../model/message.js";
import { bindingsOf, type Composer, changeId, type Outgoing, selecting } from "./composer.js";
import type { Recipe } from "./recipe.js";

/** A retry leaves out those of a change's messages that were delivered. A tombstone still follows its delete. */
function retried(messages: Message[], event: string): Message[] {
  const failed = messages.filter(({ id }) => id === event || id.startsWith(`${event}:`));
  return failed.length > 0 ? failed : messages;
}

/** One message for each change, or more where a new key must travel apart from the old one, or with tombstones. */
export class ChangeComposer implements Composer {
  readonly takes: Composer["takes"];
  private readonly messagesFor: (queued: QueuedChange) => Message[] | undefined;

  constructor(
    recipe: Recipe,
    public checkpoint: Checkpoint,
  ) {
    const bindingFor = bindingsOf(recipe);
    this.takes = (table) => bindingFor(table) !== undefined;
    this.messagesFor = selecting(bindingFor, (change, renderer, queued) => {
      const { transaction } = queued;
      const messages: Message[] = [];
      const render = (part: Change, id: string): void => {
        const message = renderer.message(part, transaction, id);
        if (message) messages.push(message);
        const tombstone = recipe.tombstones && part.op === "delete" && renderer.tombstone(part, transaction, `${id}:t`);
        if (tombstone) messages.push(tombstone);
      };
      const id = changeId(queued);
      if (recipe.splitsKeyChanges && changesKey(change)) {
        render({ ...change, op: "delete", new: null }, `${id}:1`);
        render({ ...change, op: "insert", old: null }, `${id}:2`);
      } else render(change, id);
      return transaction.retry ? retried(messages, transaction.retry.event) : messages;
    });
  }

  add(queued: QueuedChange, output: Outgoing[]): void {
    const messages = this.messagesFor(queued) ?? [];
    const before = this.checkpoint;
    this.skip(queued);
    const [changes, last] = [[queued], messages.at(-1)];
    for (const message of messages)
      output.push({ message, changes, checkpoint: message === last ? this.checkpoint : before });
  }

  skip({ sequence }: QueuedChange): void {
    this.checkpoint = { sequence, parts: 0 };
  }

  flush(): void {
    // It holds nothing back.
  }
}
