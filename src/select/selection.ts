import type { Operation } from "../model/change.js";
import { qualifiedName, type TableName } from "../model/table.js";
import { hasWildcard, literalOf, matchesTable, type TablePattern } from "./table-pattern.js";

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

export interface LocatedPattern {
  readonly pattern: TablePattern;
  readonly at: string;
}

export interface TableEntry extends TableRules, LocatedPattern, Pick<TableName, "role"> {}

/** Which changes a subscription takes, and which of their columns. Plain data, since `tail` reads it back. */
export interface Selection extends TableRules {
  readonly tables: readonly TableEntry[];
  readonly exclude: readonly LocatedPattern[];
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

interface EntryIndex {
  readonly patterns: TableEntry[];
  readonly byName: Map<string, TableEntry[]>;
}

/** A subscription may list thousands of tables, so their names are looked up and not searched for. */
const indexes = new WeakMap<Selection, EntryIndex>();

function indexOf(selection: Selection): EntryIndex {
  const known = indexes.get(selection);
  if (known) return known;
  const index: EntryIndex = { patterns: [], byName: new Map() };
  for (const entry of selection.tables) {
    const name = qualifiedName(literalOf(entry.pattern));
    if (hasWildcard(entry.pattern)) index.patterns.push(entry);
    else index.byName.set(name, [...(index.byName.get(name) ?? []), entry]);
  }
  indexes.set(selection, index);
  return index;
}

/** The entries of `tables` that match a table, patterns before names, whether or not it is excluded. */
export function entriesFor(selection: Selection, table: TableName): TableEntry[] {
  const { patterns, byName } = indexOf(selection);
  return [
    ...patterns.filter(({ pattern }) => matchesTable(pattern, table)),
    ...(byName.get(qualifiedName(table)) ?? []),
  ].filter(({ role }) => role === table.role);
}

/** The entries that name real tables. */
export const tableEntriesOf = ({ tables }: Selection): TableEntry[] => tables.filter(({ role }) => !role);

export const takesProcedures = ({ tables }: Selection): boolean => tables.some(({ role }) => role === "procedure");

export const isExcluded = ({ exclude }: Selection, table: TableName): boolean =>
  exclude.some(({ pattern }) => matchesTable(pattern, table));

/** The rules for one table, or undefined if the subscription does not take it. */
export function rulesFor(selection: Selection, table: TableName): TableRules | undefined {
  const entries = entriesFor(selection, table);
  return entries.length > 0 && !isExcluded(selection, table) ? entries.reduce(refined, selection) : undefined;
}
