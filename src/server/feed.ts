import type { Checkpoint, QueuedChange } from "../model/change.js";
import type { RepcastError } from "../model/errors.js";
import type { Cursor } from "../queue/cursor.js";
import type { QueueView } from "../queue/view.js";
import { type Composer, type Outgoing, tryAdding } from "../render/composer.js";

const BATCH_CHARACTERS = 500_000;
/** Where few changes give a message, a batch still ends in time for the other loops to have their turn. */
const BATCH_CHUNKS = 16;
/** What a message costs besides its body. */
const OVERHEAD_CHARACTERS = 200;

export interface Batch {
  readonly outgoing: readonly Outgoing[];
  /** Where the cursor may go once all of them are settled. */
  readonly checkpoint: Checkpoint;
  /** What stopped the batch at the next change. */
  readonly failure?: RepcastError;
}

/** Reads on from a cursor, and renders what it finds into batches of bounded size. */
export class Feed {
  private changes: QueuedChange[] = [];
  private index = 0;
  private sequence: number;

  constructor(
    private readonly queue: QueueView,
    private readonly cursor: Cursor,
    private readonly composer: Composer,
    /** Sets a change aside that cannot be rendered. Without it, such a change ends the feed. */
    private readonly skip?: (queued: QueuedChange, error: RepcastError) => void,
  ) {
    this.sequence = cursor.checkpoint.sequence;
  }

  get isAtHead(): boolean {
    return this.sequence >= this.queue.head(this.cursor.source);
  }

  next(): Batch {
    const outgoing: Outgoing[] = [];
    let [characters, counted, chunks] = [0, 0, 0];
    while (characters < BATCH_CHARACTERS) {
      if (this.index === this.changes.length) {
        if (chunks++ < BATCH_CHUNKS && this.readChunk()) continue;
        break;
      }
      const failure = this.compose(this.changes[this.index++] as QueuedChange, outgoing);
      if (failure) return { outgoing, checkpoint: this.composer.checkpoint, failure };
      while (counted < outgoing.length)
        characters += (outgoing[counted++]?.message.body.length ?? 0) + OVERHEAD_CHARACTERS;
    }
    return { outgoing, checkpoint: this.composer.checkpoint };
  }

  private readChunk(): boolean {
    const { source, subscription } = this.cursor;
    const foreignEnd = this.queue.endOfForeign(source, this.sequence, subscription);
    this.changes = foreignEnd === undefined ? this.queue.changesAfter(source, this.sequence) : [];
    this.index = 0;
    if (foreignEnd === undefined) return this.changes.length > 0;
    this.sequence = foreignEnd;
    this.composer.checkpoint = { sequence: foreignEnd, parts: 0 };
    return true;
  }

  private compose(queued: QueuedChange, outgoing: Outgoing[]): RepcastError | undefined {
    this.sequence = queued.sequence;
    const failure = tryAdding(this.composer, queued, outgoing);
    if (!failure || !this.skip) return failure;
    this.skip(queued, failure);
    this.composer.skip(queued, outgoing);
    return undefined;
  }
}
