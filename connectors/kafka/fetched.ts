import { gunzipSync } from "node:zlib";
import { RepcastError } from "../../src/model/errors.js";
import { AT, Attribute, checksumOf, MAGIC } from "./batch-layout.js";
import type { FetchAnswer } from "./protocol.js";

/** No request that Repcast sends is larger. */
const LARGEST_BATCH_BYTES = 100 * 2 ** 20;

export interface StoredRecord {
  readonly key: Buffer | null;
  readonly value: Buffer | null;
}

export interface StoredBatch {
  readonly baseOffset: number;
  /** Compaction keeps this, whichever records it removes. */
  readonly nextOffset: number;
  /** None for an aborted batch, for the marker that ends a transaction, and for one that compaction has emptied. */
  readonly records: readonly StoredRecord[];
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

function uncompressedRecords(batch: Buffer): Buffer {
  const codec = batch.readInt16BE(AT.attributes) & Attribute.codec;
  const bytes = batch.subarray(AT.records);
  if (codec === 0) return bytes;
  if (codec === Attribute.gzip) return gunzipSync(bytes, { maxOutputLength: LARGEST_BATCH_BYTES });
  const remedy = "Keep other producers out of the topic, and name a new one in the connection's checkpointTopic.";
  throw new RepcastError("setup", "a record batch has a compression other than gzip", remedy);
}

function recordsOf(batch: Buffer): StoredRecord[] {
  const count = batch.readInt32BE(AT.count);
  if (count === 0) return [];
  const bytes = uncompressedRecords(batch);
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
    // The attributes, and the deltas of the timestamp and the offset.
    at++;
    varint();
    varint();
    const record = { key: field(), value: field() };
    at = end;
    return record;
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
    yield { baseOffset, nextOffset, records: isMarker || isAborted ? [] : recordsOf(batch) };
  }
}
