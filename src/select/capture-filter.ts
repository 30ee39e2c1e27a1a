import type { Change, ChangeKind, Operation } from "../model/change.js";
import { perShape, type TableName, type TableShape } from "../model/table.js";
import { findColumn } from "./column-name.js";
import { type Projection, projectionOf, type Treatment, treatmentsOf } from "./column-rules.js";
import { forOperation, parseWhen, parseWhere } from "./conditions.js";
import { referencesOf } from "./expression/syntax.js";
import { rulesFor, type Selection, type TableRules } from "./selection.js";

interface Wanted extends Projection {
  readonly operations: ReadonlySet<ChangeKind>;
  readonly treatments: readonly Treatment[];
}

export interface CaptureFilter {
  /** Reduces a change to what at least one subscription reads, or to undefined. Nothing else is stored. */
  reduce(change: Change): Change | undefined;
  reads(table: TableShape, column: number): boolean;
}

export interface FilterContext {
  /** The shape, with `formerly` on the columns that need it. */
  traceRenames(table: TableShape): TableShape;
  onUnwanted(table: TableShape): void;
}

export function columnsInConditions({ where, when }: TableRules): string[] {
  const expressions = [where && parseWhere(where), when && forOperation(parseWhen(when), "update")];
  return expressions.flatMap((expression) => (expression ? referencesOf(expression) : [])).map(({ name }) => name);
}

export function operationsOn(selections: readonly Selection[], table: TableName): Set<Operation> {
  return new Set(selections.flatMap((selection) => (rulesFor(selection, table) ? selection.operations : [])));
}

function wantedOf(selections: readonly Selection[], table: TableShape): Wanted | undefined {
  const operations = operationsOn(selections, table);
  const stored: Treatment[] = table.columns.map(() => "exclude");
  for (const selection of selections) {
    const rules = rulesFor(selection, table);
    if (!rules) continue;
    treatmentsOf(table, rules.columns).forEach((treatment, index) => {
      if (treatment !== "exclude" && stored[index] !== "show") stored[index] = treatment === "mask" ? "mask" : "show";
    });
    for (const index of columnsInConditions(rules).map((name) => findColumn(table, name))) {
      if (index >= 0) stored[index] = "show";
    }
    // A column that `key` names must still be found on delivery, even if its value is hidden.
    for (const index of (rules.key ?? []).map(({ text }) => findColumn(table, text))) {
      if (stored[index] === "exclude") stored[index] = "mask";
    }
  }
  const isWanted = table.role ? selections.some((selection) => rulesFor(selection, table)) : operations.size > 0;
  return isWanted ? { operations, treatments: stored, ...projectionOf(table, stored) } : undefined;
}

/** A message of a bus is stored as it came, and read only on delivery. */
export const KEEP_ALL: CaptureFilter = { reduce: (change) => change, reads: () => true };

export function captureFilter(selections: readonly Selection[], context: FilterContext): CaptureFilter {
  const wantedFor = perShape((table) => {
    const wanted = wantedOf(selections, table.role ? table : context.traceRenames(table));
    if (!wanted) context.onUnwanted(table);
    return wanted;
  });
  return {
    reduce(change) {
      const wanted = wantedFor(change.table);
      if (!wanted || !(change.op === "snapshot" || change.table.role || wanted.operations.has(change.op)))
        return undefined;
      if (wanted.table === change.table) return change;
      return { ...change, table: wanted.table, old: wanted.project(change.old), new: wanted.project(change.new) };
    },
    reads: (table, column) => (wantedFor(table)?.treatments[column] ?? "exclude") !== "exclude",
  };
}
