/** Kafka's record batch, format 2: https://kafka.apache.org/documentation/#recordbatch */
import { crc32c } from "@node-rs/crc32";

/** Where each field of a batch's header starts. */
export const AT = {
  baseOffset: 0,
  length: 8,
  leaderEpoch: 12,
  magic: 16,
  crc: 17,
  attributes: 21,
  lastOffsetDelta: 23,
  baseTimestamp: 27,
  maxTimestamp: 35,
  producerId: 43,
  producerEpoch: 51,
  baseSequence: 53,
  count: 57,
  records: 61,
} as const;

export const MAGIC = 2;

/** The bits of a batch's attributes. */
export const Attribute = { codec: 0x07, gzip: 0x01, transactional: 0x10, control: 0x20 } as const;

export const checksumOf = (batch: Buffer): number => crc32c(batch.subarray(AT.attributes));
