import type { Message } from "../../src/model/message.js";
import { roomForText } from "../../src/model/utf8.js";
import { recordHeaders } from "./headers.js";

const NULL_LENGTH = 1;
const MOST_VARINT_BYTES = 5;
const FIRST_SPACE_BYTES = 4096;
/** The space that a large message took is not kept. */
const MOST_KEPT_BYTES = 8 * 2 ** 20;
/** Up to this length, a loop is quicker than a call into Node. Most keys and headers are shorter. */
const SHORT_TEXT = 24;

/** Varints are zigzag-encoded, which doubles a number that is not negative and makes -1 into 1. */
const varintBytes = (value: number): number => (value < 64 ? 1 : Math.ceil((33 - Math.clz32(value)) / 7));

function writeVarint(target: Buffer, offset: number, value: number): number {
  let at = offset;
  let rest = value * 2;
  for (; rest > 0x7f; rest >>>= 7) target[at++] = (rest & 0x7f) | 0x80;
  target[at] = rest;
  return at + 1;
}

/** Returns how many bytes the text took. */
function writeText(target: Buffer, offset: number, text: string): number {
  if (text.length > SHORT_TEXT) return target.write(text, offset);
  let bits = 0;
  for (let index = 0; index < text.length; index++) {
    const code = String.prototype.charCodeAt.call(text, index);
    bits |= code;
    target[offset + index] = code;
  }
  return bits < 0x80 ? text.length : target.write(text, offset);
}

/** The records of one round, for all its partitions, one after another. No text is measured before it is written. */
export class Records {
  space = Buffer.allocUnsafeSlow(FIRST_SPACE_BYTES);
  end = 0;
  /** The previous record's properties, and how many of its last bytes they take. Neighbours often share them. */
  private properties?: Message["properties"];
  private propertyCount = 0;
  private propertyBytes = 0;
  private propertiesEnd = 0;
  private lastRecordBytes = 0;

  /** Gives up all from `end` on. */
  cutBack(end: number): void {
    this.end = end;
    this.properties = undefined;
    if (end === 0 && this.space.length > MOST_KEPT_BYTES) this.space = Buffer.allocUnsafeSlow(FIRST_SPACE_BYTES);
  }

  /** Leaves a gap, for the caller to fill. */
  skip(bytes: number): void {
    this.reserve(bytes);
    this.end += bytes;
  }

  add(message: Message, offsetDelta: number): void {
    const { id, key, body, isTombstone, isBinary } = message;
    const properties = message.types || message.headers ? recordHeaders(message) : message.properties;
    const [start, width] = [this.end, varintBytes(this.lastRecordBytes)];
    this.reserve(2 + 2 * MOST_VARINT_BYTES);
    // The attributes and the timestamp's delta.
    this.space[start + width] = 0;
    this.space[start + width + 1] = 0;
    this.end = writeVarint(this.space, start + width + 2, offsetDelta);
    this.field(key);
    if (isBinary) this.bytes(Buffer.from(body, "base64"));
    else this.field(isTombstone ? null : body);
    const isShared = properties === this.properties;
    if (!isShared) this.propertyCount = Object.keys(properties).length;
    this.end = writeVarint(this.space, this.end, 1 + this.propertyCount);
    this.field("id");
    this.field(id);
    if (isShared) this.repeatProperties();
    else this.writeProperties(properties);
    this.lastRecordBytes = this.end - start - width;
    this.prefix(start, width);
    this.propertiesEnd = this.end;
  }

  private writeProperties(properties: Message["properties"]): void {
    const start = this.end;
    for (const name in properties) {
      this.field(name);
      this.field(properties[name] as string);
    }
    this.properties = properties;
    this.propertyBytes = this.end - start;
  }

  private repeatProperties(): void {
    const start = this.end;
    this.skip(this.propertyBytes);
    this.space.copyWithin(start, this.propertiesEnd - this.propertyBytes, this.propertiesEnd);
  }

  private field(text: string | null): void {
    this.reserve(MOST_VARINT_BYTES + (text === null ? 0 : roomForText(text)));
    if (text === null) {
      this.space[this.end++] = NULL_LENGTH;
      return;
    }
    const [start, width] = [this.end, varintBytes(text.length)];
    this.end = start + width + writeText(this.space, start + width, text);
    this.prefix(start, width);
  }

  private bytes(value: Buffer): void {
    this.reserve(MOST_VARINT_BYTES + value.length);
    this.end = writeVarint(this.space, this.end, value.length);
    this.end += value.copy(this.space, this.end);
  }

  /** Puts the length of what was written in front of it, where `guessedWidth` bytes were left for that. */
  private prefix(start: number, guessedWidth: number): void {
    const length = this.end - start - guessedWidth;
    const width = varintBytes(length);
    if (width !== guessedWidth) this.space.copyWithin(start + width, start + guessedWidth, this.end);
    this.end = writeVarint(this.space, start, length) + length;
  }

  /** There is always room for one more varint, or for a wider one. */
  private reserve(bytes: number): void {
    const needed = this.end + bytes + MOST_VARINT_BYTES;
    if (needed <= this.space.length) return;
    const larger = Buffer.allocUnsafeSlow(Math.max(2 * this.space.length, needed + FIRST_SPACE_BYTES));
    this.space.copy(larger, 0, 0, this.end);
    this.space = larger;
  }
}
