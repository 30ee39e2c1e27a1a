import type { Value } from "../model/change.js";
import type { ColumnType, ValueKind } from "../model/table.js";

const TYPE_NAMES: Readonly<Partial<Record<ValueKind, string>>> = {
  integer: "INT",
  bigint: "BIGINT",
  decimal: "NUMERIC",
  float: "FLOAT",
  boolean: "BOOLEAN",
  char: "CHAR",
  date: "DATE",
  time: "TIME",
  timestamp: "DATETIME",
  timestamptz: "DATETIME",
  binary: "VARBINARY",
};

export function dbstreamType({ kind, name }: ColumnType): string {
  if (name === "int unsigned") return "BIGINT";
  if (name === "bigint unsigned") return "NUMERIC";
  return name === "int2" || name === "smallint" ? "SMALLINT" : (TYPE_NAMES[kind] ?? "VARCHAR");
}

/** `20310203 09:30:00:250`, with more digits if there are any. A date that this cannot spell keeps its text form. */
function datetime(text: string): string {
  const [, year, month, day, clock, fraction = ""] =
    /^(\d{4})-(\d\d)-(\d\d)T(\d\d:\d\d:\d\d)(?:\.(\d+))?Z?$/.exec(text) ?? [];
  return year ? `${year}${month}${day} ${clock}:${fraction.padEnd(3, "0")}` : text;
}

const ENCODERS: Readonly<Partial<Record<ValueKind, (text: string) => string>>> = {
  binary: (hex) => `0x${hex}`,
  timestamp: datetime,
  timestamptz: datetime,
};

export function dbstreamEncoder({ kind }: ColumnType): (value: Value) => Value {
  const encode = ENCODERS[kind];
  return (value) => (encode && typeof value === "string" ? encode(value) : (value ?? "NULL"));
}
