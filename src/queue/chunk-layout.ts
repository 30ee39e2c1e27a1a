/**
 * A chunk's payload is the byte `TAG`, and then records. Each record is:
 * - its size, in four bytes, little-endian, so that a reader can pass over it;
 * - the id of its table's shape, or `TRANSACTION` for the record that stands before a transaction's changes;
 * - for a change, the index of its kind and its ordinal;
 * - its rows: a change has an old and a new one, and a transaction has one with its own fields. A row is 0 if it is
 *   missing, or else one more than its width, and then a code for each value;
 * - the text of all those values, as one run of UTF-8.
 *
 * All numbers but the size take seven bits to a byte, the lowest first, with the top bit set where more follow.
 */
export const TAG = 3;
export const FIRST_RECORD = 1;
export const SIZE_BYTES = 4;
export const TRANSACTION = 0;

/** `ABSENT` and `UNAVAILABLE` are their own codes. A text's code is `TEXT_CODE` and its length in UTF-16 units. */
export const NULL_CODE = 2;
export const TEXT_CODE = 3;

export interface Chunk {
  readonly checksum: number;
  readonly payload: Buffer;
}

export interface CountedChunk extends Chunk {
  /** How many changes it holds. */
  readonly count: number;
}
