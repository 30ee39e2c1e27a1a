import type { CapturedTable } from "../../contracts/reader.js";
import type { Operation } from "../../model/change.js";
import { quoted } from "../../model/table.js";
import type { PostgresTable } from "./catalog.js";
import type { Entry, Memo } from "./memo.js";
import type { Session } from "./session.js";

export type Captured = readonly CapturedTable<PostgresTable>[];

/** An ALTER that waits for a lock makes others wait behind it, so it gives up soon. */
const LOCK_TIMEOUT = "2s";
const APPENDING: readonly Operation[] = ["insert", "truncate"];
export const MODIFYING: readonly Operation[] = ["update", "delete"];

export interface Publication {
  readonly oid: number;
  readonly name: string;
  readonly isOwned: boolean;
  readonly comment: string | null;
  readonly operations: readonly Operation[];
  readonly isViaRoot: boolean;
  readonly hasStoredColumns: boolean;
  /** The tables that it names. One for a schema, or for all tables, has others too. */
  readonly tables: readonly { oid: number; entry: Entry; sqlName: string; isFiltered: boolean }[];
}

// to_jsonb reads the columns that only later versions have.
const SELECT_PUBLICATIONS = `
  SELECT oid, pubname AS name, pg_has_role(pubowner, 'USAGE') AS "isOwned", pubviaroot AS "isViaRoot",
    obj_description(oid, 'pg_publication') AS comment,
    to_jsonb(p) @> '{"pubgencols": "s"}' AS "hasStoredColumns",
    array_remove(ARRAY[CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubtruncate THEN 'truncate' END,
      CASE WHEN pubupdate THEN 'update' END, CASE WHEN pubdelete THEN 'delete' END], NULL) AS operations,
    (SELECT coalesce(json_agg(json_build_object('oid', c.oid::bigint, 'sqlName', format('%I.%I', nspname, relname),
       'entry', json_build_object('id', r.oid::bigint, 'form', md5((to_jsonb(r) - 'oid')::text)),
       'isFiltered', coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL)), '[]')
     FROM pg_publication_rel r JOIN pg_class c ON c.oid = prrelid JOIN pg_namespace n ON n.oid = relnamespace
     WHERE prpubid = p.oid) AS tables
  FROM pg_publication p WHERE pubname = ANY ($1::text[]) ORDER BY array_position($1::text[], pubname::text)`;

/** Reads the catalog alone, so it waits for no table's lock. */
export const readPublications = (session: Session, names: readonly string[]): Promise<Publication[]> =>
  session.rows<Publication>(SELECT_PUBLICATIONS, [names]);

/** The tables under whose names a publication publishes, however it came by them. It may wait for their locks. */
export async function readPublishedTables(
  session: Session,
  { name, isViaRoot, tables }: Publication,
): Promise<Set<number>> {
  const rows = await session.rows<{ relid: number }>("SELECT relid FROM pg_get_publication_tables($1)", [name]);
  // That function leaves out a partitioned table that has no partitions yet.
  return new Set([...rows.map(({ relid }) => relid), ...(isViaRoot ? tables.map(({ oid }) => oid) : [])]);
}

/** The operations that Repcast's own publications publish, by table. */
export function publishedOperations(publications: readonly Publication[]): Map<number, Operation[]> {
  const published = new Map<number, Operation[]>();
  for (const { tables, operations } of publications) {
    for (const { oid } of tables) published.set(oid, [...(published.get(oid) ?? []), ...operations]);
  }
  return published;
}

export const entriesIn = (publications: readonly Publication[]): Memo["entries"] =>
  Object.fromEntries(publications.flatMap(({ tables }) => tables.map(({ oid, entry }) => [oid, entry])));

export const listOf = (tables: readonly { sqlName: string }[]): string =>
  tables.map(({ sqlName }) => `ONLY ${sqlName}`).join(", ");

/** What it takes to make Repcast's own publications hold the captured tables. */
export interface PublicationPlan {
  /** For a DBA to run. */
  readonly statements: readonly string[];
  /** The same, as transactions that each lock one table, and so cannot deadlock with the application's DDL. */
  readonly steps: readonly (readonly string[])[];
  readonly added: readonly PostgresTable[];
}

/**
 * The memo names a publication of everything, and one without updates and deletes, where a table needs no replica
 * identity. Each lists its tables: one for a whole schema would break updates on any new table without a key.
 */
export function planPublications(
  memo: Memo,
  existing: readonly Publication[],
  captured: Captured,
  logsStoredColumns: boolean,
): PublicationPlan {
  const statements: string[] = [];
  const added: PostgresTable[] = [];
  const settings: string[] = [];
  const byTable = new Map<number, string[]>();
  memo.publications.forEach((name, index) => {
    const isComplete = index === 0;
    const operations = isComplete ? [...APPENDING, ...MODIFYING] : APPENDING;
    const generated = logsStoredColumns ? ", publish_generated_columns = stored" : "";
    const options = `(publish = '${operations.join(", ")}', publish_via_partition_root = true${generated})`;
    const found = existing.find((publication) => publication.name === name);
    const isRight =
      found?.isViaRoot && found.hasStoredColumns === logsStoredColumns && `${found.operations}` === `${operations}`;
    if (!found) settings.push(`CREATE PUBLICATION ${quoted(name)} WITH ${options};`);
    else if (!isRight) settings.push(`ALTER PUBLICATION ${quoted(name)} SET ${options};`);

    const wanted = captured.filter((one) => MODIFYING.some((op) => one.operations.has(op)) === isComplete);
    const wantedIds = new Set(wanted.map(({ table }) => table.oid));
    const presentIds = new Set(found?.tables.map(({ oid }) => oid));
    const missing = wanted.map(({ table }) => table).filter(({ oid }) => !presentIds.has(oid));
    // A table that this queue never read is somebody else's, so it stays.
    const surplus = (found?.tables ?? []).filter(({ oid }) => !wantedIds.has(oid) && memo.tables[oid]);
    for (const [verb, tables] of [
      ["DROP", surplus],
      ["ADD", missing],
    ] as const) {
      const alteration = `ALTER PUBLICATION ${quoted(name)} ${verb} TABLE`;
      if (tables.length > 0) statements.push(`${alteration} ${listOf(tables)};`);
      for (const one of tables)
        byTable.set(one.oid, [...(byTable.get(one.oid) ?? []), `${alteration} ${listOf([one])};`]);
    }
    added.push(...missing);
  });
  return { statements: [...settings, ...statements], steps: [settings, ...byTable.values()], added };
}

/** Runs the statements as one transaction that gives way to the application. */
export async function alter(session: Session, statements: readonly string[]): Promise<void> {
  // Statements that are sent together share a transaction.
  const settings = `SET LOCAL lock_timeout = '${LOCK_TIMEOUT}'; SET LOCAL synchronous_commit = local;`;
  if (statements.length > 0) await session.rows([settings, ...statements].join("\n"));
}
