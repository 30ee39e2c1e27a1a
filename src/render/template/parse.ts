import Handlebars from "handlebars";
import { suggest } from "../../contracts/spelling.js";
import { messageOf, RepcastError } from "../../model/errors.js";

export interface TemplateSource {
  readonly text: string;
  /** A file, or for a template inside the configuration its `file:line`. */
  readonly origin: string;
  readonly isInline?: boolean;
  /** Set where it was inherited from a class with another kind of content, whose escaping it needs. */
  readonly contentType?: string;
}

/** Replication Server's `?name!modifier?`, and what can only be a mistyped one. */
export const PLACEHOLDER =
  /\?(?:[\p{L}\p{N}_$#@]+!\w+\?|[^?!\s<>"][^?!\n<>"]*!(?:new|old|sys|param)(?:_raw)?\?|[\p{L}\p{N}_$#@]+!(?:new|old|sys|param)\b)/giu;

const SYSTEM_VARIABLES = new Map([
  ["rs_origin_commit_time", "commitTime"],
  ["rs_origin_qid", "position"],
  ["rs_origin_ds", "source"],
  ["rs_origin_db", "database"],
  ["rs_origin_xact_id", "xid"],
]);
const MODIFIERS = ["new", "old", "sys", "param"];

/** The path that a placeholder stands for. */
export function placeholderPath(placeholder: string): string[] {
  if (!placeholder.endsWith("?")) {
    throw new RepcastError("configuration", `${placeholder} is not closed`, `Write ${placeholder}?.`);
  }
  const [name = "", modifier = ""] = placeholder.slice(1, -1).split("!");
  // The _raw modifiers ask for a value without SQL quotes, which is the only form there is here.
  const image = modifier.toLowerCase().replace(/_raw$/, "");
  if (!MODIFIERS.includes(image)) {
    throw new RepcastError("configuration", `${placeholder} has an unknown modifier`, suggest(image, MODIFIERS));
  }
  if (image === "param") return ["new", name];
  if (image !== "sys") return [image, name];
  const variable = SYSTEM_VARIABLES.get(name.toLowerCase());
  if (variable) return [variable];
  throw new RepcastError(
    "configuration",
    `unknown system variable ${name}`,
    suggest(name, [...SYSTEM_VARIABLES.keys()]),
  );
}

export function placeOf({ origin, isInline }: TemplateSource, line: number): string {
  return isInline ? origin : `${origin}:${line}`;
}

function syntaxError(source: TemplateSource, error: unknown): RepcastError {
  const message = messageOf(error);
  const line = Number(/line (\d+)/.exec(message)?.[1] ?? /- (\d+):\d+$/.exec(message)?.[1] ?? 1);
  const explain = (problem: string, remedy: string): RepcastError =>
    new RepcastError("configuration", problem, remedy).at(placeOf(source, line));
  const [, opened, closed] = /^(.+) doesn't match (.+) - /.exec(message) ?? [];
  if (opened) return explain(`{{#${opened}}} is closed by {{/${closed}}}`, `Close it with {{/${opened}}}.`);
  if (message.endsWith("'CLOSE_UNESCAPED'")) {
    return explain("}}} ends a placeholder that {{ opened", "Put a space between }} and a literal }.");
  }
  if (message.endsWith("'EOF'")) return explain("the template ends inside a block", "Close it, as with {{/if}}.");
  const excerpt = message.split("\n")[1];
  return explain(
    excerpt ? `the template cannot be read near ${excerpt.trim()}` : `the template cannot be read: ${message}`,
    "Check that each {{ has its }} and each block its end; write an odd column name as new.[unit price].",
  );
}

const parsed = new WeakMap<TemplateSource, hbs.AST.Program>();

export function parseTemplate(source: TemplateSource): hbs.AST.Program {
  try {
    const program = parsed.get(source) ?? Handlebars.parse(source.text);
    parsed.set(source, program);
    return program;
  } catch (error) {
    throw syntaxError(source, error);
  }
}
