import { messageOf, RepcastError } from "../../model/errors.js";
import { isPlainJson, jsonOf } from "../json-values.js";
import { escaped, type Syntax, sameState } from "./syntax.js";

const VALUE = "JSON";
const STRING = "a string";
const ESCAPE = "an escape sequence";

const inString = (text: string): string => (isPlainJson(text) ? text : JSON.stringify(text).slice(1, -1));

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
    if (state === VALUE) return escaped(jsonOf(term), (json) => json);
    return escaped(term.kind === "value" ? term : jsonOf(term), inString);
  },
};

/** One document to a line. A JSON column may hold line breaks, but only between its tokens, where a space will do. */
export const jsonLinesSyntax: Syntax = {
  ...jsonSyntax,
  separator: "\n",
  faultIn: (document) => document.split("\n").filter(Boolean).map(jsonFault).find(Boolean),
  escape: (term, state, before) =>
    state === VALUE
      ? escaped(jsonOf(term), (json) => json.replace(/[\r\n]/g, " "))
      : jsonSyntax.escape(term, state, before),
};
