import { booleanAsNumber } from "../../model/sql-literals.js";
import { type ColumnType, isSingle } from "../../model/table.js";

const JSON_TOKEN = /"(?:[^"\\]|\\.)*"|-?\d[\d.eE+-]*/gs;

/** As digits and an exponent, with no zero that could be left out. */
function exactNumber(text: string): string {
  const [, sign, whole, fraction = "", exponent = "0"] = /^(-?)(\d+)(?:\.(\d*))?(?:e([+-]?\d+))?$/i.exec(text) ?? [];
  if (whole === undefined) return text;
  const digits = (whole + fraction).replace(/^0+/, "");
  let end = digits.length;
  while (digits[end - 1] === "0") end--;
  return end > 0 ? `${sign}${digits.slice(0, end)}e${Number(exponent) - fraction.length + digits.length - end}` : "0";
}

function sortedMembers(_: string, value: unknown): unknown {
  if (typeof value !== "object" || value === null || Array.isArray(value)) return value;
  return Object.fromEntries(Object.entries(value).sort(([a], [b]) => (a < b ? -1 : 1)));
}

/** Databases order members and space them as they like. Numbers are parsed as marked texts, so none is rounded. */
function jsonDocument(text: string): string {
  const marked = text.replace(JSON_TOKEN, (token) =>
    token.startsWith('"') ? `"s${token.slice(1)}` : `"n${exactNumber(token)}"`,
  );
  try {
    return JSON.stringify(JSON.parse(marked), sortedMembers);
  } catch {
    return text;
  }
}

/** What two databases have in common for one value, where each keeps it in a type of its own. `type` is the source's. */
export function canonical(type: ColumnType, text: string): string {
  switch (type.kind) {
    case "integer":
    case "bigint":
    case "decimal":
    case "boolean":
      return exactNumber(booleanAsNumber(text));
    case "float":
      return String(isSingle(type) ? Math.fround(Number(text)) : Number(text));
    case "char":
      return text.trimEnd();
    case "date":
    case "timestamp":
    case "timestamptz":
      return text.replace("Z", "").replace(/T00:00:00(?!\.)/, "");
    case "json":
      return jsonDocument(text);
    default:
      return text;
  }
}
