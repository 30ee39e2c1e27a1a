import { hash } from "node:crypto";
import type { Row } from "../../model/change.js";
import { RepcastError } from "../../model/errors.js";
import type { Comparison } from "./findings.js";
import type { Pair } from "./pair.js";

const BUCKETS = 2 ** 20;
const MOST_HELD_ROWS = 200_000;
const LOOKS = 2;

interface Surplus {
  readonly row: Row;
  /** How many more the source has. */
  count: number;
}

/** Reads the source, lets the replica catch up, and reads that. The source's rows count 1, and the replica's -1. */
async function readBoth(
  pair: Pair,
  comparison: Comparison,
  take: (row: Row, digest: Buffer, sign: number) => void,
): Promise<void> {
  comparison.rows = 0;
  for (const side of ["source", "replica"] as const) {
    if (side === "replica") await comparison.catchUp();
    for await (const rows of pair.chunks(side)) {
      if (side === "source") comparison.rows += rows.length;
      for (const row of rows) take(row, hash("sha1", pair.identityOf(row), "buffer"), side === "source" ? 1 : -1);
    }
  }
}

const bucketOf = (digest: Buffer): number => digest.readUInt32BE(0) % BUCKETS;

async function surpluses(
  pair: Pair,
  comparison: Comparison,
  isWanted: (digest: Buffer) => boolean,
): Promise<Map<string, Surplus>> {
  const counts = new Map<string, Surplus>();
  await readBoth(pair, comparison, (row, digest, sign) => {
    if (!isWanted(digest)) return;
    const surplus = counts.get(digest.toString("latin1")) ?? { row, count: 0 };
    surplus.count += sign;
    if (counts.set(digest.toString("latin1"), surplus).size <= MOST_HELD_ROWS) return;
    throw new RepcastError(
      "setup",
      "it has no key, and differs in too many rows to list them",
      "Empty the copy, and run repcast snapshot.",
    );
  });
  return new Map([...counts].filter(([, { count }]) => count !== 0));
}

/**
 * Rows without a key cannot be looked up. So their digests are summed in buckets, and the rows of the buckets that
 * differ are counted in further readings. What is only lag does not stay the same through them.
 */
export async function compareWhole(pair: Pair, comparison: Comparison): Promise<void> {
  const sums = new BigInt64Array(BUCKETS);
  await readBoth(pair, comparison, (_, digest, sign) => {
    sums[bucketOf(digest)] = (sums[bucketOf(digest)] ?? 0n) + BigInt(sign) * digest.readBigInt64BE(4);
  });
  if (sums.every((sum) => sum === 0n)) return;
  let left = await surpluses(pair, comparison, (digest) => sums[bucketOf(digest)] !== 0n);
  for (let look = 0; look < LOOKS && left.size > 0; look++) {
    const earlier = left;
    const later = await surpluses(pair, comparison, (digest) => earlier.has(digest.toString("latin1")));
    left = new Map([...later].filter(([digest, { count }]) => earlier.get(digest)?.count === count));
    comparison.changing += later.size - left.size;
  }
  for (const { row, count } of left.values()) {
    const kind = count > 0 ? "missing" : "orphaned";
    for (let copy = 0; comparison.kinds.has(kind) && copy < Math.abs(count); copy++)
      await comparison.found({ kind, row }, false);
  }
}
