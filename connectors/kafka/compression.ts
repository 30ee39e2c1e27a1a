import { gunzipSync } from "node:zlib";
import { decompress as unzstd } from "fzstd";
import lz4 from "lz4js";
import snappy from "snappyjs";
import { messageOf, RepcastError } from "../../src/model/errors.js";

/** A broker takes no larger request by default. */
const LARGEST_BATCH_BYTES = 100 * 2 ** 20;
/** The Java client's framing of Snappy begins with this and two versions. Each block then follows its length. */
const XERIAL = { magic: Buffer.from("82534e4150505900", "hex"), headerBytes: 16 };

function unsnappy(bytes: Buffer): Uint8Array {
  if (!bytes.subarray(0, XERIAL.magic.length).equals(XERIAL.magic))
    return snappy.uncompress(bytes, LARGEST_BATCH_BYTES);
  const blocks: Uint8Array[] = [];
  for (let at = XERIAL.headerBytes; at < bytes.length; at += 4 + bytes.readUInt32BE(at))
    blocks.push(snappy.uncompress(bytes.subarray(at + 4, at + 4 + bytes.readUInt32BE(at)), LARGEST_BATCH_BYTES));
  return Buffer.concat(blocks);
}

/** By the number that a batch's attributes give. */
const CODECS: readonly ((bytes: Buffer) => Uint8Array)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: LARGEST_BATCH_BYTES }),
  unsnappy,
  (bytes) => lz4.decompress(bytes),
  (bytes) => unzstd(bytes),
];

export function uncompressed(codec: number, bytes: Buffer): Buffer {
  try {
    const plain = CODECS[codec]?.(bytes);
    if (!plain) throw new Error(`its codec is number ${codec}`);
    return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
  } catch (error) {
    throw new RepcastError(
      "setup",
      `a record batch cannot be decompressed: ${messageOf(error)}`,
      "Find the producer that wrote it.",
    );
  }
}
