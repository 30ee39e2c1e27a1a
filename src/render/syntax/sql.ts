import { RepcastError } from "../../model/errors.js";
import { type Dialect, sqlLiteral, sqlName } from "../../model/sql-literals.js";
import { asValue, type ValueTerm } from "../template/terms.js";
import { escaped, type Piece, type Syntax, sameState } from "./syntax.js";

export const STATEMENT = "a statement";
const LINE_COMMENT = "a comment";

/** What opens quotes or a comment, as one pattern for each dialect. */
const OPENERS: Readonly<Record<Dialect, RegExp>> = {
  standard: /(?<![\w$])(?:[eE]'|\$(?:[A-Za-z_]\w*)?\$)|['"]|--|\/\*/,
  mysql: /['"`#]|--(?=\s|$)|\/\*/,
};

/** Matches up to the end of what `opener` began. A doubled quote closes it and opens it again. */
function closerOf(opener: string, dialect: Dialect): RegExp {
  if (opener === "/*") return /^.*?\*\//s;
  if (opener === LINE_COMMENT) return /^.*?\n/s;
  if (opener.startsWith("$")) return new RegExp(`^.*?${opener.replaceAll("$", "\\$")}`, "s");
  const quote = opener.at(-1);
  const hasEscapes = opener.length > 1 || (dialect === "mysql" && quote !== "`");
  return new RegExp(hasEscapes ? `^(?:[^\\\\${quote}]|\\\\.)*${quote}` : `^[^${quote}]*${quote}`, "s");
}

/** Cuts SQL into stretches, each with the state that it stands in. The last may be empty. */
export function stretchesOf(sql: string, start: string, dialect: Dialect): { state: string; text: string }[] {
  const stretches: { state: string; text: string }[] = [];
  for (let [state, rest] = [start, sql]; ; ) {
    const found = (state === STATEMENT ? OPENERS[dialect] : closerOf(state, dialect)).exec(rest);
    const end = found ? found.index + found[0].length : rest.length;
    stretches.push({ state, text: rest.slice(0, end) });
    if (!found) return stretches;
    state = state !== STATEMENT ? STATEMENT : ["--", "#"].includes(found[0]) ? LINE_COMMENT : found[0];
    rest = rest.slice(end);
  }
}

/** `write` gives what stands for a value. */
export function sqlSyntax(dialect: Dialect, write: (value: ValueTerm) => Piece): Syntax {
  return {
    start: STATEMENT,
    separator: "\n",
    scan: (state, literal) => stretchesOf(literal, state, dialect).at(-1)?.state ?? state,
    // A file's last line break is not kept, so a template may end in a comment.
    join: (a, b) => (a === LINE_COMMENT && b === STATEMENT ? a : sameState(a, b)),
    afterValue: (state) => state,
    escape(term, state, before) {
      const value = asValue(term);
      if (state !== STATEMENT) {
        const remedy = "Write it bare: Repcast quotes it. For a table or a column, write {{identifier table}}.";
        throw new RepcastError("configuration", "a value stands inside quotes or a comment", remedy);
      }
      if (value.isIdentifier) return sqlName(dialect, String(value.constant));
      // After a minus it could begin a comment, and after a letter or a quote another kind of literal.
      if (/[-\w$'&\0]$/.test(before)) {
        throw new RepcastError(
          "configuration",
          "a value directly follows a word, a quote, a minus or a value",
          "Put a space between them.",
        );
      }
      return write(value);
    },
  };
}

function withLiterals(dialect: Dialect): Syntax {
  return sqlSyntax(dialect, (value) =>
    escaped(value, { write: (text) => sqlLiteral(dialect, value.type, text), missing: "NULL" }),
  );
}

export const LITERAL_SQL: Readonly<Record<Dialect, Syntax>> = {
  standard: withLiterals("standard"),
  mysql: withLiterals("mysql"),
};
