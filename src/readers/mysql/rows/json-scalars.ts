import { type Fields, undecodable } from "./fields.js";
import { doubleText } from "./floats.js";
import { decimalReader } from "./numbers.js";
import { packedClockText, packedDateText, packedTimeOfDayText } from "./temporal.js";

/** The codes of the SQL types that a document can hold and the server prints in their own way. */
const OPAQUE = { timestamp: 7, date: 10, time: 11, datetime: 12, decimal: 246, string: 253 } as const;

export function jsonDoubleText(value: number): string {
  if (!Number.isFinite(value)) throw undecodable("a JSON number is not finite");
  const text = doubleText(value);
  return /[.e]/.test(text) ? text : `${text}.0`;
}

function temporalText(type: number, data: Fields): string {
  const signed = BigInt.asIntN(64, data.uint64());
  const size = signed < 0n ? -signed : signed;
  const packed = Number(size >> 24n);
  const fraction = String(size & 0xffffffn).padStart(6, "0");
  if (fraction.length > 6) throw undecodable("a time in a JSON document is out of range");
  if (type === OPAQUE.time) return `${signed < 0n ? "-" : ""}${packedClockText(packed, 838)}.${fraction}`;
  const date = packedDateText(packed);
  return type === OPAQUE.date ? date : `${date} ${packedTimeOfDayText(packed)}.${fraction}`;
}

/** A SQL value that JSON has no type for. */
export function opaqueText(type: number, data: Fields): string {
  switch (type) {
    case OPAQUE.decimal:
      return decimalReader(data.uint(1), data.uint(1))(data);
    case OPAQUE.timestamp:
    case OPAQUE.date:
    case OPAQUE.time:
    case OPAQUE.datetime:
      return `"${temporalText(type, data)}"`;
    case OPAQUE.string:
      return JSON.stringify(data.rest().toString());
    default:
      return `"base64:type${type}:${data
        .rest()
        .toString("base64")
        .replace(/.{76}(?=.)/g, "$&\\n")}"`;
  }
}
