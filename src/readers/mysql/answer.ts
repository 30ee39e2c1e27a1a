import { Fields } from "./rows/fields.js";

const NULL_MARK = 0xfb;
/** A longer row may hold large values, which must not be decoded twice. */
const LONGEST_IMAGED = 4096;

/** A row of a result, as the server sends it: each value is its length and its bytes. It is read from left to right. */
export class Answer extends Fields {
  /** Where the value at hand starts. It ends at `at`. */
  start = 0;
  /** All of a short row, a character for each byte. To cut values from it is much quicker than to decode each. */
  private readonly image: string | undefined;

  constructor(buffer: Buffer) {
    super(buffer);
    this.image = buffer.length > LONGEST_IMAGED ? undefined : buffer.toString("latin1");
  }

  /** Moves to the next value. False if that is NULL. */
  next(): boolean {
    const isNull = this.buffer[this.at] === NULL_MARK;
    this.start = this.skip(isNull ? 1 : this.packed());
    return !isNull;
  }

  /** The value at hand, as UTF-8. */
  text(): string {
    const { buffer, image, start, at } = this;
    if (image === undefined) return buffer.toString("utf8", start, at);
    let bits = 0;
    for (let index = start; index < at; index++) bits |= buffer[index] as number;
    return bits < 0x80 ? image.substring(start, at) : buffer.toString("utf8", start, at);
  }

  hex(): string {
    return this.buffer.toString("hex", this.start, this.at);
  }

  /** The values from `first` on, wherever the reading stands. */
  hexFrom(first: number): string[] {
    const values: string[] = [];
    this.at = 0;
    for (let index = 0; this.remaining > 0; index++) {
      const hasValue = this.next();
      if (index >= first) values.push(hasValue ? this.hex() : "");
    }
    return values;
  }
}
