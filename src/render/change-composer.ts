import { type Change, type Checkpoint, changesKey, type QueuedChange } from "../model/change.js";
import type { Message } from "../model/message.js";
import { bindingsOf, type Composer, changeId, type Outgoing, selecting } from "./composer.js";
import type { Recipe } from "./recipe.js";
import type { TableRenderer } from "./table-renderer.js";

/** A retry leaves out those of a change's messages that were delivered. A tombstone still follows its delete. */
function retried(messages: Message[], event: string): Message[] {
  const failed = messages.filter(({ id }) => id === event || id.startsWith(`${event}:`));
  return failed.length > 0 ? failed : messages;
}

function messagesOf(
  change: Change,
  renderer: TableRenderer,
  queued: QueuedChange,
  recipe: Recipe,
  id: string,
): Message[] {
  const { transaction } = queued;
  const message = renderer.message(change, transaction, id);
  const tombstone = recipe.tombstones && change.op === "delete" && renderer.tombstone(change, transaction, `${id}:t`);
  if (!tombstone) return message ? [message] : [];
  return message ? [message, tombstone] : [tombstone];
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
      const id = changeId(queued);
      const { retry } = queued.transaction;
      const messages =
        recipe.splitsKeyChanges && changesKey(change)
          ? [
              ...messagesOf({ ...change, op: "delete", new: null }, renderer, queued, recipe, `${id}:1`),
              ...messagesOf({ ...change, op: "insert", old: null }, renderer, queued, recipe, `${id}:2`),
            ]
          : messagesOf(change, renderer, queued, recipe, id);
      return retry ? retried(messages, retry.event) : messages;
    });
  }

  add(queued: QueuedChange, output: Outgoing[]): void {
    const messages = this.messagesFor(queued) ?? [];
    const before = this.checkpoint;
    this.skip(queued);
    const changes = [queued];
    let left = messages.length;
    for (const message of messages)
      output.push({ message, changes, checkpoint: --left > 0 ? before : this.checkpoint });
  }

  skip({ sequence }: QueuedChange): void {
    this.checkpoint = { sequence, parts: 0 };
  }

  flush(): void {
    // It holds nothing back.
  }
}
