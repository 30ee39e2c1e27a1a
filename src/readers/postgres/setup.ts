import type { Bookmark, ReaderContext } from "../../contracts/reader.js";
import { qualifiedName, quoted } from "../../model/table.js";
import type { Arrangement } from "./arrangement.js";
import { fenceBehindWriters } from "./fences.js";
import { parseLsn } from "./lsn.js";
import { alter, type Captured, planPublications, readPublications } from "./publications.js";
import { logsStoredColumns } from "./server.js";
import type { Session } from "./session.js";
import { createSlot } from "./slot.js";

const SLOW_SLOT_MS = 2000;

/** Each step can be cut off and taken again. Publications come first: a slot cannot use one younger than itself. */
export async function setUp(
  session: Session,
  { memo, server, slot, publications: before }: Arrangement,
  captured: Captured,
  { position, save }: { readonly position: string | null; save(bookmark: Bookmark): void },
  context: ReaderContext<unknown>,
): Promise<void> {
  const { log } = context;
  // The slot's creation goes on if the agent is killed, and the next run must know the slot for its own.
  if (!position) save({ position, memo });
  if (memo.ownsPublications) {
    await alter(session, planPublications(memo, before, captured, logsStoredColumns(server)).statements);
  }
  const publications = await readPublications(session, memo.publications);
  const novel = captured
    .map(({ table, operations }) => ({
      table,
      operations: [...operations].filter((op) => !memo.tables[table.oid]?.includes(op)),
    }))
    .filter(({ operations }) => operations.length > 0);
  const fences = memo.fences.filter(({ lsn }) => position && parseLsn(lsn) > parseLsn(position));
  // A new slot waits for open transactions by itself.
  if (position && novel.length > 0) {
    const touchable = memo.ownsPublications ? publications.filter(({ isOwned }) => isOwned) : [];
    const lsn = await fenceBehindWriters(
      session,
      novel.map(({ table }) => table.oid),
      touchable,
      context,
    );
    fences.push(...novel.map(({ table, operations }) => ({ table: table.oid, operations, lsn })));
    log.info(`capturing ${novel.map(({ table }) => qualifiedName(table)).join(", ")} from ${lsn} on`);
  }
  let start = position ?? slot?.confirmed;
  if (!start) {
    const notice = setTimeout(() => log.info("the new slot waits for open transactions to end"), SLOW_SLOT_MS);
    start = await createSlot(session, memo.slot).finally(() => clearTimeout(notice));
    log.info(`created the slot ${memo.slot} at ${start}`);
  }
  const tables = Object.fromEntries(captured.map(({ table, operations }) => [table.oid, [...operations]]));
  save({
    position: start ?? null,
    memo: { ...memo, publicationIds: publications.map(({ oid }) => oid), tables, fences },
  });
}

/** Drops what Repcast made, and says what it did. */
export async function tearDown(session: Session, { memo, slot, publications }: Arrangement): Promise<string[]> {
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
