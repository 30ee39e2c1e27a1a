import { RepcastError } from "../../model/errors.js";
import { jsonOf } from "../json-values.js";
import { escaped, type Syntax, sameState } from "./syntax.js";

const VALUE = "JSON";
const STRING = "a string";
const ESCAPE = "an escape sequence";

export const jsonSyntax: Syntax = {
  start: VALUE,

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

  escape(term, state) {
    if (state === ESCAPE)
      throw new RepcastError("configuration", "a value follows a backslash", "Double the backslash.");
    if (state === VALUE) return escaped(jsonOf(term), (json) => json);
    return escaped(term.kind === "value" ? term : jsonOf(term), (text) => JSON.stringify(text).slice(1, -1));
  },
};
