import { setTimeout as sleep } from "node:timers/promises";
import type { ReaderContext } from "../../contracts/reader.js";
import { quoted } from "../../model/table.js";
import { alter, type Publication } from "./publications.js";
import type { Session } from "./session.js";

const POLL_MS = 200;

// A transaction that has written to a table holds one of these locks on it until it ends.
const SELECT_WRITERS = `
  SELECT DISTINCT virtualtransaction AS id, pid FROM pg_locks
  WHERE locktype = 'relation' AND granted AND mode NOT IN ('AccessShareLock', 'RowShareLock', 'ShareUpdateExclusiveLock')
    AND database = (SELECT oid FROM pg_database WHERE datname = current_database())
    AND (relation = ANY ($1::oid[])
      OR EXISTS (SELECT FROM pg_partition_ancestors(relation) WHERE relid::oid = ANY ($1::oid[])))`;

/** Waits for the transactions that are writing to newly published tables, and returns a position behind them. */
export async function fenceBehindWriters(
  session: Session,
  tables: readonly number[],
  ownPublications: readonly Publication[],
  { log, signal }: ReaderContext<unknown>,
): Promise<string> {
  const readWriters = (): Promise<{ id: string; pid: number | null }[]> => session.rows(SELECT_WRITERS, [tables]);
  let writers = await readWriters();
  const pids = writers.map(({ pid }) => pid ?? "prepared").join(", ");
  if (writers.length > 0) log.info(`waiting for the transactions that are writing to the new tables (pid ${pids})`);
  while (writers.length > 0) {
    await sleep(POLL_MS, undefined, { signal });
    const earlier = new Set(writers.map(({ id }) => id));
    writers = (await readWriters()).filter(({ id }) => earlier.has(id));
  }
  // On older minor versions, decoding such a transaction leaves the table cached as unpublished. This clears that.
  const touch = ({ name }: Publication): string =>
    `ALTER PUBLICATION ${quoted(name)} SET (publish_via_partition_root = true);`;
  await alter(session, ownPublications.map(touch));
  return (await session.row<{ lsn: string }>("SELECT pg_current_wal_insert_lsn() AS lsn")).lsn;
}
