import { RepcastError } from "../model/errors.js";
import type { Located, Selection } from "../select/selection.js";
import { type FunctionStringClass, templateSet, templatesFor } from "./function-string-class.js";
import { syntaxFor } from "./syntax/content-type.js";
import type { Syntax } from "./syntax/syntax.js";
import { addressSyntax, plainSyntax } from "./syntax/text.js";
import { compileTemplate } from "./template/compile.js";
import type { TemplateSource } from "./template/parse.js";
import { changeVocabulary, type Origin, transactionAddressVocabulary, transactionVocabulary } from "./vocabulary.js";

/** Everything that decides a subscription's messages. It is stored, so that `tail` can show what was really sent. */
export interface Recipe extends Origin {
  readonly selection: Selection;
  readonly format: FunctionStringClass;
  readonly properties: Readonly<Record<string, Located>>;
  readonly address: Readonly<Record<string, Located>>;
  readonly splitsKeyChanges: boolean;
  readonly forbiddenInNames?: string;
}

export const inline = ({ text, at }: Located): TemplateSource => ({ text, origin: at, isInline: true });

export const bodySyntax = ({ format }: Recipe): Syntax => syntaxFor(format.contentType) ?? plainSyntax;

export function missingTemplate({ format }: Recipe, name: string, table = "the subscription"): RepcastError {
  return new RepcastError(
    "configuration",
    `${format.layers.find((layer) => !layer.table)?.folder} has no ${name}.hbs, which ${table} needs`,
    "Add it (an empty one sends nothing), inherit it with extends in class.yaml, or leave it out of operations.",
  );
}

/** Finds every mistake in the templates that does not depend on a table's columns. */
export function checkTemplates(recipe: Recipe): void {
  const { format, per } = recipe;
  const forChange = changeVocabulary(recipe, "update");
  const forTransaction = transactionVocabulary(recipe, "d");
  const classLayers = format.layers.filter((layer) => !layer.table);
  const overrides = format.layers.filter((layer) => layer.table);
  const sets = [
    templatesFor(format),
    ...overrides.map(({ table }) =>
      templateSet([...overrides.filter((o) => o.table?.text === table?.text), ...classLayers]),
    ),
  ];
  for (const { templates, partials } of sets) {
    for (const [name, source] of templates) {
      const root = name === "begin" || name === "commit" ? forTransaction : forChange;
      compileTemplate(source, { syntax: bodySyntax(recipe), root, partials, isCheck: true });
    }
  }
  const missing = recipe.selection.operations.find((op) => sets.every(({ templates }) => !templates.has(op)));
  if (missing) throw missingTemplate(recipe, missing);
  for (const property of Object.values(recipe.properties)) {
    const root = per === "change" ? forChange : forTransaction;
    compileTemplate(inline(property), { syntax: plainSyntax, root, isCheck: true });
  }
  for (const address of Object.values(recipe.address)) {
    const root = per === "change" ? forChange : transactionAddressVocabulary(recipe);
    compileTemplate(inline(address), { syntax: addressSyntax(recipe.forbiddenInNames), root, isCheck: true });
  }
}
