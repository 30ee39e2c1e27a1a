import {
  ABSENT,
  CHANGE_KINDS,
  type Change,
  type QueuedChange,
  type Retry,
  type Transaction,
  UNAVAILABLE,
  type Value,
} from "../model/change.js";
import type { TableShape } from "../model/table.js";
import { NULL_CODE, SIZE_BYTES, TEXT_CODE } from "./chunk-layout.js";
import { type Run, recordEnd } from "./chunk-outline.js";

export type Wants = (table: TableShape) => boolean;

export interface Excerpt {
  /** The sequence of the chunk's first change. */
  readonly first: number;
  /** The changes up to this sequence are left out. */
  readonly after: number;
  /** Set for a piece of a large transaction. */
  readonly transaction?: Transaction;
  /**
   * With this, other tables' changes are left out too, but for those that a cursor must stop at: the chunk's last, and
   * the last before and within each transaction that has a wanted change.
   */
  readonly wants?: Wants;
}

/** Decodes one payload, whose checksum has been verified. */
export class ChunkReader {
  private at = 0;
  /** The text of the record at hand. Values are slices of it, so one that is kept holds on to no other record. */
  private text = "";
  private textAt = 0;
  private decoded?: { readonly start: number; readonly transaction: Transaction };

  constructor(
    private readonly payload: Buffer,
    private readonly shapeOf: (id: number) => TableShape,
  ) {}

  read(runs: readonly Run[], { first, after, transaction, wants }: Excerpt): QueuedChange[] {
    const changes: QueuedChange[] = [];
    /** Takes the changes of `run` from the record at `start` on. The run's last has the sequence `last`. */
    const take = (run: Run, start: number, count: number, last: number): void => {
      const [table, own] = [this.shapeOf(run.shape), transaction ?? this.transactionAt(run.head)];
      for (let at = start, sequence = last - count + 1; sequence <= last; sequence++) {
        const endsTransaction = sequence === last && run.endsTransaction;
        if (sequence > after)
          changes.push({ sequence, transaction: own, endsTransaction, change: this.changeAt(at, table) });
        at = recordEnd(this.payload, at);
      }
    };
    let last = first - 1;
    let hasWanted = false;
    /** The run that ends the latest transaction, if it was left out, and where it ends. */
    let passed: Run | undefined;
    let passedLast = 0;
    for (const run of runs) {
      last += run.count;
      if (wants?.(this.shapeOf(run.shape)) ?? true) {
        if (passed) take(passed, passed.lastStart, 1, passedLast);
        take(run, run.start, run.count, last);
        passed = undefined;
        hasWanted = true;
      } else if (run === runs[runs.length - 1] || (run.endsTransaction && hasWanted)) take(run, run.lastStart, 1, last);
      else if (run.endsTransaction) {
        passed = run;
        passedLast = last;
      }
      if (run.endsTransaction) hasWanted = false;
    }
    return changes;
  }

  /** Moves past a record's size and shape. */
  private enter(start: number): void {
    this.at = start + SIZE_BYTES;
    this.number();
  }

  private changeAt(start: number, table: TableShape): Change {
    this.enter(start);
    const op = CHANGE_KINDS[this.number()] ?? "insert";
    const ordinal = this.number();
    this.loadText(start, 2);
    return { op, table, ordinal, old: this.row(), new: this.row() };
  }

  private transactionAt(start: number): Transaction {
    if (this.decoded?.start === start) return this.decoded.transaction;
    this.enter(start);
    this.loadText(start, 1);
    const [id, xid, position, commitTime, retry] = this.row() as [string, string, string, string, string | null];
    const transaction = { id, xid, position, commitTime, retry: retry ? (JSON.parse(retry) as Retry) : undefined };
    this.decoded = { start, transaction };
    return transaction;
  }

  /** Looks past the codes of so many rows. */
  private loadText(start: number, rows: number): void {
    const { at, payload } = this;
    for (let row = 0; row < rows; row++) for (let width = this.number() - 1; width > 0; width--) this.number();
    this.text = payload.toString(undefined, this.at, recordEnd(payload, start));
    this.textAt = 0;
    this.at = at;
  }

  private row(): Value[] | null {
    const width = this.number() - 1;
    if (width < 0) return null;
    const row = new Array<Value>(width);
    for (let index = 0; index < width; index++) {
      const code = this.number();
      if (code >= TEXT_CODE) row[index] = this.nextText(code - TEXT_CODE);
      else row[index] = code === NULL_CODE ? null : code === ABSENT ? ABSENT : UNAVAILABLE;
    }
    return row;
  }

  private nextText(length: number): string {
    this.textAt += length;
    return this.text.substring(this.textAt - length, this.textAt);
  }

  private number(): number {
    let byte = this.payload[this.at++] as number;
    if (byte < 0x80) return byte;
    let value = byte & 0x7f;
    for (let weight = 0x80; byte >= 0x80; weight *= 0x80) {
      byte = this.payload[this.at++] as number;
      value += (byte & 0x7f) * weight;
    }
    return value;
  }
}
