import type { Operation } from "../model/change.js";
import type { TableName } from "../model/table.js";
import { hasWildcard, matchesTable, type TablePattern } from "./table-pattern.js";

/** Text from a user's file, with its `file:line`. */
export interface Located {
  readonly text: string;
  readonly at: string;
}

export interface ColumnRules {
  readonly include?: readonly Located[];
  readonly exclude: readonly Located[];
  readonly mask: readonly Located[];
  readonly hash: readonly Located[];
  readonly hashKey?: string;
  readonly rename: readonly (Located & { readonly to: string })[];
}

export interface TableRules {
  readonly where?: Located;
  readonly when?: Located;
  readonly key?: readonly Located[];
  readonly columns: ColumnRules;
}

export interface TableEntry extends TableRules {
  readonly pattern: TablePattern;
  readonly at: string;
}

/** Which changes a subscription takes, and which of their columns. Plain data, since `tail` reads it back. */
export interface Selection extends TableRules {
  readonly tables: readonly TableEntry[];
  readonly exclude: readonly TablePattern[];
  readonly operations: readonly Operation[];
}

/** The closer setting replaces the wider one, except that what either hides stays hidden. */
function refined(wider: TableRules, closer: TableRules): TableRules {
  return {
    where: closer.where ?? wider.where,
    when: closer.when ?? wider.when,
    key: closer.key ?? wider.key,
    columns: {
      include: closer.columns.include ?? wider.columns.include,
      exclude: [...wider.columns.exclude, ...closer.columns.exclude],
      mask: [...wider.columns.mask, ...closer.columns.mask],
      hash: [...wider.columns.hash, ...closer.columns.hash],
      hashKey: closer.columns.hashKey ?? wider.columns.hashKey,
      rename: [...wider.columns.rename, ...closer.columns.rename],
    },
  };
}

/** The entries of `tables` that take a table, patterns before names. */
export function entriesFor(selection: Selection, table: TableName): TableEntry[] {
  if (selection.exclude.some((pattern) => matchesTable(pattern, table))) return [];
  return selection.tables
    .filter(({ pattern }) => matchesTable(pattern, table))
    .sort((a, b) => Number(hasWildcard(b.pattern)) - Number(hasWildcard(a.pattern)));
}

/** The rules for one table, or undefined if the subscription does not take it. */
export function rulesFor(selection: Selection, table: TableName): TableRules | undefined {
  const entries = entriesFor(selection, table);
  return entries.length > 0 ? entries.reduce(refined, selection) : undefined;
}
