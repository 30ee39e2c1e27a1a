import { RepcastError } from "../../../model/errors.js";

export function undecodable(problem: string): RepcastError {
  const remedy = "Nothing was skipped. If mysqlbinlog can read this event, please report it with the server's version.";
  return new RepcastError("integrity", `the log cannot be decoded: ${problem}`, remedy);
}

const LONGEST_IMAGED_BYTES = 16_384;
const LONGEST_CUT_BYTES = 100;

/** Reads little-endian fields in order, and never past the end. */
export class Fields {
  /** All the bytes, a character for each. To cut a short ASCII text from it is much quicker than to decode that. */
  private image?: string;

  constructor(
    readonly buffer: Buffer,
    public at = 0,
  ) {}

  get remaining(): number {
    return this.buffer.length - this.at;
  }

  /** An unsigned integer of 1 to 6 bytes. */
  uint(bytes: number): number {
    return this.buffer.readUIntLE(this.skip(bytes), bytes);
  }

  uint64(): bigint {
    return this.buffer.readBigUInt64LE(this.skip(8));
  }

  /** A length-encoded integer. */
  packed(): number {
    const first = this.buffer[this.skip(1)] as number;
    if (first < 0xfb) return first;
    if (first === 0xfc) return this.uint(2);
    if (first === 0xfd) return this.uint(3);
    const value = first === 0xfe ? Number(this.uint64()) : Number.NaN;
    if (!Number.isSafeInteger(value)) throw undecodable("a length is out of range");
    return value;
  }

  /** A view, not a copy. */
  bytes(length: number): Buffer {
    return this.buffer.subarray(this.skip(length), this.at);
  }

  /** The text from `start` to where the reading stands. */
  utf8From(start: number): string {
    const { buffer, at } = this;
    let isCut = buffer.length <= LONGEST_IMAGED_BYTES && at - start <= LONGEST_CUT_BYTES;
    for (let index = start; isCut && index < at; index++) isCut = (buffer[index] as number) < 0x80;
    if (!isCut) return buffer.toString("utf8", start, at);
    this.image ??= buffer.toString("latin1");
    return this.image.substring(start, at);
  }

  /** Moves past `length` bytes, and returns where they start. */
  skip(length: number): number {
    const start = this.at;
    if (!(length >= 0 && start + length <= this.buffer.length)) throw undecodable("an event ends early");
    this.at = start + length;
    return start;
  }

  rest(): Buffer {
    return this.bytes(this.remaining);
  }
}

/** Reads one value that is not NULL, and gives its text form. */
export type ValueReader = (fields: Fields) => string;
