import type { Subscription } from "../config/subscriptions.js";
import type { Bookmark, CapturedTable, Findings, Reader, SourceTable } from "../contracts/reader.js";
import type { Operation } from "../model/change.js";
import { RepcastError } from "../model/errors.js";
import { qualifiedName } from "../model/table.js";
import { type Binding, bind } from "../render/composer.js";
import { entriesFor } from "../select/selection.js";
import { matchesTable } from "../select/table-pattern.js";
import { selectTables } from "./selected-tables.js";

export interface BoundTable extends Binding {
  readonly table: SourceTable;
}

/** A source's subscriptions, held against its catalog. */
export interface Plan extends Findings {
  readonly captured: readonly CapturedTable[];
  readonly tablesOf: ReadonlyMap<Subscription, readonly BoundTable[]>;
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
  const tables = selectTables(selection, catalog, findings);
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
    const { operations } = recipe.selection;
    for (const { table } of bound) wanted.set(table, new Set([...(wanted.get(table) ?? []), ...operations]));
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
