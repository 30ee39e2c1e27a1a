import type { Dialect } from "../../model/sql-literals.js";
import { csvSyntax } from "./csv.js";
import { jsonLinesSyntax, jsonSyntax } from "./json.js";
import { LITERAL_SQL } from "./sql.js";
import type { Syntax } from "./syntax.js";
import { plainSyntax } from "./text.js";
import { xmlSyntax } from "./xml.js";

export const isSql = (contentType: string): boolean => /^application\/sql\s*(;|$)/i.test(contentType);

/** Undefined for a type whose escaping is unknown. */
export function syntaxFor(contentType: string, dialect: Dialect = "standard"): Syntax | undefined {
  if (isSql(contentType)) return LITERAL_SQL[dialect];
  const [essence = ""] = contentType.toLowerCase().split(/\s*;/);
  if (/[/+]xml$/.test(essence)) return xmlSyntax;
  if (/[/-](ndjson|jsonl)$/.test(essence)) return jsonLinesSyntax;
  if (/[/+]json$/.test(essence)) return jsonSyntax;
  if (essence === "text/csv") return csvSyntax;
  return essence === "text/plain" ? plainSyntax : undefined;
}
