import type { Subscription } from "../config/subscriptions.js";
import type { TableShape } from "../model/table.js";
import { couldMean } from "../select/column-name.js";
import { treatmentOf } from "../select/column-rules.js";
import { rulesFor } from "../select/selection.js";

/** The columns that a table had when every one that a subscription hides was last accounted for. */
export type Baseline = readonly string[];

const namesOf = ({ columns }: TableShape): string[] => columns.map(({ name }) => name);

function hiddenAmong(columns: readonly string[], { recipe }: Subscription, table: TableShape): string[] {
  const rules = rulesFor(recipe.selection, table)?.columns;
  return rules ? columns.filter((name) => treatmentOf([name], rules) !== "show") : [];
}

/** The columns that stand where `name` stood, and before the one that has that name now. */
function inPlaceOf(name: string, known: Baseline, hidden: readonly string[], now: readonly string[]): string[] {
  const placesOf = (names: readonly string[]): number[] =>
    names.filter((one) => !hidden.includes(one) && now.includes(one)).map((one) => now.indexOf(one));
  const at = known.indexOf(name);
  const end = Math.min(now.indexOf(name), ...placesOf(known.slice(at)).slice(0, 1));
  return now.slice((placesOf(known.slice(0, at)).at(-1) ?? -1) + 1, end);
}

/** For each hidden column that may have been renamed, the new columns that it may have become. */
function suspectsOf(subscription: Subscription, table: TableShape, known: Baseline): [string, string[]][] {
  const now = namesOf(table);
  const hidden = hiddenAmong(known, subscription, table);
  const vouched = rulesFor(subscription.recipe.selection, table)?.columns.rename ?? [];
  const isDoubtful = (name: string): boolean =>
    !known.includes(name) &&
    hiddenAmong([name], subscription, table).length === 0 &&
    !vouched.some(({ text }) => couldMean(text, name));
  return hidden.flatMap((name): [string, string[]][] => {
    if (!now.includes(name)) return [[name, now.filter((one) => !known.includes(one))]];
    const usurpers = inPlaceOf(name, known, hidden, now).filter(isDoubtful);
    return usurpers.length > 0 ? [[name, usurpers]] : [];
  });
}

/** Undefined if nothing is hidden. */
export function baselineOf(
  subscription: Subscription,
  table: TableShape,
  earlier: Baseline = [],
): Baseline | undefined {
  if (suspectsOf(subscription, table, earlier).length > 0) return earlier;
  return hiddenAmong(namesOf(table), subscription, table).length > 0 ? namesOf(table) : undefined;
}

/** The log does not tell a renamed column from a new one, so a new one that may be a hidden one is marked. */
export function withFormerNames(table: TableShape, subscription: Subscription, known: Baseline = []): TableShape {
  const suspects = suspectsOf(subscription, table, known);
  if (suspects.length === 0) return table;
  const columns = table.columns.map((column) => {
    const former = suspects.flatMap(([name, heirs]) => (heirs.includes(column.name) ? name : []));
    return former.length > 0 ? { ...column, formerly: [...new Set([...(column.formerly ?? []), ...former])] } : column;
  });
  return { ...table, columns };
}
