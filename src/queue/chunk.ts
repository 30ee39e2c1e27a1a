import { crc32 } from "@node-rs/crc32";
import {
  CHANGE_KINDS,
  type Change,
  type QueuedChange,
  type Retry,
  type Row,
  type Transaction,
} from "../model/change.js";
import { perShape, type TableShape } from "../model/table.js";
import type { Store } from "./store.js";

/** About how much a chunk holds. */
export const CHUNK_BYTES = 128 * 1024;

export type StoredChange = readonly [op: number, shape: number, ordinal: number, old: Row | null, row: Row | null];

/** A run of one transaction's changes. A chunk's payload is a JSON array of them. */
export type Segment = readonly [
  transaction: readonly [id: string, xid: string, position: string, commitTime: string, retry?: Retry],
  changes: readonly StoredChange[],
];

export interface Chunk {
  readonly checksum: number;
  readonly payload: Buffer;
}

/** Says what a staged chunk could not know when it was written. */
export interface Piece {
  readonly transaction: Transaction;
  /** How many of its changes were not rolled back. */
  readonly count: number;
  readonly endsTransaction: boolean;
}

export function segmentOf(transaction: Transaction, changes: readonly StoredChange[]): Segment {
  const { id, xid, position, commitTime, retry } = transaction;
  return [retry ? [id, xid, position, commitTime, retry] : [id, xid, position, commitTime], changes];
}

/** Turns changes into chunks and back, with their tables as references to stored shapes. */
export class ChunkCodec {
  private readonly shapeId: (table: TableShape) => number;
  private readonly shapes = new Map<number, TableShape>();

  constructor(private readonly store: Store) {
    this.shapeId = perShape((table) => store.intern("shapes", table));
  }

  /** Stores a new shape at once, so it must not run in a transaction that could roll back. */
  pack({ op, table, ordinal, old, new: row }: Change): StoredChange {
    return [CHANGE_KINDS.indexOf(op), this.shapeId(table), ordinal, old, row];
  }

  encode(segments: readonly Segment[]): Chunk {
    const payload = Buffer.from(JSON.stringify(segments));
    return { checksum: crc32(payload), payload };
  }

  decode({ checksum, payload }: Chunk, firstSequence: number, piece?: Piece): QueuedChange[] {
    if (!Buffer.isBuffer(payload) || crc32(payload) !== checksum)
      throw this.store.damage(`the checksum fails at change ${firstSequence}`);
    const queued: QueuedChange[] = [];
    for (const [[id, xid, position, commitTime, retry], written] of JSON.parse(payload.toString()) as Segment[]) {
      const transaction = piece?.transaction ?? { id, xid, position, commitTime, retry };
      const changes = piece ? written.slice(0, piece.count) : written;
      const ending = !piece || piece.endsTransaction ? changes.at(-1) : undefined;
      for (const stored of changes) {
        const [op, shape, ordinal, old, row] = stored;
        const change = { op: CHANGE_KINDS[op] ?? "insert", table: this.shape(shape), ordinal, old, new: row };
        queued.push({
          sequence: firstSequence + queued.length,
          transaction,
          endsTransaction: stored === ending,
          change,
        });
      }
    }
    return queued;
  }

  private shape(id: number): TableShape {
    let shape = this.shapes.get(id);
    if (!shape) {
      shape = this.store.interned<TableShape>("shapes", id);
      this.shapes.set(id, shape);
    }
    return shape;
  }
}
