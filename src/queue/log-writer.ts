import { type Change, MAX_CHANGE_BYTES, roughBytes, rowTooLarge, type Transaction } from "../model/change.js";
import type { RepcastError } from "../model/errors.js";
import { qualifiedName } from "../model/table.js";
import { type ChunkCodec, type Segment, type StoredChange, segmentOf } from "./chunk.js";
import type { Committer, Participant } from "./committer.js";
import type { Store } from "./store.js";

const CHUNK_BYTES = 128 * 1024;
/** A position without changes is worth a sync only now and then. */
const IDLE_POSITION_MS = 1000;

export interface WriterListener {
  /** Everything before `position` is synced, and cursors can read it. */
  stored(position: string): void;
  /** What was not yet stored is gone, and the writer takes nothing more. */
  failed(error: RepcastError): void;
}

/** Appends one source's transactions to the log. One that outgrows a chunk is staged, and appended at its commit. */
export class LogWriter implements Participant {
  private transaction?: Transaction;
  private changes: StoredChange[] = [];
  private changesBytes = 0;
  private hasStaged = false;
  /** Small committed transactions, gathered into the next chunk. */
  private segments: Segment[] = [];
  private segmentsBytes = 0;
  private writes: (() => void)[] = [];
  private position?: string;
  private isClosed = false;

  constructor(
    private readonly source: string,
    private readonly store: Store,
    private readonly codec: ChunkCodec,
    private readonly committer: Committer,
    private readonly listener: WriterListener,
  ) {
    // An earlier writer's unfinished transaction will be read again from its start.
    this.disownStaged();
  }

  begin(transaction: Transaction): void {
    this.transaction = transaction;
  }

  change(change: Change): void {
    const bytes = roughBytes(change);
    if (bytes > MAX_CHANGE_BYTES) throw rowTooLarge(`a row of ${qualifiedName(change.table)}`, bytes);
    // Staging only when another change follows leaves the last chunk one to mark as the transaction's end.
    if (this.changesBytes >= CHUNK_BYTES) this.stage("goes on");
    this.changes.push(this.codec.pack(change));
    this.changesBytes += bytes;
  }

  commit(position: string): void {
    const hasChanges = this.changes.length > 0;
    if (this.hasStaged) {
      this.stage("ends");
      this.seal();
      this.writes.push(() => this.appendStaged());
      this.hasStaged = false;
    } else if (hasChanges) {
      this.segmentsBytes += this.changesBytes + 100;
      this.segments.push(this.takeSegment("ends"));
      if (this.segmentsBytes >= CHUNK_BYTES) this.seal();
    }
    this.advance(position, hasChanges);
  }

  advance(position: string, isUrgent: boolean): void {
    this.position = position;
    this.enlist(isUrgent ? 0 : IDLE_POSITION_MS);
  }

  /** Stores what is committed, and gives up the rest. */
  close(): void {
    if (this.isClosed) return;
    this.writes.push(() => this.disownStaged());
    this.enlist(0);
    this.committer.tryCommit();
    this.isClosed = true;
  }

  write(): void {
    this.seal();
    for (const write of this.writes) write();
    if (this.position) this.store.run("UPDATE sources SET position = ? WHERE name = ?", this.position, this.source);
  }

  committed(): void {
    const { position } = this;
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

  private takeSegment(end: "ends" | "goes on"): Segment {
    if (!this.transaction) throw new Error("a change arrived outside a transaction");
    const segment = segmentOf(this.transaction, this.changes, end);
    this.changes = [];
    this.changesBytes = 0;
    return segment;
  }

  private stage(end: "ends" | "goes on"): void {
    const insert = this.chunkInsert([this.takeSegment(end)]);
    this.hasStaged = true;
    this.writes.push(() => {
      this.store.run("INSERT INTO staged VALUES (:chunk, :source, :count, :bytes)", insert());
    });
    this.enlist(0);
  }

  private seal(): void {
    if (this.segments.length === 0) return;
    const insert = this.chunkInsert(this.segments);
    this.segments = [];
    this.segmentsBytes = 0;
    this.writes.push(() => this.append(insert(), { span: 0, continues: 0 }));
  }

  private chunkInsert(segments: readonly Segment[]): () => LogEntry {
    const { checksum, payload } = this.codec.encode(segments);
    const count = segments.reduce((sum, [, , changes]) => sum + changes.length, 0);
    return () => {
      const { id } = this.store.run("INSERT INTO chunks (checksum, payload) VALUES (?, ?)", checksum, payload);
      return { source: this.source, chunk: id, count, bytes: payload.length };
    };
  }

  private appendStaged(): void {
    const staged = this.store.all<LogEntry>("SELECT * FROM staged WHERE source = ? ORDER BY chunk", this.source);
    const span = staged.reduce((sum, { bytes }) => sum + bytes, 0);
    for (const [index, entry] of staged.entries()) {
      this.append(entry, { span: index === staged.length - 1 ? span : 0, continues: Number(index > 0) });
    }
    this.store.run("DELETE FROM staged WHERE source = ?", this.source);
  }

  private append(entry: LogEntry, place: { readonly span: number; readonly continues: number }): void {
    this.store.run(
      `INSERT INTO log SELECT name, head + :count, :count, :chunk, :bytes, bytes, :span, :continues, :now
       FROM sources WHERE name = :source`,
      { ...entry, ...place, now: Date.now() },
    );
    this.store.run("UPDATE sources SET head = head + :count, bytes = bytes + :bytes WHERE name = :source", entry);
  }

  private disownStaged(): void {
    this.store.run("UPDATE staged SET source = NULL WHERE source = ?", this.source);
  }
}

interface LogEntry {
  readonly source: string;
  readonly chunk: number;
  readonly count: number;
  readonly bytes: number;
}
