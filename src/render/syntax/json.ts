import { messageOf, RepcastError } from "../../model/errors.js";
import { isPlainJson, jsonOf, PLAIN_IN_JSON } from "../json-values.js";
import type { Term } from "../template/terms.js";
import { escaped, type Piece, type Syntax, sameState } from "./syntax.js";

const VALUE = "JSON";
const STRING = "a string";
const ESCAPE = "an escape sequence";

const inString = (text: string): string => (isPlainJson(text) ? text : JSON.stringify(text).slice(1, -1));

/** A shortcut never covers a line break. */
function bare(term: Term, write: (json: string) => string): Piece {
  const json = jsonOf(term);
  const piece = escaped(json, { write });
  return typeof piece === "string" ? piece : { render: piece.render, shortcut: json.shortcut };
}

function jsonFault(document: string): string | undefined {
  try {
    JSON.parse(document);
    return undefined;
  } catch (error) {
    return messageOf(error).replace(/\s+/g, " ");
  }
}

export const jsonSyntax: Syntax = {
  start: VALUE,
  separator: ",",
  faultIn: jsonFault,

  scan(from, literal) {
    let state = from;
    for (const character of literal) {
      if (state === ESCAPE) state = STRING;
      else if (character === '"') state = state === STRING ? VALUE : STRING;
      else if (character === "\\" && state === STRING) state = ESCAPE;
    }
    return state;
  },

  join: sameState,
  afterValue: (state) => state,

  escape(term, state) {
    if (state === ESCAPE)
      throw new RepcastError("configuration", "a value follows a backslash", "Double the backslash.");
    if (state === VALUE) return bare(term, (json) => json);
    return escaped(term.kind === "value" ? term : jsonOf(term), { write: inString, plain: PLAIN_IN_JSON });
  },
};

/** One document to a line. A JSON column may hold line breaks, but only between its tokens, where a space will do. */
export const jsonLinesSyntax: Syntax = {
  ...jsonSyntax,
  separator: "\n",
  faultIn: (document) => document.split("\n").filter(Boolean).map(jsonFault).find(Boolean),
  escape: (term, state, before) =>
    state === VALUE ? bare(term, (json) => json.replace(/[\r\n]/g, " ")) : jsonSyntax.escape(term, state, before),
};
