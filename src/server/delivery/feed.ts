import type { Checkpoint, QueuedChange } from "../../model/change.js";
import type { RepcastError } from "../../model/errors.js";
import type { Cursor } from "../../queue/cursor.js";
import type { QueueView } from "../../queue/view.js";
import { type Composer, type Outgoing, tryAdding } from "../../render/composer.js";

const BATCH_CHARACTERS = 500_000;
/** Where few changes give a message, a batch still ends in time for the other loops to have their turn. */
const BATCH_CHUNKS = 16;
/** What a message costs besides its body. */
const OVERHEAD_CHARACTERS = 200;

export interface Unrendered {
  readonly queued: QueuedChange;
  readonly error: RepcastError;
}

export interface Batch {
  readonly outgoing: readonly Outgoing[];
  /** Where the cursor may go once all of them are settled. */
  readonly checkpoint: Checkpoint;
  /** About how large they are. */
  readonly characters: number;
  /** The change that stopped the batch, because it cannot be rendered. */
  readonly failure?: Unrendered;
}

/** Reads on from a cursor, and renders what it finds into batches of bounded size. */
export class Feed {
  /** Whether it has stopped between two transactions, or two reads of a snapshot. */
  isBetween = false;
  /** Why the queue cannot be read on. The next batch throws it, so that all before it is delivered first. */
  fault?: unknown;
  private changes: QueuedChange[] = [];
  private index = 0;
  /** The last change that it has read. */
  sequence: number;

  constructor(
    private readonly queue: QueueView,
    private readonly cursor: Cursor,
    private readonly composer: Composer,
    /** Deals with a change that cannot be rendered. If it does not, that change ends the feed. */
    private readonly skip?: (failure: Unrendered) => boolean,
  ) {
    this.sequence = cursor.checkpoint.sequence;
  }

  get isAtHead(): boolean {
    return this.sequence >= this.queue.head(this.cursor.source);
  }

  /** From the change at `endFrom` on, the batch ends as soon as it is between two transactions. */
  next(endFrom = Number.POSITIVE_INFINITY): Batch {
    if (this.fault) throw this.fault;
    const outgoing: Outgoing[] = [];
    let [characters, counted, chunks] = [0, 0, 0];
    let failure: Unrendered | undefined;
    while (characters < BATCH_CHARACTERS && !failure) {
      if (this.index < this.changes.length)
        failure = this.compose(this.changes[this.index++] as QueuedChange, outgoing);
      else if (chunks++ >= BATCH_CHUNKS || !this.tryReading()) break;
      while (counted < outgoing.length)
        characters += (outgoing[counted++]?.message.body.length ?? 0) + OVERHEAD_CHARACTERS;
      if (this.isBetween && this.sequence >= endFrom) break;
    }
    return { outgoing, checkpoint: this.composer.checkpoint, characters, failure };
  }

  private tryReading(): boolean {
    try {
      return this.readChunk();
    } catch (error) {
      this.fault = error;
      return false;
    }
  }

  private readChunk(): boolean {
    const { source, subscription } = this.cursor;
    const foreignEnd = this.queue.endOfForeign(source, this.sequence, subscription);
    this.changes = foreignEnd === undefined ? this.queue.changesAfter(source, this.sequence) : [];
    this.index = 0;
    if (foreignEnd === undefined) return this.changes.length > 0;
    this.sequence = foreignEnd;
    this.isBetween = true;
    this.composer.checkpoint = { sequence: foreignEnd, parts: 0 };
    return true;
  }

  private compose(queued: QueuedChange, outgoing: Outgoing[]): Unrendered | undefined {
    const { sequence, endsTransaction, change } = queued;
    this.sequence = sequence;
    this.isBetween =
      endsTransaction && !(change.op === "snapshot" && this.queue.chunkAt(this.cursor.source, sequence + 1)?.continues);
    const error = tryAdding(this.composer, queued, outgoing);
    if (error && !this.skip?.({ queued, error })) return { queued, error };
    if (error) this.composer.skip(queued, outgoing);
    return undefined;
  }
}
