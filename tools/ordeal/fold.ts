import { createReadStream } from "node:fs";
import { createInterface } from "node:readline";
import type { ScratchDatabase } from "../scratch/database.js";

const PAGE_ROWS = 100_000;

interface Row {
  readonly id: string;
  readonly version: number;
  readonly note: string;
}

export interface Comparison {
  /** How many messages there are of each operation. */
  readonly counts: Readonly<Record<string, number>>;
  readonly differences: readonly string[];
}

const contentOf = ({ version, note }: Row): string => `${version} ${note}`;

/** Applies the `json` messages in `files` in order, as a consumer would, and holds the result against `t`. */
export async function foldAgainst(database: ScratchDatabase, ...files: string[]): Promise<Comparison> {
  const rows = new Map<string, string>();
  const counts: Record<string, number> = {};
  for (const file of files) {
    for await (const line of createInterface(createReadStream(file))) {
      const change: { op: string; old: Row | null; new: Row | null } = JSON.parse(JSON.parse(line).body);
      counts[change.op] = (counts[change.op] ?? 0) + 1;
      if (change.old) rows.delete(change.old.id);
      if (change.new) rows.set(change.new.id, contentOf(change.new));
    }
  }
  const differences: string[] = [];
  for (let after: string | undefined = "-1"; after !== undefined; ) {
    const page: Row[] = await database.query(`SELECT * FROM t WHERE id > ${after} ORDER BY id LIMIT ${PAGE_ROWS}`);
    for (const row of page) {
      const folded = rows.get(row.id);
      if (folded !== contentOf(row)) differences.push(`${row.id} is "${contentOf(row)}", but folds to "${folded}"`);
      rows.delete(row.id);
    }
    after = page.at(-1)?.id;
  }
  return { counts, differences: [...differences, ...[...rows.keys()].map((id) => `${id} is only in the messages`)] };
}
