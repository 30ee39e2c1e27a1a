import type { Subscription } from "../config/subscriptions.js";
import type { Bookmark, CapturedTable, Findings, Reader, SourceTable } from "../contracts/reader.js";
import { suggest } from "../contracts/spelling.js";
import type { Operation } from "../model/change.js";
import { RepcastError } from "../model/errors.js";
import { qualifiedName } from "../model/table.js";
import { type Binding, bind } from "../render/composer.js";
import { findColumn } from "../select/column-name.js";
import { type ColumnRules, entriesFor, type Located, type Selection, type TableEntry } from "../select/selection.js";
import { hasWildcard, matchesTable, patternFor } from "../select/table-pattern.js";

export interface BoundTable extends Binding {
  readonly table: SourceTable;
}

/** A source's subscriptions, held against its catalog. */
export interface Plan extends Findings {
  readonly captured: readonly CapturedTable[];
  readonly tablesOf: ReadonlyMap<Subscription, readonly BoundTable[]>;
}

const takes = ({ pattern }: TableEntry, table: SourceTable): boolean =>
  matchesTable(pattern, table) && (table.matchesWildcards || !hasWildcard(pattern));

function checkEntries(selection: Selection, catalog: readonly SourceTable[], { errors, warnings }: Findings): void {
  for (const { pattern, at } of selection.tables.filter((entry) => !catalog.some((table) => takes(entry, table)))) {
    if (hasWildcard(pattern)) {
      warnings.push(`${at}: no table matches ${pattern.text}`);
      continue;
    }
    const [schema = "", name = ""] = [pattern.schema[0], pattern.name[0]];
    const namesake = catalog.find((table) => table.name.toLowerCase() === name.toLowerCase());
    const wanted = patternFor({ schema, name });
    const remedy = namesake ? `Did you mean ${patternFor(namesake)}?` : suggest(wanted, catalog.map(patternFor));
    errors.push(new RepcastError("configuration", `there is no table ${wanted}`, remedy).at(at));
  }
}

/** A rule may name a column that only some of its tables have. One that none has is misspelt, and hides nothing. */
function checkColumnRules(rules: ColumnRules, tables: readonly SourceTable[], { errors }: Findings): void {
  const named: Located[] = [...(rules.include ?? []), ...rules.exclude, ...rules.mask, ...rules.hash, ...rules.rename];
  const [first] = tables;
  if (!first) return;
  for (const { text, at } of named.filter((name) => tables.every((table) => findColumn(table, name.text) < 0))) {
    const columns = [...new Set(tables.flatMap((table) => table.columns.map(({ name }) => name)))];
    const problem =
      tables.length === 1 ? `${qualifiedName(first)} has no column ${text}` : `no table has a column ${text}`;
    errors.push(new RepcastError("configuration", problem, suggest(text, columns)).at(at));
  }
}

function bindTable({ recipe }: Subscription, table: SourceTable, findings: Findings): BoundTable[] {
  const { selection } = recipe;
  const name = qualifiedName(table);
  const modifies = selection.operations.some((op) => op === "update" || op === "delete");
  const obstacle = table.obstacle ?? (modifies ? table.obstacleToUpdates : undefined);
  if (obstacle) findings.errors.push(obstacle.at(entriesFor(selection, table).at(-1)?.at ?? name));
  try {
    const binding = obstacle ? undefined : bind(recipe, table);
    if (!binding) return [];
    for (const { column, setting, at } of binding.selector.oldValueNeeds) {
      if (table.loggedOldColumns.includes(column)) continue;
      const problem = `${at}: ${setting} needs the old value of ${column}, which ${name} does not log`;
      findings.errors.push(new RepcastError("setup", problem, table.oldValuesRemedy));
    }
    if (table.key.length > 0 && binding.selector.table.key.length === 0) {
      findings.warnings.push(`a key column of ${name} is hidden, so its messages have no key; hash would keep one`);
    }
    return [{ ...binding, table }];
  } catch (error) {
    if (!(error instanceof RepcastError)) throw error;
    findings.errors.push(error);
    return [];
  }
}

function planSubscription(
  subscription: Subscription,
  catalog: readonly SourceTable[],
  findings: Findings,
): BoundTable[] {
  const { selection, format } = subscription.recipe;
  const tables = catalog.filter((table) => entriesFor(selection, table).some((entry) => takes(entry, table)));
  checkEntries(selection, catalog, findings);
  checkColumnRules(selection.columns, tables, findings);
  for (const entry of selection.tables) {
    checkColumnRules(
      entry.columns,
      tables.filter((table) => takes(entry, table)),
      findings,
    );
  }
  for (const { folder, table: pattern } of format.layers) {
    const isUnused = pattern && !catalog.some((table) => matchesTable(pattern, table));
    if (isUnused) findings.warnings.push(`${folder} is named after no table, so its templates are not used`);
  }
  return tables.flatMap((table) => bindTable(subscription, table, findings));
}

export function planCapture(subscriptions: readonly Subscription[], catalog: readonly SourceTable[]): Plan {
  const findings: Findings = { errors: [], warnings: [] };
  const tablesOf = new Map(subscriptions.map((one) => [one, planSubscription(one, catalog, findings)]));
  const wanted = new Map<SourceTable, Set<Operation>>();
  for (const [{ recipe }, bound] of tablesOf) {
    for (const { table } of bound)
      wanted.set(table, new Set([...(wanted.get(table) ?? []), ...recipe.selection.operations]));
  }
  return { ...findings, tablesOf, captured: [...wanted].map(([table, operations]) => ({ table, operations })) };
}

/** Finds all that stands in the way of these subscriptions at their source, and changes nothing. */
export async function survey(
  reader: Reader,
  subscriptions: readonly Subscription[],
  bookmark: Bookmark,
): Promise<Plan> {
  const plan = planCapture(subscriptions, await reader.tables());
  const { errors, warnings } = await reader.inspect(plan.captured, bookmark);
  return { ...plan, errors: [...plan.errors, ...errors], warnings: [...new Set([...plan.warnings, ...warnings])] };
}
