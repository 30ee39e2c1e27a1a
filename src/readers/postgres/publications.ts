import type { CapturedTable } from "../../contracts/reader.js";
import type { Operation } from "../../model/change.js";
import { quoted } from "../../model/table.js";
import type { PostgresTable } from "./catalog.js";
import type { Fence } from "./memo.js";
import type { Session } from "./session.js";

/** An ALTER that waits for a lock makes others wait behind it, so it gives up soon. */
const LOCK_TIMEOUT = "2s";
const APPENDING: readonly Operation[] = ["insert", "truncate"];
const MODIFYING: readonly Operation[] = ["update", "delete"];

export interface Publication {
  readonly oid: number;
  readonly name: string;
  readonly isOwned: boolean;
  readonly operations: readonly Operation[];
  /** The tables under whose names it publishes. */
  readonly tables: readonly { oid: number; sqlName: string; isFiltered: boolean }[];
}

const SELECT_PUBLICATIONS = `
  SELECT oid, pubname AS name, pg_has_role(pubowner, 'USAGE') AS "isOwned",
    array_remove(ARRAY[CASE WHEN pubinsert THEN 'insert' END, CASE WHEN pubupdate THEN 'update' END,
      CASE WHEN pubdelete THEN 'delete' END, CASE WHEN pubtruncate THEN 'truncate' END], NULL) AS operations,
    (SELECT coalesce(json_agg(json_build_object('oid', c.oid::bigint, 'sqlName', format('%I.%I', nspname, relname),
       'isFiltered', coalesce(to_jsonb(r) ->> 'prqual', to_jsonb(r) ->> 'prattrs') IS NOT NULL)), '[]')
     FROM (SELECT relid FROM pg_get_publication_tables(pubname::text)
           UNION SELECT prrelid FROM pg_publication_rel WHERE prpubid = p.oid AND pubviaroot) listed
     JOIN pg_class c ON c.oid = relid JOIN pg_namespace n ON n.oid = relnamespace
     LEFT JOIN pg_publication_rel r ON prpubid = p.oid AND prrelid = relid) AS tables
  FROM pg_publication p WHERE pubname = ANY ($1::text[]) ORDER BY array_position($1::text[], pubname::text)`;

export const readPublications = (session: Session, names: readonly string[]): Promise<Publication[]> =>
  session.rows<Publication>(SELECT_PUBLICATIONS, [names]);

/** The operations that are published, by table. */
export function publishedOperations(publications: readonly Publication[]): Map<number, Operation[]> {
  const published = new Map<number, Operation[]>();
  for (const { tables, operations } of publications) {
    for (const { oid } of tables) published.set(oid, [...(published.get(oid) ?? []), ...operations]);
  }
  return published;
}

const modifies = ({ operations }: CapturedTable): boolean => MODIFYING.some((op) => operations.has(op));

/** What it takes to make Repcast's own publications hold exactly the captured tables. */
export interface PublicationPlan {
  readonly statements: readonly string[];
  readonly added: readonly PostgresTable[];
  /** One for each table of which more is to be published than before. */
  readonly fences: readonly Fence[];
}

/**
 * `names` are a publication of everything, and one without updates and deletes, where a table needs no replica
 * identity. Each lists its tables: one for a whole schema would break updates on any new table without a key.
 */
export function planPublications(
  names: readonly string[],
  existing: readonly Publication[],
  captured: readonly CapturedTable<PostgresTable>[],
  logsStoredColumns: boolean,
): PublicationPlan {
  const statements: string[] = [];
  const added: PostgresTable[] = [];
  const list = (tables: readonly { sqlName: string }[]): string =>
    tables.map(({ sqlName }) => `ONLY ${sqlName}`).join(", ");
  names.forEach((name, index) => {
    const isComplete = index === 0;
    const wanted = captured.filter((one) => modifies(one) === isComplete).map(({ table }) => table);
    const present = existing.find((publication) => publication.name === name)?.tables;
    if (!present) {
      const publish = (isComplete ? [...APPENDING, ...MODIFYING] : APPENDING).join(", ");
      const generated = logsStoredColumns ? ", publish_generated_columns = stored" : "";
      const options = `publish = '${publish}', publish_via_partition_root = true${generated}`;
      statements.push(`CREATE PUBLICATION ${quoted(name)} WITH (${options});`);
    }
    const [wantedIds, presentIds] = [wanted, present ?? []].map((tables) => new Set(tables.map(({ oid }) => oid)));
    const missing = wanted.filter(({ oid }) => !presentIds?.has(oid));
    const surplus = (present ?? []).filter(({ oid }) => !wantedIds?.has(oid));
    if (surplus.length > 0) statements.push(`ALTER PUBLICATION ${quoted(name)} DROP TABLE ${list(surplus)};`);
    if (missing.length > 0) statements.push(`ALTER PUBLICATION ${quoted(name)} ADD TABLE ${list(missing)};`);
    added.push(...missing);
  });
  const published = publishedOperations(existing);
  const fences = captured.flatMap((one): Fence[] => {
    const before = published.get(one.table.oid) ?? [];
    const operations = [...APPENDING, ...(modifies(one) ? MODIFYING : [])].filter((op) => !before.includes(op));
    return operations.length > 0 ? [{ table: one.table.oid, operations, lsn: null }] : [];
  });
  return { statements, added, fences };
}

/** Runs the statements as one transaction that gives way to the application. */
export async function alter(session: Session, statements: readonly string[]): Promise<void> {
  // Statements that are sent together share a transaction.
  const settings = `SET LOCAL lock_timeout = '${LOCK_TIMEOUT}'; SET LOCAL synchronous_commit = local;`;
  if (statements.length > 0) await session.rows([settings, ...statements].join("\n"));
}
