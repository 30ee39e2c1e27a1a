import { booleanAsNumber } from "../../../src/model/sql-literals.js";
import { type ColumnType, NUMBER_KINDS, type ValueKind } from "../../../src/model/table.js";
import type { Encoder, Grammar } from "../database.js";
import { standardGrammar } from "../standard-grammar.js";

const MAX_PRECISION = 38;
/** For a decimal that declares no digits. */
const USUAL_SCALE = 12;

const BY_NAME: ReadonlyMap<string, string> = new Map([
  ["int2", "SMALLINT"],
  ["smallint", "SMALLINT"],
  ["bigint", "BIGINT"],
  ["int unsigned", "UINTEGER"],
  ["bigint unsigned", "UBIGINT"],
  ["float4", "FLOAT"],
  ["float", "FLOAT"],
  ["uuid", "UUID"],
]);

const BY_KIND: Readonly<Partial<Record<ValueKind, string>>> = {
  integer: "INTEGER",
  bigint: "BIGINT",
  float: "DOUBLE",
  boolean: "BOOLEAN",
  date: "DATE",
  time: "TIME",
  timestamp: "TIMESTAMP",
  timestamptz: "TIMESTAMPTZ",
  binary: "BLOB",
  json: "JSON",
};

function typeFor({ kind, name, precision, scale = 0 }: ColumnType): string {
  if (kind !== "decimal" && name !== "number") return BY_NAME.get(name) ?? BY_KIND[kind] ?? "VARCHAR";
  if (!precision) return `DECIMAL(${MAX_PRECISION}, ${USUAL_SCALE})`;
  return precision <= MAX_PRECISION && scale >= 0 && scale <= precision ? `DECIMAL(${precision}, ${scale})` : "VARCHAR";
}

const KINDS: readonly (readonly [RegExp, ValueKind])[] = [
  [/^(U?(TINY|SMALL)INT|U?INTEGER)$/, "integer"],
  [/^U?(BIG|HUGE)INT$/, "bigint"],
  [/^DECIMAL\([\d, ]+\)$/, "decimal"],
  [/^(FLOAT|DOUBLE)$/, "float"],
  [/^BOOLEAN$/, "boolean"],
  [/^VARCHAR$/, "text"],
  [/^DATE$/, "date"],
  [/^TIME$/, "time"],
  [/^TIMESTAMP(_\w+)?$/, "timestamp"],
  [/^TIMESTAMP WITH TIME ZONE$/, "timestamptz"],
  [/^BLOB$/, "binary"],
  [/^JSON$/, "json"],
];

const TIME_DIGITS: Readonly<Record<string, number>> = { TIMESTAMP_S: 0, TIMESTAMP_MS: 3 };

export function typeNamed(sqlType: string): ColumnType {
  const [, kind = "other"] = KINDS.find(([pattern]) => pattern.test(sqlType)) ?? [];
  const scale = kind === "decimal" ? Number(/(\d+)\)/.exec(sqlType)?.[1]) : TIME_DIGITS[sqlType];
  return { kind, name: sqlType.toLowerCase(), scale };
}

/** DuckDB has the era after the date. */
const withEraInside = (text: string): string =>
  text.endsWith(" BC") ? text.replace(/^([\d-]+)T?(.*) BC$/, "$1 (BC) $2").trimEnd() : text;

function encoder(from: ColumnType, to: ColumnType): Encoder {
  if (to.kind === "binary") return (text) => Buffer.from(text, from.kind === "binary" ? "hex" : "utf8");
  if (to.kind === "date" || to.kind.startsWith("timestamp")) return withEraInside;
  const isNumber = NUMBER_KINDS.includes(to.kind);
  return from.kind === "boolean" && isNumber ? booleanAsNumber : (text) => text;
}

export const grammar: Grammar = {
  ...standardGrammar(["rowid"]),
  placeholder: (position, column) => (column ? `CAST($${position} AS ${column.sqlType})` : `$${position}`),
  encoder,
  typeFor,
  insertOptions: "",
  // Temporary tables go whenever the file is closed.
  emptyWork: (work, select) => `CREATE OR REPLACE TEMPORARY TABLE ${work} AS ${select}`,
};
