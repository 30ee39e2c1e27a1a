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
import { FIRST_RECORD, NULL_CODE, SIZE_BYTES, TEXT_CODE, TRANSACTION } from "./chunk-layout.js";

/** Says what a staged chunk could not know when it was written. */
export interface Piece {
  readonly transaction: Transaction;
  /** How many of its changes were not rolled back. */
  readonly count: number;
  readonly endsTransaction: boolean;
}

export type Wants = (table: TableShape) => boolean;

export interface Excerpt {
  /** The sequence of the chunk's first change. */
  readonly first: number;
  /** The changes up to this sequence are left out. */
  readonly after: number;
  readonly piece?: Piece;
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

  read({ first, after, piece, wants }: Excerpt): QueuedChange[] {
    const { payload } = this;
    const changes: QueuedChange[] = [];
    const lastSequence = piece ? first + piece.count - 1 : Number.POSITIVE_INFINITY;
    const take = (start: number, head: number, sequence: number, endsTransaction: boolean): void => {
      const transaction = piece?.transaction ?? this.transactionAt(head);
      if (sequence > after) changes.push({ sequence, transaction, endsTransaction, change: this.changeAt(start) });
    };
    let [head, sequence, lastShape, isWanted, hasWanted] = [0, first, TRANSACTION, true, false];
    /** The record that ends the latest transaction, and that transaction's own, if it was left out. */
    let [passedEnd, passedHead, passedSequence] = [0, 0, 0];
    for (let start = FIRST_RECORD, end = 0; start < payload.length && sequence <= lastSequence; start = end) {
      end = start + payload.readUInt32LE(start);
      const shape = this.shapeAt(start);
      if (shape === TRANSACTION) {
        head = start;
        hasWanted = false;
        continue;
      }
      if (wants && shape !== lastShape) isWanted = wants(this.shapeOf(shape));
      lastShape = shape;
      const isLast = end === payload.length || sequence === lastSequence;
      const ends = isLast ? (piece?.endsTransaction ?? true) : payload[end + SIZE_BYTES] === TRANSACTION;
      if (isWanted && passedEnd > 0) take(passedEnd, passedHead, passedSequence, true);
      if (isWanted) passedEnd = 0;
      hasWanted ||= isWanted;
      if (isWanted || isLast || (ends && hasWanted)) take(start, head, sequence, ends);
      else if (ends) [passedEnd, passedHead, passedSequence] = [start, head, sequence];
      sequence++;
    }
    return changes;
  }

  private shapeAt(start: number): number {
    this.at = start + SIZE_BYTES;
    return this.number();
  }

  private changeAt(start: number): Change {
    const table = this.shapeOf(this.shapeAt(start));
    const op = CHANGE_KINDS[this.number()] ?? "insert";
    const ordinal = this.number();
    this.loadText(start, 2);
    return { op, table, ordinal, old: this.row(), new: this.row() };
  }

  private transactionAt(start: number): Transaction {
    if (this.decoded?.start === start) return this.decoded.transaction;
    this.shapeAt(start);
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
    this.text = payload.toString(undefined, this.at, start + payload.readUInt32LE(start));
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
