import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { Message } from "../../src/model/message.js";
import { AT, Attribute, checksumOf, MAGIC } from "./batch-layout.js";
import type { ProducerIdentity } from "./protocol.js";
import type { Records } from "./records.js";

export interface Stamp extends ProducerIdentity {
  readonly transactionalId?: string;
  readonly baseSequence: number;
  readonly timestampMs: number;
}

function seal(batch: Buffer): Buffer {
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeUInt32BE(checksumOf(batch), AT.crc);
  return batch;
}

/** Collects the messages for one partition, and writes each at once among the round's `records`. */
export class RecordBatch {
  readonly messages: Message[] = [];
  /** The exact size of the encoded batch. */
  bytes: number = AT.records;
  /** Where each run of its records starts and ends. The first begins with room for the header. */
  private readonly runs: number[] = [];

  constructor(private readonly records: Records) {}

  /** Adds the message, unless that would make the batch larger than `limitBytes`. */
  add(message: Message, limitBytes = Number.POSITIVE_INFINITY): boolean {
    const { records, runs, messages } = this;
    if (message.body.length > limitBytes && !message.isBinary) return false;
    const start = records.end;
    if (messages.length === 0) records.skip(AT.records);
    records.add(message, messages.length);
    const bytes = (messages.length === 0 ? 0 : this.bytes) + records.end - start;
    if (bytes > limitBytes) {
      records.cutBack(start);
      return false;
    }
    if (messages.length > 0 && runs[runs.length - 1] === start) runs[runs.length - 1] = records.end;
    else runs.push(start, records.end);
    this.bytes = bytes;
    messages.push(message);
    return true;
  }

  /** The result lasts until the records are cut back. */
  encode(stamp: Stamp): Buffer {
    const batch = this.inOnePiece();
    batch.writeBigInt64BE(0n, AT.baseOffset);
    batch.writeInt32BE(-1, AT.leaderEpoch);
    batch.writeInt8(MAGIC, AT.magic);
    batch.writeInt16BE(stamp.transactionalId === undefined ? 0 : Attribute.transactional, AT.attributes);
    batch.writeInt32BE(this.messages.length - 1, AT.lastOffsetDelta);
    batch.writeBigInt64BE(BigInt(stamp.timestampMs), AT.baseTimestamp);
    batch.writeBigInt64BE(BigInt(stamp.timestampMs), AT.maxTimestamp);
    batch.writeBigInt64BE(BigInt(stamp.producerId), AT.producerId);
    batch.writeInt16BE(stamp.producerEpoch, AT.producerEpoch);
    batch.writeInt32BE(stamp.baseSequence, AT.baseSequence);
    batch.writeInt32BE(this.messages.length, AT.count);
    return seal(batch);
  }

  private inOnePiece(): Buffer {
    const { records, runs } = this;
    if (runs.length === 2) return records.space.subarray(runs[0], runs[1]);
    const start = records.end;
    records.skip(this.bytes);
    for (let at = start, index = 0; index < runs.length; index += 2) {
      const [from, to] = [runs[index] as number, runs[index + 1] as number];
      records.space.copyWithin(at, from, to);
      at += to - from;
    }
    return records.space.subarray(start, records.end);
  }
}

/** The same batch, with its records compressed. */
export async function gzipped(batch: Buffer): Promise<Buffer> {
  const records = await promisify(gzip)(batch.subarray(AT.records));
  const compressed = Buffer.concat([batch.subarray(0, AT.records), records]);
  compressed.writeInt16BE(batch.readInt16BE(AT.attributes) | Attribute.gzip, AT.attributes);
  return seal(compressed);
}
