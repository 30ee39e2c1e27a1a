import { undecodable, type ValueReader } from "./fields.js";

export function integerReader(bytes: number, isUnsigned: boolean): ValueReader {
  if (isUnsigned) return (fields) => String(fields.uint(bytes));
  return (fields) => String(fields.buffer.readIntLE(fields.skip(bytes), bytes));
}

export function bigintReader(isUnsigned: boolean): ValueReader {
  return (fields) => {
    const { buffer } = fields;
    const at = fields.skip(8);
    // Most values fit 48 bits, which a number holds exactly and prints faster.
    if (buffer.readUInt16LE(at + 6) === 0) return String(buffer.readUIntLE(at, 6));
    return String(isUnsigned ? buffer.readBigUInt64LE(at) : buffer.readBigInt64LE(at));
  };
}

interface DigitGroup {
  readonly digits: number;
  readonly bytes: number;
  readonly limit: number;
}

/** Nine digits take four bytes. The odd digits come last. */
function digitGroups(count: number): DigitGroup[] {
  return Array.from({ length: Math.ceil(count / 9) }, (_, index) => {
    const digits = Math.min(9, count - 9 * index);
    return { digits, bytes: Math.min(4, Math.ceil(digits / 2)), limit: 10 ** digits };
  });
}

/** The groups are big-endian. The first bit is set unless the number is negative, and then all bits are inverted. */
export function decimalReader(precision: number, scale: number): ValueReader {
  if (precision === 0 || scale > precision) throw undecodable(`a decimal has ${scale} of ${precision} digits as scale`);
  const wholeGroups = digitGroups(precision - scale).reverse();
  const groups = [...wholeGroups, ...digitGroups(scale)];
  const length = groups.reduce((sum, { bytes }) => sum + bytes, 0);
  return (fields) => {
    const { buffer } = fields;
    let at = fields.skip(length);
    const isNegative = buffer.readUInt8(at) < 0x80;
    let whole = "";
    let fraction = "";
    let index = 0;
    let isZero = true;
    for (const { digits, bytes, limit } of groups) {
      let bits = buffer.readIntBE(at, bytes);
      if (index === 0) bits ^= -1 << (8 * bytes - 1);
      const value = isNegative ? ~bits : bits;
      if (value < 0 || value >= limit) throw undecodable("a decimal has a group of digits that is out of range");
      if (index++ >= wholeGroups.length) fraction += String(value).padStart(digits, "0");
      else if (whole) whole += String(value).padStart(digits, "0");
      else if (value > 0) whole = String(value);
      isZero &&= value === 0;
      at += bytes;
    }
    return `${isNegative && !isZero ? "-" : ""}${whole || "0"}${fraction && `.${fraction}`}`;
  };
}

const BYTE_BITS = Array.from({ length: 256 }, (_, byte) => byte.toString(2).padStart(8, "0"));

export function bitReader(bits: number): ValueReader {
  if (bits === 0 || bits > 64) throw undecodable(`a bit string has ${bits} bits`);
  const length = Math.ceil(bits / 8);
  return (fields) => {
    let text = "";
    for (let at = fields.skip(length); at < fields.at; at++) text += BYTE_BITS[fields.buffer.readUInt8(at)];
    return text.slice(-bits);
  };
}
