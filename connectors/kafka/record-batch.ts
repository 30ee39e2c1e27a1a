import { promisify } from "node:util";
import { gzip } from "node:zlib";
import type { Message } from "../../src/model/message.js";
import { AT, Attribute, checksumOf, MAGIC } from "./batch-layout.js";
import type { ProducerIdentity } from "./protocol.js";
import { utf8Length, writeText } from "./text.js";

const NULL_LENGTH = 1;
const ID_HEADER = "id";

export interface Stamp extends ProducerIdentity {
  readonly transactionalId?: string;
  readonly baseSequence: number;
  readonly timestampMs: number;
}

/** Varints are zigzag-encoded, which doubles a number that is not negative and makes -1 into 1. */
const varintBytes = (value: number): number => (value < 64 ? 1 : Math.ceil((33 - Math.clz32(value)) / 7));

function writeVarint(target: Buffer, offset: number, value: number): number {
  let at = offset;
  let rest = value * 2;
  for (; rest > 0x7f; rest >>>= 7) target[at++] = (rest & 0x7f) | 0x80;
  target[at] = rest;
  return at + 1;
}

function seal(batch: Buffer): Buffer {
  batch.writeInt32BE(batch.length - AT.leaderEpoch, AT.length);
  batch.writeUInt32BE(checksumOf(batch), AT.crc);
  return batch;
}

/** Collects the messages for one partition. They are measured as they come, and written once, where they belong. */
export class RecordBatch {
  readonly messages: Message[] = [];
  /** The exact size of the encoded batch. */
  bytes: number = AT.records;
  /** For each record: its length and header count, then the length of each text in the order of writing. */
  private readonly measures: number[] = [];

  /** Adds the message, unless that would make the batch larger than `limitBytes`. */
  add(message: Message, limitBytes = Number.POSITIVE_INFINITY): boolean {
    const { measures } = this;
    const { id, key, body, properties, isTombstone } = message;
    const start = measures.push(0, 0) - 2;
    let length = (key === null ? 1 : this.measure(key)) + (isTombstone ? 1 : this.measure(body));
    length += this.measure(ID_HEADER) + this.measure(id);
    let headerCount = 1;
    for (const name in properties) {
      length += this.measure(name) + this.measure(properties[name] as string);
      headerCount++;
    }
    // The attributes and the timestamp's delta take a byte each.
    length += 2 + varintBytes(this.messages.length) + varintBytes(headerCount);
    const bytes = this.bytes + varintBytes(length) + length;
    if (bytes > limitBytes) {
      measures.length = start;
      return false;
    }
    measures[start] = length;
    measures[start + 1] = headerCount;
    this.bytes = bytes;
    this.messages.push(message);
    return true;
  }

  /** Writes the batch at the start of `space`, whatever that held, and returns the part that it fills. */
  encode(space: Buffer, stamp: Stamp): Buffer {
    const batch = space.subarray(0, this.bytes);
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
    this.writeRecords(batch);
    return seal(batch);
  }

  private measure(text: string): number {
    const bytes = utf8Length(text);
    this.measures.push(bytes);
    return varintBytes(bytes) + bytes;
  }

  private writeRecords(batch: Buffer): void {
    const { measures, messages } = this;
    let next = 0;
    let at: number = AT.records;
    for (let offsetDelta = 0; offsetDelta < messages.length; offsetDelta++) {
      const { id, key, body, properties, isTombstone } = messages[offsetDelta] as Message;
      at = writeVarint(batch, at, measures[next++] as number);
      const headerCount = measures[next++] as number;
      batch[at++] = 0;
      batch[at++] = 0;
      at = writeVarint(batch, at, offsetDelta);
      if (key === null) batch[at++] = NULL_LENGTH;
      else at = writeField(batch, at, key, measures[next++] as number);
      if (isTombstone) batch[at++] = NULL_LENGTH;
      else at = writeField(batch, at, body, measures[next++] as number);
      at = writeVarint(batch, at, headerCount);
      at = writeField(batch, at, ID_HEADER, measures[next++] as number);
      at = writeField(batch, at, id, measures[next++] as number);
      for (const name in properties) {
        at = writeField(batch, at, name, measures[next++] as number);
        at = writeField(batch, at, properties[name] as string, measures[next++] as number);
      }
    }
  }
}

function writeField(target: Buffer, offset: number, text: string, bytes: number): number {
  return writeText(target, writeVarint(target, offset, bytes), text, bytes);
}

/** The same batch, with its records compressed. */
export async function gzipped(batch: Buffer): Promise<Buffer> {
  const records = await promisify(gzip)(batch.subarray(AT.records));
  const compressed = Buffer.concat([batch.subarray(0, AT.records), records]);
  compressed.writeInt16BE(batch.readInt16BE(AT.attributes) | Attribute.gzip, AT.attributes);
  return seal(compressed);
}
