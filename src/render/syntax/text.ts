import { RepcastError } from "../../model/errors.js";
import { asValue } from "../template/terms.js";
import { ALL_PLAIN } from "./plain.js";
import { escaped, type Syntax, sameState } from "./syntax.js";

export const plainSyntax: Syntax = {
  start: "text",
  separator: "\n",
  scan: (state) => state,
  afterValue: (state) => state,
  join: sameState,
  escape: (term) => escaped(asValue(term), { write: (text) => text, plain: ALL_PLAIN }),
};

/** A value may fill its place in an address, but never reach beyond it with a separator or a wildcard. */
function addressPart(text: string): string {
  if (/^[^.*#>/\\:,\p{Cc}]+$/u.test(text)) return text;
  const fault = text ? "holds a control character or one of . * # > / \\ : ," : "is NULL, empty or missing";
  const remedy = text
    ? "Build the address from another column."
    : "A delete has no new row: use row.COLUMN, or default.";
  throw new RepcastError("event", `a value in the address ${fault}`, remedy);
}

export function addressSyntax(forbiddenInNames: string | undefined): Syntax {
  const forbidden = new RegExp(forbiddenInNames ?? "[^\\s\\S]", "gu");
  return {
    ...plainSyntax,
    escape(term) {
      const value = asValue(term);
      if (value.isName) return escaped(value, { write: (name) => name.replace(forbidden, "_") });
      // A value that an operation lacks is the fault of such an event, if one ever comes, and not of the template.
      const written = typeof value.constant === "string" ? value : { ...value, constant: undefined };
      return escaped(written, { write: addressPart });
    },
  };
}
