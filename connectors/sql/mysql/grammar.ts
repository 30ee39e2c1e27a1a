import { backquoted, booleanAsNumber, mysqlTimestamp } from "../../../src/model/sql-literals.js";
import { type ColumnType, isSingle, type ValueKind } from "../../../src/model/table.js";
import type { Flavour } from "../../../src/readers/mysql/session.js";
import type { Encoder, Grammar, TargetColumn } from "../database.js";

/** An index takes 3,072 bytes, and a character up to four. Some are left for the key's other columns. */
const KEY_CHARACTERS = 750;
const [MAX_PRECISION, MAX_SCALE] = [65, 30];

const KEPT = /^((tiny|small|medium|big)?int( unsigned)?|year|float|geometry)$/;

const BY_NAME: ReadonlyMap<string, string> = new Map([
  ["int2", "smallint"],
  ["float4", "float"],
  ["uuid", "char(36)"],
]);

/** A TIMESTAMP ends in 2038, so a time with a zone is kept as a DATETIME in UTC. */
const BY_KIND: Readonly<Partial<Record<ValueKind, string>>> = {
  integer: "int",
  bigint: "bigint",
  float: "double",
  boolean: "boolean",
  date: "date",
  time: "time(6)",
  timestamp: "datetime(6)",
  timestamptz: "datetime(6)",
  json: "json",
};

function typeFor({ kind, name, precision, scale = 0 }: ColumnType, keyParts: number): string {
  if (kind === "decimal" || name === "number") {
    const fits = precision && precision <= MAX_PRECISION && scale >= 0 && scale <= Math.min(precision, MAX_SCALE);
    return fits ? `decimal(${precision}, ${scale})` : `decimal(${MAX_PRECISION}, ${MAX_SCALE})`;
  }
  if (name === "bit" && precision) return `bit(${precision})`;
  const [sized, large] = kind === "binary" ? ["varbinary", "longblob"] : ["varchar", "longtext"];
  const usual = keyParts > 0 ? `${sized}(${Math.floor(KEY_CHARACTERS / keyParts)})` : large;
  return KEPT.test(name) ? name : (BY_NAME.get(name) ?? BY_KIND[kind] ?? usual);
}

/** Compared with a text, a number would be read as a double. */
function castFor({ type }: TargetColumn): string | undefined {
  if (type.kind === "bigint" || type.kind === "decimal") return `DECIMAL(${MAX_PRECISION}, ${type.scale ?? 0})`;
  return type.name === "bit" ? "UNSIGNED" : undefined;
}

function encoder(from: ColumnType, to: ColumnType): Encoder {
  if (from.kind === "binary" && to.kind === "binary") return (hex) => Buffer.from(hex, "hex");
  if (["other", "text"].includes(from.kind) && to.name === "bit")
    return (bits) => (/^[01]*$/.test(bits) ? BigInt(`0b0${bits}`).toString() : bits);
  // The server reads a double, which must be the very value that the column holds.
  if (isSingle(to) && from.kind === "float") return (text) => String(Math.fround(Number(text)));
  if (to.kind.startsWith("timestamp")) return mysqlTimestamp;
  return from.kind === "boolean" && !["text", "char", "json"].includes(to.kind) && to.name !== "enum"
    ? booleanAsNumber
    : (text) => text;
}

export function grammarOf(flavour: Flavour): Grammar {
  return {
    quote: backquoted,
    placeholder(_, column) {
      const type = column && castFor(column);
      return type ? `CAST(? AS ${type})` : "?";
    },
    encoder,
    typeFor,
    // Keys that differ in the source, if only in case or in trailing blanks, must differ here.
    tableOptions: `ENGINE = InnoDB COLLATE = ${flavour === "mysql" ? "utf8mb4_0900_bin" : "utf8mb4_nopad_bin"}`,
    insertOptions: "",
    updateJoined: ({ table, work, on }, columns) =>
      `UPDATE ${work} w STRAIGHT_JOIN ${table} t ON ${on} SET ${columns.map((column) => `t.${column} = w.${column}`).join(", ")}`,
    deleteJoined: ({ table, work, on }) => `DELETE t FROM ${work} w STRAIGHT_JOIN ${table} t ON ${on}`,
    whereOne(table, work, columns) {
      // The collation may call different texts equal, and a float's text may be that of its neighbour.
      const same = columns.map(
        (column) =>
          `${table}.${column} <=> w.${column} AND CAST(${table}.${column} AS BINARY) <=> CAST(w.${column} AS BINARY)`,
      );
      return `WHERE EXISTS (SELECT 1 FROM ${work} w WHERE ${same.join(" AND ")}) LIMIT 1`;
    },
    // TRUNCATE would commit.
    emptyWork: (work, select, exists) => (exists ? `DELETE FROM ${work}` : `CREATE TEMPORARY TABLE ${work} ${select}`),
  };
}
