import { RepcastError } from "../../src/model/errors.js";
import { AT, Attribute, checksumOf, MAGIC } from "./batch-layout.js";
import { uncompressed } from "./compression.js";
import type { FetchAnswer } from "./protocol.js";

export interface StoredRecord {
  readonly offset: number;
  readonly timeMs: number;
  readonly headers: readonly (readonly [name: string, value: Buffer | null])[];
  readonly key: Buffer | null;
  readonly value: Buffer | null;
}

export interface StoredBatch {
  readonly baseOffset: number;
  /** Compaction keeps this, whichever records it removes. */
  readonly nextOffset: number;
  /** None for an aborted batch, for the marker that ends a transaction, and for one that compaction has emptied. It may throw. */
  readonly records: readonly StoredRecord[];
  readonly bytes: Buffer;
}

function* wholeBatches(bytes: Buffer): Generator<Buffer> {
  for (let at = 0; at + AT.records <= bytes.length; ) {
    const end = at + AT.leaderEpoch + bytes.readUInt32BE(at + AT.length);
    if (end > bytes.length) return;
    const batch = bytes.subarray(at, end);
    if (batch.length < AT.records || batch[AT.magic] !== MAGIC || batch.readUInt32BE(AT.crc) !== checksumOf(batch)) {
      throw new RepcastError("transient", "a record batch is damaged", "If that recurs, check the broker's disk.");
    }
    yield batch;
    at = end;
  }
}

function recordsOf(batch: Buffer): StoredRecord[] {
  const count = batch.readInt32BE(AT.count);
  if (count === 0) return [];
  const bytes = uncompressed(batch.readInt16BE(AT.attributes) & Attribute.codec, batch.subarray(AT.records));
  const [baseOffset, baseMs] = [AT.baseOffset, AT.baseTimestamp].map((at) => Number(batch.readBigInt64BE(at))) as [
    number,
    number,
  ];
  let at = 0;
  const varint = (): number => {
    let zigzag = 0;
    for (let weight = 1, byte = 0x80; byte >= 0x80; weight *= 0x80) {
      byte = bytes.readUInt8(at++);
      zigzag += (byte & 0x7f) * weight;
    }
    return zigzag % 2 === 0 ? zigzag / 2 : -(zigzag + 1) / 2;
  };
  const field = (): Buffer | null => {
    const length = varint();
    if (length < 0) return null;
    at += length;
    return bytes.subarray(at - length, at);
  };
  return Array.from({ length: count }, () => {
    const end = varint() + at;
    // The attributes.
    at++;
    const [timeMs, offset, key, value] = [baseMs + varint(), baseOffset + varint(), field(), field()];
    const headers = Array.from({ length: varint() }, () => [String(field()), field()] as const);
    at = end;
    return { offset, timeMs, key, value, headers };
  });
}

/** The batches of one answer as a `read_committed` consumer sees them. It needs nothing from earlier answers. */
export function* committedBatches({ aborted, batches }: FetchAnswer): Generator<StoredBatch> {
  const upcoming = aborted.toSorted((a, b) => b.firstOffset - a.firstOffset);
  const abortingProducers = new Set<bigint>();
  for (const batch of wholeBatches(batches)) {
    const baseOffset = Number(batch.readBigInt64BE(AT.baseOffset));
    const nextOffset = baseOffset + batch.readInt32BE(AT.lastOffsetDelta) + 1;
    for (let next = upcoming.at(-1); next && next.firstOffset < nextOffset; next = upcoming.at(-1)) {
      abortingProducers.add(next.producerId);
      upcoming.pop();
    }
    const attributes = batch.readInt16BE(AT.attributes);
    const producerId = batch.readBigInt64BE(AT.producerId);
    const isMarker = (attributes & Attribute.control) !== 0;
    const isAborted = (attributes & Attribute.transactional) !== 0 && abortingProducers.has(producerId);
    if (isMarker) abortingProducers.delete(producerId);
    yield {
      baseOffset,
      nextOffset,
      bytes: batch,
      get records() {
        return isMarker || isAborted ? [] : recordsOf(batch);
      },
    };
  }
}
