import type { Address } from "../model/message.js";
import type { Located } from "../select/selection.js";
import { inline, type Recipe } from "./recipe.js";
import type { Render, Syntax } from "./syntax/syntax.js";
import { addressSyntax, plainSyntax } from "./syntax/text.js";
import { compileTemplate } from "./template/compile.js";
import { asValue } from "./template/helpers.js";
import type { Input, RecordTerm, ValueTerm } from "./template/terms.js";

/** An address that no message can change is `fixed`, and one object then serves them all. */
export interface AddressRenderer {
  readonly fixed?: Address;
  render(input: Input): Address;
}

/** Compiles a property's template, and tells which values it writes. */
function compileProperty(template: Located, root: RecordTerm): { render: Render; values: ValueTerm[] } {
  const values: ValueTerm[] = [];
  const watching: Syntax = {
    ...plainSyntax,
    escape(term, state, before) {
      values.push(asValue(term));
      return plainSyntax.escape(term, state, before);
    },
  };
  return { render: compileTemplate(inline(template), { syntax: watching, root }), values };
}

export function addressRenderer(recipe: Recipe, root: RecordTerm): AddressRenderer {
  const syntax = addressSyntax(recipe.forbiddenInNames);
  const parts = Object.entries(recipe.address).map(([name, template]) => ({
    name,
    render: compileTemplate(inline(template), { syntax, root }),
  }));
  if (parts.every(({ render }) => render.constant !== undefined)) {
    const fixed = Object.fromEntries(parts.map(({ name, render }) => [name, render.constant ?? ""]));
    return { fixed, render: () => fixed };
  }
  return { render: (input) => Object.fromEntries(parts.map(({ name, render }) => [name, render(input)])) };
}

/** Adds the user's properties. One that is empty because no value was there is left out: to a selector, NULL. */
export function propertyRenderer(
  recipe: Recipe,
  root: RecordTerm,
): (input: Input, into: Record<string, string>) => void {
  const properties = Object.entries(recipe.properties).map(([name, template]) => ({
    name,
    ...compileProperty(template, root),
  }));
  return (input, into) => {
    for (const { name, render, values } of properties) {
      const text = render(input);
      const isMissing = !text && values.length > 0 && values.every(({ read }) => typeof read(input) !== "string");
      if (!isMissing) into[name] = text;
    }
  };
}
