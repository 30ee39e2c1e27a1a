import type { ReaderContext } from "../../contracts/reader.js";
import { quoted } from "../../model/table.js";
import { alter, type Publication } from "./publications.js";
import type { Session } from "./session.js";
import { outwaitWriters } from "./writers.js";

/** Waits for the transactions that are writing to newly published tables, and returns a position behind them. */
export async function fenceBehindWriters(
  session: Session,
  tables: readonly number[],
  ownPublications: readonly Publication[],
  { log, signal }: ReaderContext<unknown>,
): Promise<string> {
  let hasSaid = false;
  function waiting(writers: string): void {
    if (!hasSaid) log.info(`waiting for the transactions that are writing to the new tables (${writers})`);
    hasSaid = true;
  }
  await outwaitWriters(session, { tables, whom: "all", signal, waiting });
  // On older minor versions, decoding such a transaction leaves the table cached as unpublished. This clears that.
  const touch = ({ name }: Publication): string =>
    `ALTER PUBLICATION ${quoted(name)} SET (publish_via_partition_root = true);`;
  await alter(session, ownPublications.map(touch));
  return (await session.row<{ lsn: string }>("SELECT pg_current_wal_insert_lsn() AS lsn")).lsn;
}
