import { Fields } from "./rows/fields.js";

const NULL_MARK = 0xfb;

/** A row of a result, as the server sends it: each value is its length and its bytes. It is read from left to right. */
export class Answer extends Fields {
  /** Where the value at hand starts. It ends at `at`. */
  start = 0;

  /** Moves to the next value. False if that is NULL. */
  next(): boolean {
    const isNull = this.buffer[this.at] === NULL_MARK;
    this.start = this.skip(isNull ? 1 : this.packed());
    return !isNull;
  }

  text(): string {
    return this.utf8From(this.start);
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
