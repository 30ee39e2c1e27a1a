import { Fields, undecodable } from "./fields.js";
import { jsonDoubleText, opaqueText } from "./json-scalars.js";

/** A scalar is its JSON text. An object's members are in the server's order. */
export type Json = string | Json[] | Map<string, Json>;

const TAG = {
  smallObject: 0,
  largeObject: 1,
  smallArray: 2,
  largeArray: 3,
  literal: 4,
  int16: 5,
  uint16: 6,
  int32: 7,
  uint32: 8,
  int64: 9,
  uint64: 10,
  double: 11,
  string: 12,
  opaque: 15,
} as const;
const LITERALS = ["null", "true", "false"];
/** Well above the server's own limit of 100. */
const MAX_DEPTH = 500;

const damaged = (): Error => undecodable("a JSON document is damaged");

class DocumentReader {
  private readonly fields: Fields;
  /** Offsets could lead to the same bytes again and again, so no more is read than the document has. */
  private unread: number;

  constructor(document: Buffer) {
    this.fields = new Fields(document);
    this.unread = document.length;
  }

  document(): Json {
    return this.value(this.fields.uint(1), 0);
  }

  private value(tag: number, depth: number): Json {
    const { fields } = this;
    const { buffer } = fields;
    if (tag <= TAG.largeArray) return this.container(tag, depth);
    switch (tag) {
      case TAG.literal: {
        const literal = LITERALS[fields.uint(1)];
        if (!literal) throw damaged();
        return literal;
      }
      case TAG.int16:
        return String(buffer.readInt16LE(fields.skip(2)));
      case TAG.uint16:
        return String(fields.uint(2));
      case TAG.int32:
        return String(buffer.readInt32LE(fields.skip(4)));
      case TAG.uint32:
        return String(fields.uint(4));
      case TAG.int64:
        return String(buffer.readBigInt64LE(fields.skip(8)));
      case TAG.uint64:
        return String(fields.uint64());
      case TAG.double:
        return jsonDoubleText(buffer.readDoubleLE(fields.skip(8)));
      case TAG.string:
        return JSON.stringify(this.text(this.length()));
      case TAG.opaque:
        return opaqueText(fields.uint(1), new Fields(fields.bytes(this.spend(this.length()))));
      default:
        throw damaged();
    }
  }

  /** A count and a size, an entry for each key, an entry for each value, and then what the entries point to. */
  private container(tag: number, depth: number): Json {
    const { fields } = this;
    const start = fields.at;
    const width = tag === TAG.largeObject || tag === TAG.largeArray ? 4 : 2;
    const isObject = tag <= TAG.largeObject;
    const [count, size] = [fields.uint(width), fields.uint(width)];
    const keyEntries = fields.at;
    const valueEntries = keyEntries + (isObject ? count * (width + 2) : 0);
    const [contents, end] = [valueEntries + count * (width + 1), start + size];
    if (depth > MAX_DEPTH || contents > end || end > fields.buffer.length) throw damaged();
    this.spend(contents - start);

    const result: Json = isObject ? new Map() : [];
    for (let index = 0; index < count; index++) {
      fields.at = valueEntries + index * (width + 1);
      const valueTag = fields.uint(1);
      const isInEntry = valueTag >= TAG.literal && valueTag <= (width === 4 ? TAG.uint32 : TAG.uint16);
      if (!isInEntry) this.seek(start + fields.uint(width), contents);
      const value = this.value(valueTag, depth + 1);
      if (fields.at > end) throw damaged();
      if (Array.isArray(result)) {
        result.push(value);
      } else {
        fields.at = keyEntries + index * (width + 2);
        const [offset, length] = [fields.uint(width), fields.uint(2)];
        this.seek(start + offset, contents);
        result.set(this.text(length), value);
        if (fields.at > end || result.size <= index) throw damaged();
      }
    }
    fields.at = end;
    return result;
  }

  private seek(at: number, earliest: number): void {
    if (at < earliest) throw damaged();
    this.fields.at = at;
  }

  /** Seven bits a byte, lowest first. */
  private length(): number {
    let length = 0;
    for (let weight = 1; weight < 2 ** 35; weight *= 128) {
      const byte = this.fields.uint(1);
      length += (byte & 0x7f) * weight;
      if (byte < 0x80) return length;
    }
    throw damaged();
  }

  private text(length: number): string {
    const { fields } = this;
    return fields.buffer.toString("utf8", fields.skip(this.spend(length)), fields.at);
  }

  private spend(bytes: number): number {
    this.unread -= bytes;
    if (this.unread < 0) throw damaged();
    return bytes;
  }
}

/** Reads MySQL's binary JSON. A NOT NULL column that was given no value is empty, and reads as `null`. */
export const parseJson = (document: Buffer): Json =>
  document.length === 0 ? "null" : new DocumentReader(document).document();

/** With the server's spacing. */
export function jsonText(json: Json, depth = 0): string {
  if (typeof json === "string") return json;
  if (depth > MAX_DEPTH) throw damaged();
  if (Array.isArray(json)) return `[${json.map((element) => jsonText(element, depth + 1)).join(", ")}]`;
  const members: string[] = [];
  for (const [key, value] of json) members.push(`${JSON.stringify(key)}: ${jsonText(value, depth + 1)}`);
  return `{${members.join(", ")}}`;
}
