import type { Findings, SourceTable } from "../contracts/reader.js";
import { suggest } from "../contracts/spelling.js";
import { RepcastError } from "../model/errors.js";
import { qualifiedName } from "../model/table.js";
import { couldMean, findColumn } from "../select/column-name.js";
import {
  type ColumnRules,
  entriesFor,
  isExcluded,
  type LocatedPattern,
  type Selection,
  type TableEntry,
  tableEntriesOf,
  takesProcedures,
} from "../select/selection.js";
import { hasWildcard, literalOf, matchesTable, patternFor, type TablePattern } from "../select/table-pattern.js";

/** Each suggestion searches the whole catalog, and a URL of the wrong database misses every table. */
const MOST_MISSING_TABLES = 20;

const lower = (text: string): string => text.toLowerCase();

function matchesInAnyCase(pattern: TablePattern, { schema, name }: SourceTable): boolean {
  const folded = { ...pattern, schema: pattern.schema.map(lower), name: pattern.name.map(lower) };
  return matchesTable(folded, { schema: lower(schema), name: lower(name) });
}

function missingTable({ pattern, at }: LocatedPattern, catalog: readonly SourceTable[]): RepcastError {
  const { name } = literalOf(pattern);
  const wanted = hasWildcard(pattern) ? pattern.text : patternFor(literalOf(pattern));
  const namesake =
    catalog.find((table) => matchesInAnyCase(pattern, table)) ??
    catalog.find((table) => lower(table.name) === lower(name));
  const remedy = namesake ? `Did you mean ${patternFor(namesake)}?` : suggest(wanted, catalog.map(patternFor));
  return new RepcastError("configuration", `there is no table ${wanted}`, remedy).at(at);
}

/** A table that is excluded in the wrong letter case would be sent. One that is excluded in advance is no mistake. */
function checkExclusions(selection: Selection, catalog: readonly SourceTable[], findings: Findings): void {
  const { exclude } = selection;
  for (const entry of exclude.filter(({ pattern }) => !catalog.some((table) => matchesTable(pattern, table)))) {
    if (catalog.some((table) => matchesInAnyCase(entry.pattern, table)))
      findings.errors.push(missingTable(entry, catalog));
    else if (!takesProcedures(selection))
      findings.warnings.push(`${entry.at}: no table matches the exclusion ${entry.pattern.text}`);
  }
}

/** A rule may name a column that only some of its tables have. One that none has is misspelt, and hides nothing. */
function checkColumnRules(rules: ColumnRules, tables: readonly SourceTable[], { errors }: Findings): void {
  const [first] = tables;
  if (!first) return;
  const columns = [...new Set(tables.flatMap((table) => table.columns.map(({ name }) => name)))];
  const unknown = [
    ...[...rules.exclude, ...rules.mask, ...rules.hash].filter(
      ({ text }) => !columns.some((name) => couldMean(text, name)),
    ),
    ...[...(rules.include ?? []), ...rules.rename].filter(({ text }) =>
      tables.every((one) => findColumn(one, text) < 0),
    ),
  ];
  const subject = tables.length === 1 ? `${qualifiedName(first)} has no` : "no table has a";
  for (const { text, at } of unknown) {
    errors.push(new RepcastError("configuration", `${subject} column ${text}`, suggest(text, columns)).at(at));
  }
}

/** The tables of the catalog that a subscription takes. Names in it that lead nowhere are added to `findings`. */
export function selectTables(selection: Selection, catalog: readonly SourceTable[], findings: Findings): SourceTable[] {
  const matches = new Map<TableEntry, SourceTable[]>(tableEntriesOf(selection).map((entry) => [entry, []]));
  const taken = new Set<SourceTable>();
  for (const table of catalog) {
    const entries = entriesFor(selection, table).filter(
      ({ pattern }) => table.matchesWildcards || !hasWildcard(pattern),
    );
    for (const entry of entries) matches.get(entry)?.push(table);
    if (entries.length > 0 && !isExcluded(selection, table)) taken.add(table);
  }
  let missing = 0;
  for (const [entry, tables] of matches) {
    if (tables.length > 0) checkColumnRules(entry.columns, tables, findings);
    else if (hasWildcard(entry.pattern)) findings.warnings.push(`${entry.at}: no table matches ${entry.pattern.text}`);
    else if (missing++ < MOST_MISSING_TABLES) findings.errors.push(missingTable(entry, catalog));
  }
  checkExclusions(selection, catalog, findings);
  checkColumnRules(selection.columns, [...taken], findings);
  return [...taken];
}
