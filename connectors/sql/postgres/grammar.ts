import { booleanAsNumber } from "../../../src/model/sql-literals.js";
import { type ColumnType, NUMBER_KINDS, type ValueKind } from "../../../src/model/table.js";
import type { Grammar } from "../database.js";
import { standardGrammar } from "../standard-grammar.js";

/** The built-in types that are kept by name. Any other, such as an enum, is known to its own database alone. */
const KEPT = new Set([
  ...["int2", "float4", "json", "jsonb", "varchar", "bpchar", "uuid", "xml", "interval", "timetz", "money", "oid"],
  ...["inet", "cidr", "macaddr", "macaddr8", "varbit", "tsvector", "tsquery", "jsonpath", "pg_lsn"],
  ...["point", "line", "lseg", "box", "path", "polygon", "circle"],
  ...["int4", "int8", "num", "ts", "tstz", "date"].flatMap((base) => [`${base}range`, `${base}multirange`]),
]);

const BY_NAME: ReadonlyMap<string, string> = new Map([
  ["tinyint", "int2"],
  ["tinyint unsigned", "int2"],
  ["smallint", "int2"],
  ["int unsigned", "int8"],
  ["bigint", "int8"],
  ["number", "numeric"],
  ["bigint unsigned", "numeric(20, 0)"],
  ["float", "float4"],
  ["bit", "varbit"],
]);

const BY_KIND: Readonly<Partial<Record<ValueKind, string>>> = {
  integer: "int4",
  bigint: "int8",
  decimal: "numeric",
  float: "float8",
  boolean: "boolean",
  date: "date",
  time: "time",
  timestamp: "timestamp",
  timestamptz: "timestamptz",
  binary: "bytea",
  json: "json",
};

function typeFor({ kind, name, precision, scale = 0, element }: ColumnType): string {
  if (element) return `${typeFor(element)}[]`;
  if (kind === "decimal" && precision && scale >= 0 && scale <= precision) return `numeric(${precision}, ${scale})`;
  return KEPT.has(name) ? name : (BY_NAME.get(name) ?? BY_KIND[kind] ?? "text");
}

const asItIs = (text: string): string => text;
const asBytes = (hex: string): string => `\\x${hex}`;

export const grammar: Grammar = {
  ...standardGrammar(["tableoid", "ctid"]),
  placeholder: (position) => `$${position}`,
  encoder(from, to) {
    if (from.kind === "binary" && to.kind === "binary") return asBytes;
    return from.kind === "boolean" && NUMBER_KINDS.includes(to.kind) ? booleanAsNumber : asItIs;
  },
  typeFor,
  insertOptions: "OVERRIDING SYSTEM VALUE",
  emptyWork: (work, select, exists) => (exists ? `TRUNCATE ${work}` : `CREATE TEMPORARY TABLE ${work} AS ${select}`),
};
