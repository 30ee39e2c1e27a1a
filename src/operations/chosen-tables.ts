import type { Subscription } from "../config/subscriptions.js";
import { suggest } from "../contracts/spelling.js";
import { RepcastError, within } from "../model/errors.js";
import { matchesTable, parseTablePattern, patternFor } from "../select/table-pattern.js";
import type { BoundTable } from "../server/plan.js";

/** Those that the option `--table` names. */
export function chosenFrom(
  tables: readonly BoundTable[],
  texts: readonly string[],
  { name, source }: Subscription,
): BoundTable[] {
  const naming = source.kind.naming(source.settings);
  const chosen = texts.flatMap((text) => {
    const pattern = within("--table", () => parseTablePattern(text, naming));
    const matching = tables.filter(({ table }) => matchesTable(pattern, table));
    if (matching.length > 0) return matching;
    const names = tables.map(({ table }) => (text.includes(".") ? patternFor(table) : table.name));
    throw new RepcastError("configuration", `${name} has no table ${text}`, suggest(text, names));
  });
  return [...new Set(chosen)];
}
