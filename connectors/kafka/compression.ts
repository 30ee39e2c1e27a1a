import { gunzipSync } from "node:zlib";
import { Decompress } from "fzstd";
import lz4 from "lz4js";
import snappy from "snappyjs";
import { messageOf, RepcastError } from "../../src/model/errors.js";

/** A broker takes no larger request by default. */
const LARGEST_BATCH_BYTES = 100 * 2 ** 20;
/** The Java client's framing of Snappy begins with this and two versions. Each block then follows its length. */
const XERIAL = { magic: Buffer.from("82534e4150505900", "hex"), headerBytes: 16 };

/** Gathers what `produce` gives, and stops it at the limit. */
function gathered(produce: (take: (block: Uint8Array) => void) => void): Buffer {
  const blocks: Uint8Array[] = [];
  let bytes = 0;
  produce((block) => {
    bytes += block.length;
    requireRoom(bytes);
    blocks.push(block);
  });
  return Buffer.concat(blocks);
}

function requireRoom(bytes: number): void {
  if (bytes > LARGEST_BATCH_BYTES) throw new Error("it is too large");
}

function unsnappy(bytes: Buffer): Uint8Array {
  if (!bytes.subarray(0, XERIAL.magic.length).equals(XERIAL.magic))
    return snappy.uncompress(bytes, LARGEST_BATCH_BYTES);
  return gathered((take) => {
    for (let at = XERIAL.headerBytes; at < bytes.length; at += 4 + bytes.readUInt32BE(at))
      take(snappy.uncompress(bytes.subarray(at + 4, at + 4 + bytes.readUInt32BE(at)), LARGEST_BATCH_BYTES));
  });
}

function unlz4(bytes: Buffer): Uint8Array {
  // The declarations leave out what it returns.
  requireRoom(Number(lz4.decompressBound(bytes)));
  return lz4.decompress(bytes);
}

/** By the number that a batch's attributes give. */
const CODECS: readonly ((bytes: Buffer) => Uint8Array)[] = [
  (bytes) => bytes,
  (bytes) => gunzipSync(bytes, { maxOutputLength: LARGEST_BATCH_BYTES }),
  unsnappy,
  unlz4,
  (bytes) => gathered((take) => new Decompress((block) => take(block.slice())).push(bytes, true)),
];

export function uncompressed(codec: number, bytes: Buffer): Buffer {
  try {
    const plain = CODECS[codec]?.(bytes);
    if (!plain) throw new Error(`its codec is number ${codec}`);
    return Buffer.from(plain.buffer, plain.byteOffset, plain.length);
  } catch (error) {
    throw new RepcastError(
      "setup",
      `a record batch cannot be decompressed within 100MB: ${messageOf(error)}`,
      "Find the producer that wrote it.",
    );
  }
}
