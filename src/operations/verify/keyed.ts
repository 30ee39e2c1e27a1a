import { Redo } from "../../contracts/replica.js";
import { type Row, roughRowBytes } from "../../model/change.js";
import type { Comparison, Difference } from "./findings.js";
import type { Pair, Side } from "./pair.js";

/** Rows that seem to differ are held until there are so many. */
const MOST_SUSPECTS = { rows: 10_000, bytes: 16 * 2 ** 20 };
const MOST_LOOKS = 4;
/** One look is too few: a row may have been changed and changed back around it. */
const CONVINCING_LOOKS = 2;
const MOST_REPAIRS = 3;

function differenceOf(pair: Pair, source: Row | undefined, replica: Row | undefined): Difference | undefined {
  if (!source) return replica && { kind: "orphaned", row: replica };
  if (!replica) return { kind: "missing", row: source };
  const columns = pair.differingColumns(source, replica);
  return columns.length > 0 ? { kind: "different", row: source, columns } : undefined;
}

/** A row differs if the source's stayed as it was while the replica caught up, and the replica's is another. */
async function recheck(pair: Pair, suspects: readonly Row[], comparison: Comparison): Promise<Difference[]> {
  const open = new Map(suspects.map((row) => [pair.identityOf(row), { row, looks: 0 }]));
  const rowsLeft = (): Row[] => [...open.values()].map(({ row }) => row);
  const differences: Difference[] = [];
  let before = await pair.counterparts("source", rowsLeft());
  for (let look = 0; look < MOST_LOOKS && open.size > 0; look++) {
    await comparison.catchUp();
    const replica = await pair.counterparts("replica", rowsLeft());
    const after = await pair.counterparts("source", rowsLeft());
    for (const [identity, suspect] of open) {
      const [was, copy, is] = [before, replica, after].map((rows) => rows.get(identity));
      const difference = differenceOf(pair, was, copy) && differenceOf(pair, is, copy);
      suspect.looks = differenceOf(pair, was, is) ? 0 : suspect.looks + 1;
      if (difference && suspect.looks < CONVINCING_LOOKS) continue;
      open.delete(identity);
      if (difference && comparison.kinds.has(difference.kind)) differences.push(difference);
    }
    before = after;
  }
  comparison.changing += open.size;
  return differences;
}

/** A repair may cross a newer change of its row, so it is checked too. Returns what still differs. */
async function repair(
  pair: Pair,
  differences: readonly Difference[],
  comparison: Comparison,
): Promise<readonly Difference[]> {
  let left = differences;
  for (let tries = 0; tries < MOST_REPAIRS && left.length > 0; tries++) {
    const rowsOf = (isOrphan: boolean): Row[] =>
      left.filter(({ kind }) => (kind === "orphaned") === isOrphan).map(({ row }) => row);
    await pair
      .repair(rowsOf(true), rowsOf(false))
      .catch((error: unknown) => error instanceof Redo || Promise.reject(error));
    left = await recheck(
      pair,
      left.map(({ row }) => row),
      comparison,
    );
  }
  return left;
}

async function settle(pair: Pair, suspects: readonly Row[], comparison: Comparison): Promise<void> {
  const differences = await recheck(pair, suspects, comparison);
  let left: readonly Difference[] = differences;
  try {
    if (comparison.repairs) left = await repair(pair, differences, comparison);
  } finally {
    const unrepaired = new Set(left.map(({ row }) => pair.identityOf(row)));
    for (const difference of differences)
      await comparison.found(difference, !unrepaired.has(pair.identityOf(difference.row)));
  }
}

async function search(pair: Pair, side: Side, comparison: Comparison): Promise<void> {
  let [suspects, bytes] = [[] as Row[], 0];
  for await (const rows of pair.chunks(side)) {
    if (side === "source") comparison.rows += rows.length;
    const others = await pair.counterparts(side === "source" ? "replica" : "source", rows);
    for (const row of rows) {
      const other = others.get(pair.identityOf(row));
      const kind = side === "source" ? differenceOf(pair, row, other)?.kind : other ? undefined : "orphaned";
      if (!kind || !comparison.kinds.has(kind)) continue;
      suspects.push(row);
      bytes += roughRowBytes(row);
    }
    if (suspects.length < MOST_SUSPECTS.rows && bytes < MOST_SUSPECTS.bytes) continue;
    await settle(pair, suspects, comparison);
    [suspects, bytes] = [[], 0];
  }
  if (suspects.length > 0) await settle(pair, suspects, comparison);
}

/**
 * Reads each side in its own order and looks its rows up in the other, so that their collations need not agree.
 * Orphans come first, since one may hold a unique value that a repair needs.
 */
export async function compareByKey(pair: Pair, comparison: Comparison): Promise<void> {
  if (comparison.kinds.has("orphaned")) await search(pair, "replica", comparison);
  await search(pair, "source", comparison);
}
