import { roomForText } from "../../src/model/utf8.js";

const SEED = 0x9747b28c;
const MIX = 0x5bd1e995;

/** Saves a buffer for each key. */
const scratch = Buffer.allocUnsafeSlow(1024);

function murmur2(bytes: Buffer, length: number): number {
  const tail = length & ~3;
  let hash = SEED ^ length;
  for (let at = 0; at < tail; at += 4) {
    const word = Math.imul(bytes.readInt32LE(at), MIX);
    hash = Math.imul(hash, MIX) ^ Math.imul(word ^ (word >>> 24), MIX);
  }
  if (length > tail) hash = Math.imul(hash ^ bytes.readUIntLE(tail, length - tail), MIX);
  hash = Math.imul(hash ^ (hash >>> 13), MIX);
  return hash ^ (hash >>> 15);
}

/** The partition that Kafka's Java client gives to this key. */
export function partitionFor(key: string, partitionCount: number): number {
  if (partitionCount === 1) return 0;
  const room = roomForText(key);
  const bytes = room <= scratch.length ? scratch : Buffer.allocUnsafe(room);
  return (murmur2(bytes, bytes.write(key)) & 0x7fffffff) % partitionCount;
}
