import type { Bookmark, CapturedTable, Findings, ReaderContext } from "../../contracts/reader.js";
import { RepcastError } from "../../model/errors.js";
import { qualifiedName, quoted } from "../../model/table.js";
import { type Arrangement, isSameSource } from "./arrangement.js";
import type { PostgresTable } from "./catalog.js";
import { settleFences } from "./fences.js";
import { parseLsn } from "./lsn.js";
import {
  alter,
  type PublicationPlan,
  planPublications,
  publishedOperations,
  readPublications,
} from "./publications.js";
import type { Server } from "./server.js";
import type { Session } from "./session.js";
import { createSlot } from "./slot.js";

type Captured = readonly CapturedTable<PostgresTable>[];

const SLOW_SLOT_MS = 2000;

export const logsStoredColumns = ({ version }: Server): boolean => version >= 180000;

function planFor({ memo, publications, server }: Arrangement, captured: Captured): PublicationPlan {
  if (!memo.ownsPublications) return { statements: [], added: [], fences: [] };
  return planPublications(memo.publications, publications, captured, logsStoredColumns(server));
}

function inspectForeignPublication({ memo, publications }: Arrangement, captured: Captured, findings: Findings): void {
  const [name = ""] = memo.publications;
  const published = publishedOperations(publications);
  for (const { table, operations } of captured) {
    const given = published.get(table.oid);
    const missing = [...operations].filter((op) => !given?.includes(op));
    const viaRoot = table.isPartitioned ? ` ALTER PUBLICATION ${quoted(name)} SET (publish_via_partition_root);` : "";
    const remedy = given
      ? `Set operations to [${given.join(", ")}], or widen the publication's publish setting.`
      : `Run: ALTER PUBLICATION ${quoted(name)} ADD TABLE ${table.sqlName};${viaRoot}`;
    const problem = `the publication ${name} does not publish ${missing.join(", ")} for ${qualifiedName(table)}`;
    if (missing.length > 0) findings.errors.push(new RepcastError("setup", problem, remedy));
  }
  for (const { sqlName } of publications.flatMap(({ tables }) => tables).filter(({ isFiltered }) => isFiltered)) {
    findings.warnings.push(`the publication ${name} leaves out some rows or columns of ${sqlName}`);
  }
}

function inspectOwnPublications(arrangement: Arrangement, captured: Captured, { errors }: Findings): void {
  const { server, memo, publications } = arrangement;
  const { statements, added } = planFor(arrangement, captured);
  const lacks = [
    ...(publications.length < memo.publications.length && !server.mayCreate ? ["CREATE on the database"] : []),
    ...publications.filter(({ isOwned }) => !isOwned).map(({ name }) => `ownership of the publication ${name}`),
    ...added.filter(({ isOwned }) => !isOwned).map((table) => `ownership of ${qualifiedName(table)}`),
  ];
  if (statements.length === 0 || lacks.length === 0) return;
  const grant = server.mayCreate ? "" : ` (GRANT CREATE ON DATABASE ${server.sqlDatabase} TO ${server.sqlUser};)`;
  const problem = `the user ${server.sqlUser} lacks ${lacks.join(", ")}, so it cannot publish the tables`;
  errors.push(new RepcastError("setup", problem, `Grant that${grant}, or have a DBA run: ${statements.join(" ")}`));
}

export function inspectSetup(arrangement: Arrangement, captured: Captured, findings: Findings): void {
  const { server, memo, slot } = arrangement;
  if (!slot && server.freeSlots <= 0) {
    const remedy = `Run: ALTER SYSTEM SET max_replication_slots = ${server.maxSlots + 10}; and restart PostgreSQL.`;
    findings.errors.push(new RepcastError("setup", "no replication slot is free", remedy));
  }
  const tables = new Map(captured.map(({ table }) => [table.oid, table]));
  for (const table of tables.values()) {
    const parent = table.ancestors.map((oid) => tables.get(oid)).find((ancestor) => ancestor);
    if (parent) {
      const problem = `${qualifiedName(table)} is a partition of ${qualifiedName(parent)}, whose name its changes take`;
      findings.errors.push(new RepcastError("configuration", problem, "Subscribe to the parent, with a where."));
    }
    if (table.hasUnloggedGeneratedColumns) {
      findings.warnings.push(`${qualifiedName(table)} has generated columns that the log leaves out`);
    }
  }
  (memo.ownsPublications ? inspectOwnPublications : inspectForeignPublication)(arrangement, captured, findings);
}

/** Each step can be cut off and taken again. Publications come first: a slot cannot use one younger than itself. */
export async function setUp(
  session: Session,
  arrangement: Arrangement,
  captured: Captured,
  { position, save }: { readonly position: string | null; save(bookmark: Bookmark): void },
  context: ReaderContext<unknown>,
): Promise<void> {
  const { log } = context;
  const plan = planFor(arrangement, captured);
  const standing = arrangement.memo.fences.filter(({ lsn }) => !lsn || !position || parseLsn(lsn) > parseLsn(position));
  // A new slot waits for open transactions by itself.
  const memo = { ...arrangement.memo, fences: arrangement.slot ? [...standing, ...plan.fences] : [] };
  save({ position, memo });
  await alter(session, plan.statements);
  if (plan.added.length > 0) log.info(`publishing ${plan.added.map(qualifiedName).join(", ")} from now on`);
  const publicationIds = (await readPublications(session, memo.publications)).map(({ oid }) => oid);
  const settled = await settleFences(session, { ...memo, publicationIds }, context);
  let start = position ?? arrangement.slot?.confirmed;
  if (!start) {
    const notice = setTimeout(() => log.info("the new slot waits for open transactions to end"), SLOW_SLOT_MS);
    start = await createSlot(session, memo.slot).finally(() => clearTimeout(notice));
    log.info(`created the slot ${memo.slot} at ${start}`);
  }
  save({ position: start ?? null, memo: settled });
}

/** Drops what Repcast made, and says what it did. */
export async function tearDown(session: Session, arrangement: Arrangement): Promise<string[]> {
  const { memo, slot, publications } = arrangement;
  if (!isSameSource(arrangement, session)) {
    return [`The URL leads to another database now. If the old one still has the slot ${memo.slot}, drop it there.`];
  }
  const done: string[] = [];
  if (slot && memo.ownsSlot && slot.database === memo.database) {
    await session.rows("SELECT pg_drop_replication_slot($1)", [memo.slot]);
    done.push(`Dropped the slot ${memo.slot}.`);
  } else if (slot) {
    done.push(`Left the slot ${memo.slot}, which Repcast did not create. It keeps WAL until it is dropped.`);
  }
  for (const { name, isOwned } of publications) {
    const mayDrop = memo.ownsPublications && isOwned;
    if (mayDrop) await alter(session, [`DROP PUBLICATION ${quoted(name)};`]);
    done.push(
      mayDrop ? `Dropped the publication ${name}.` : `Left the publication ${name}, which Repcast did not create.`,
    );
  }
  return done;
}
