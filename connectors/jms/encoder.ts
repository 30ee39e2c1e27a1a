import { roomForText } from "../../src/model/utf8.js";

/** The type codes of AMQP 1.0. */
const CODE = {
  described: 0x00,
  null: 0x40,
  true: 0x41,
  false: 0x42,
  ubyte: 0x50,
  byte: 0x51,
  smallUlong: 0x53,
  uint: 0x70,
  long: 0x81,
  double: 0x82,
  timestamp: 0x83,
  binary: 0xb0,
  list: 0xd0,
  map: 0xd1,
} as const;
/** For up to 255 bytes, and for more. */
const TEXT_CODES = { string: { short: 0xa1, long: 0xb1 }, symbol: { short: 0xa3, long: 0xb3 } } as const;
const LONGEST_SHORT_TEXT = 0xff;
/** More than any value but a text takes. */
const SPARE_BYTES = 16;
const USUAL_BYTES = 4096;

const usualSpace = Buffer.allocUnsafeSlow(USUAL_BYTES);

/** Writes one message's values, from its construction to `bytes` without a pause. rhea's own takes twice as long. */
export class Encoder {
  private space = usualSpace;
  private at = 0;
  private count = 0;

  /** The next value is this section of a message. */
  section(descriptor: number): this {
    this.open(CODE.described);
    this.space[this.at++] = CODE.smallUlong;
    this.space[this.at++] = descriptor;
    return this;
  }

  /** A map's items are its keys and values in turn. */
  compound(kind: "list" | "map", writeItems: () => void): void {
    this.open(CODE[kind]);
    const { at: start, count } = this;
    this.at += 8;
    writeItems();
    this.space.writeUInt32BE(this.at - start - 4, start);
    this.space.writeUInt32BE(this.count - count, start + 4);
    this.count = count;
  }

  constant(name: "null" | "true" | "false"): this {
    this.open(CODE[name]);
    return this;
  }

  /** From 0 to 127. */
  small(kind: "byte" | "ubyte", value: number | undefined): this {
    if (value === undefined) return this.constant("null");
    this.open(CODE[kind]);
    this.space[this.at++] = value;
    return this;
  }

  uint(value: number | undefined): this {
    if (value === undefined) return this.constant("null");
    this.open(CODE.uint);
    this.at = this.space.writeUInt32BE(value, this.at);
    return this;
  }

  timestamp(ms: number | undefined): this {
    if (ms === undefined) return this.constant("null");
    this.open(CODE.timestamp);
    this.at = this.space.writeUIntBE(ms, this.space.writeUInt16BE(0, this.at), 6);
    return this;
  }

  text(value: string, kind: "string" | "symbol" = "string"): this {
    const room = roomForText(value);
    const width = room > LONGEST_SHORT_TEXT ? 4 : 1;
    this.open(width > 1 ? TEXT_CODES[kind].long : TEXT_CODES[kind].short, room);
    const length = this.space.write(value, this.at + width);
    this.at = this.space.writeUIntBE(length, this.at, width) + length;
    return this;
  }

  /** A bigint is a signed long, since JMS has no unsigned numbers, and a number is a double. */
  value(value: string | boolean | bigint | number | undefined): this {
    if (value === undefined) return this.constant("null");
    if (typeof value === "string") return this.text(value);
    if (typeof value === "boolean") return this.constant(value ? "true" : "false");
    this.open(typeof value === "bigint" ? CODE.long : CODE.double);
    const { space, at } = this;
    this.at = typeof value === "bigint" ? space.writeBigInt64BE(value, at) : space.writeDoubleBE(value, at);
    return this;
  }

  binary(base64: string): this {
    this.open(CODE.binary, base64.length);
    const length = this.space.write(base64, this.at + 4, "base64");
    this.at = this.space.writeUInt32BE(length, this.at) + length;
    return this;
  }

  bytes(): Buffer {
    const written = this.space.subarray(0, this.at);
    return this.space === usualSpace ? Buffer.from(written) : written;
  }

  private open(code: number, room = 0): void {
    const needed = this.at + room + SPARE_BYTES;
    if (needed > this.space.length) this.space = Buffer.concat([this.space.subarray(0, this.at)], needed + USUAL_BYTES);
    this.space[this.at++] = code;
    this.count++;
  }
}
