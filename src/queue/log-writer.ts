import type { TransactionSink } from "../contracts/reader.js";
import { type Change, checkedBytes, type Transaction } from "../model/change.js";
import type { RepcastError } from "../model/errors.js";
import { appendToLog, insertChunk } from "./append.js";
import type { ChunkCodec } from "./chunk.js";
import type { ChunkBuilder } from "./chunk-builder.js";
import type { Committer, Participant } from "./committer.js";
import { Seen } from "./seen.js";
import { Staging } from "./staging.js";
import type { Store } from "./store.js";

/** A position without changes is worth a sync only now and then. */
const IDLE_POSITION_MS = 1000;

export interface WriterListener {
  /** Everything before `position` is synced, and cursors can read it. */
  stored(position: string): void;
  /** What was not yet stored is gone, and the writer takes nothing more. */
  failed(error: RepcastError): void;
}

/** Appends one source's transactions to the log. One that outgrows a chunk is staged, and appended at its commit. */
export class LogWriter implements Participant, TransactionSink {
  private transaction?: Transaction;
  private readonly changes: ChunkBuilder;
  /** How many of its changes come before those in memory. Undefined while none of its chunks is staged. */
  private stagedCount?: number;
  /** Small committed transactions, gathered into the next chunk. */
  private readonly gathered: ChunkBuilder;
  private writes: (() => void)[] = [];
  private position?: string;
  private isClosed = false;
  private seen?: Seen;
  private readonly staging: Staging;
  /** The names of the transactions that are prepared, and not yet settled. */
  readonly prepared: Set<string>;

  constructor(
    private readonly source: string,
    private readonly store: Store,
    codec: ChunkCodec,
    private readonly committer: Committer,
    private readonly listener: WriterListener,
  ) {
    this.changes = codec.builder();
    this.gathered = codec.builder();
    this.staging = new Staging(store, source);
    // An earlier writer's open transaction will be read again from its start.
    this.staging.cutBack(0);
    this.prepared = new Set(this.staging.preparedNames());
  }

  begin(transaction: Transaction): void {
    this.transaction = transaction;
  }

  change(change: Change): void {
    checkedBytes(change);
    if (this.changes.isFull) this.stage();
    this.changes.add(this.open, change);
  }

  mark(): number {
    return (this.stagedCount ?? 0) + this.changes.count;
  }

  rollBackTo(mark: number): void {
    const stagedCount = this.stagedCount ?? 0;
    this.changes.cutBack(mark - stagedCount);
    if (mark >= stagedCount) return;
    this.stagedCount = mark;
    this.writes.push(() => this.staging.cutBack(mark));
  }

  commit(position: string): void {
    const hasChanges = this.mark() > 0;
    if (this.stagedCount !== undefined) {
      this.stage();
      this.appendStaged(null);
    } else if (hasChanges) {
      this.gathered.takeFrom(this.changes);
      if (this.gathered.isFull) this.seal();
    }
    this.advance(position, hasChanges);
  }

  prepare(name: string, position: string): void {
    // Even one without changes is staged, so that its commit can be told from that of one which was never seen.
    this.stage();
    this.stagedCount = undefined;
    this.prepared.add(name);
    this.writes.push(() => {
      this.staging.discard(name);
      this.staging.prepare(name);
    });
    this.advance(position, false);
  }

  settle(name: string, outcome: "commit" | "rollback", position: string): boolean {
    if (outcome === "commit") this.appendStaged(name);
    else this.writes.push(() => this.staging.discard(name));
    this.advance(position, true);
    return this.prepared.delete(name);
  }

  advance(position: string, isUrgent: boolean): void {
    this.position = position;
    this.enlist(isUrgent ? 0 : IDLE_POSITION_MS);
  }

  isRepeat(digest: string, window: number): boolean {
    this.seen ??= new Seen(this.store, this.source, window);
    return this.seen.isRepeat(digest);
  }

  /** Stores what is committed, and gives up the rest. */
  close(): void {
    if (this.isClosed) return;
    this.writes.push(() => this.staging.cutBack(0));
    this.enlist(0);
    this.committer.tryCommit();
    this.isClosed = true;
  }

  write(): void {
    this.seal();
    for (const write of this.writes) write();
    this.seen?.write();
    if (this.position) this.store.run("UPDATE sources SET position = ? WHERE name = ?", this.position, this.source);
  }

  committed(): void {
    const { position } = this;
    this.seen?.committed();
    this.writes = [];
    this.position = undefined;
    if (position) this.listener.stored(position);
  }

  failed(error: RepcastError): void {
    this.isClosed = true;
    this.listener.failed(error);
  }

  private enlist(withinMs: number): void {
    if (!this.isClosed) this.committer.enlist(this, withinMs);
  }

  private get open(): Transaction {
    if (!this.transaction) throw new Error("a change arrived outside a transaction");
    return this.transaction;
  }

  private stage(): void {
    const first = this.stagedCount ?? 0;
    this.stagedCount = this.mark();
    const chunk = this.changes.take();
    this.writes.push(() => this.staging.add(insertChunk(this.store, chunk), first));
    this.enlist(0);
  }

  private seal(): void {
    if (this.gathered.count === 0) return;
    const chunk = this.gathered.take();
    this.writes.push(() => appendToLog(this.store, this.source, insertChunk(this.store, chunk)));
  }

  private appendStaged(prepared: string | null): void {
    const pieceOf = JSON.stringify(this.open);
    this.stagedCount = undefined;
    this.seal();
    this.writes.push(() => {
      const pieces = this.staging.take(prepared);
      const span = pieces.reduce((sum, { bytes }) => sum + bytes, 0);
      for (const [index, piece] of pieces.entries()) {
        const placement = { pieceOf, span: index === pieces.length - 1 ? span : 0, continues: Number(index > 0) };
        appendToLog(this.store, this.source, piece, placement);
      }
    });
  }
}
