import { type Dialect, sqlLiteral } from "../model/sql-literals.js";
import { perShape } from "../model/table.js";
import type { Statement, Step } from "../model/work.js";
import type { Recipe } from "./recipe.js";
import { TableRenderer } from "./table-renderer.js";
import type { WorkText } from "./work-composer.js";

function statementText({ texts, parameters }: Statement, dialect: Dialect): string {
  const literals = parameters.map(({ type, text }) => sqlLiteral(dialect, type, text));
  return `${texts
    .map((text, index) => text + (literals[index] ?? ""))
    .join("")
    .trim()};`;
}

/** Shows work as statements with the same effect. A connector binds the values, and may apply only the net changes. */
export function workText(recipe: Recipe): WorkText {
  const { format, defaultSchema, dialect = "standard" } = recipe;
  const native = {
    ...recipe,
    address: {},
    format: { ...format, layers: format.layers.filter(({ isNative }) => isNative) },
  };
  const renderersOf = perShape(() => new Map<string, TableRenderer>());

  function rendererFor({ change: { table }, address }: Step): TableRenderer {
    const [renderers, key] = [renderersOf(table), JSON.stringify(address)];
    const target = { ...table, schema: address.schema || defaultSchema, name: address.table ?? table.name };
    const renderer = renderers.get(key) ?? new TableRenderer(native, target);
    renderers.set(key, renderer);
    return renderer;
  }

  return (steps, transaction, { isFirstPart, isLastPart }) => {
    const lines = steps.flatMap(
      (step) =>
        step.statements?.map((statement) => statementText(statement, dialect)) ??
        rendererFor(step).fragment(step.change, transaction, transaction.id) ??
        [],
    );
    return [...(isFirstPart ? ["BEGIN;"] : []), ...lines, ...(isLastPart ? ["COMMIT;"] : [])].join("\n");
  };
}
