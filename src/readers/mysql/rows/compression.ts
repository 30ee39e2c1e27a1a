import { inflateRawSync, inflateSync } from "node:zlib";
import { MAX_CHANGE_BYTES, rowTooLarge } from "../../../model/change.js";
import { Fields, undecodable } from "./fields.js";

const ZLIB = 0x80;
const WITHOUT_WRAPPER = 0x08;

function tryInflate(data: Buffer, isRaw: boolean, maxOutputLength: number): Buffer | undefined {
  try {
    return (isRaw ? inflateRawSync : inflateSync)(data, { maxOutputLength });
  } catch {
    return undefined;
  }
}

/** MariaDB's form for both columns and events: a header byte, the original length, and zlib's data. */
export function inflated(compressed: Buffer): Buffer {
  const fields = new Fields(compressed);
  const header = fields.uint(1);
  const lengthBytes = header & 0x07;
  if ((header & 0xf0) !== ZLIB || lengthBytes < 1 || lengthBytes > 4) throw undecodable("a compression is unknown");
  const length = fields.bytes(lengthBytes).readUIntBE(0, lengthBytes);
  // An update holds a row twice, and each may be as long as a string can be.
  if (length > 4 * MAX_CHANGE_BYTES) throw rowTooLarge("a compressed row", length);
  const data = tryInflate(fields.rest(), (header & WITHOUT_WRAPPER) !== 0, length);
  if (data?.length !== length) throw undecodable("compressed data is damaged");
  return data;
}

/** A compressed column leaves a short value as it is, behind a zero byte. */
export function columnContent(stored: Buffer): Buffer {
  return stored.length === 0 || stored[0] === 0 ? stored.subarray(1) : inflated(stored);
}
