import pg from "pg";
import { quoted } from "../../model/table.js";
import type { Readable } from "../chunks.js";
import type { KeyPart } from "../keyset.js";
import type { PostgresTable } from "./catalog.js";
import { textFormsOf } from "./relations.js";
import type { Session } from "./session.js";

export type Answer = (string | null)[];

interface KeyRow {
  readonly name: string;
  readonly type: string;
  readonly collation: number;
  /** An extension's operators are not on the search path, and a cast would let others stand in for them. */
  readonly operatorSchema: string;
  readonly isDescending: boolean;
}

const SELECT_KEY = `
  SELECT attname AS name, format_type(atttypid, atttypmod) AS type, attcollation AS collation,
    opcnamespace::regnamespace::text AS "operatorSchema", indoption[place - 1] & 1 = 1 AS "isDescending"
  FROM (SELECT i.* FROM pg_index i JOIN pg_class c ON c.oid = indexrelid JOIN pg_am a ON a.oid = relam
        WHERE indrelid = $1 AND indisvalid AND amname = 'btree' AND (indisreplident OR indisprimary)
        ORDER BY indisreplident DESC LIMIT 1) i
    CROSS JOIN generate_series(1, indnkeyatts) place
    JOIN pg_attribute ON attrelid = indrelid AND attnum = indkey[place - 1]
    JOIN pg_opclass o ON o.oid = indclass[place - 1]
  ORDER BY place`;

/** The catalog rows of table $1 and its partitions. Unlike pg_partition_tree, it waits for no lock. */
export const STORES = `pg_class c WHERE relkind = 'r'
  AND (oid = $1 OR relispartition AND $1 IN (SELECT relid::oid FROM pg_partition_ancestors(c.oid)))`;

export interface NamedKeyPart extends KeyPart, KeyRow {}

/** The columns of the index that identifies a table's rows, for a query that calls the table `t`. */
export async function readKey(session: Session, { oid }: PostgresTable): Promise<NamedKeyPart[]> {
  return (await session.rows<KeyRow>(SELECT_KEY, [oid])).map((row) => {
    const sql = `t.${quoted(row.name)}`;
    const compare: KeyPart["compare"] = (operator, value) =>
      `${sql} OPERATOR(${row.operatorSchema}.${operator}) ${pg.escapeLiteral(value)}::${row.type}`;
    return { ...row, sql, compare };
  });
}

/** A table that inherits from this one is a table of its own, but a partition is not. */
export const fromClause = ({ isPartitioned, sqlName }: PostgresTable): string =>
  `FROM ${isPartitioned ? "" : "ONLY "}${sqlName} t`;

async function readFiles(session: Session, { oid }: PostgresTable): Promise<unknown> {
  return session.row(`SELECT md5(array_agg(relfilenode ORDER BY oid)::text) FROM ${STORES}`, [oid]);
}

/** Without a key, a row's place in its file serves as one. */
export async function readableOf(session: Session, table: PostgresTable): Promise<Readable<Answer>> {
  const { oid, database, schema, name, columns } = table;
  const key = await readKey(session, table);
  const places = key.length > 0 ? key.map(({ sql }) => sql) : ["t.ctid", "t.tableoid"];
  const list = [...columns.map((column) => `t.${quoted(column.name)}`), ...places].join(", ");
  const shape = { database, schema, name, columns, key: table.key };
  const toTextForms = textFormsOf(shape);
  return {
    table: shape,
    key,
    order: JSON.stringify([oid, key.length > 0 ? key : await readFiles(session, table)]),
    version: JSON.stringify(shape),
    select: (clauses, take) => session.eachTextRow(`SELECT ${list} ${fromClause(table)} ${clauses}`, take),
    rowOf: (answer) => toTextForms(answer.slice(0, columns.length)),
    keyOf: (answer) => answer.slice(columns.length).map(String),
  };
}
