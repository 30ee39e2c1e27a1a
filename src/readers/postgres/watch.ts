import { setTimeout as sleep } from "node:timers/promises";
import type { ChangeSink } from "../../contracts/reader.js";
import { gap } from "../gap.js";
import type { Arrangement } from "./arrangement.js";
import type { Publication } from "./publications.js";
import type { Session } from "./session.js";

const WATCH_EVERY_MS = 5000;

// DDL writes a new version of some row of these.
const SELECT_CATALOG_VERSION = `SELECT sum(hashtext(concat(oid, ' ', xmin)))::text AS version FROM (
  SELECT oid, xmin FROM pg_class WHERE relkind IN ('r', 'p', 'i', 'I') AND relpersistence <> 't'
  UNION ALL SELECT oid, xmin FROM pg_namespace UNION ALL SELECT oid, xmin FROM pg_publication_rel) entries`;

function isNarrowed(before: Publication, now: readonly Publication[]): boolean {
  const same = now.find(({ oid }) => oid === before.oid);
  return (
    !same || before.operations.some((op) => !same.operations.includes(op)) || (before.isViaRoot && !same.isViaRoot)
  );
}

/** Looks for what an operator can change under a running stream, and that the stream itself would never tell. */
export async function watch(
  session: Session,
  first: Arrangement,
  readAgain: () => Promise<Arrangement>,
  sink: ChangeSink,
  signal: AbortSignal,
): Promise<never> {
  let known: string | undefined;
  for (let before = first; ; ) {
    sink.retaining(before.slot?.retainedBytes ?? 0);
    await sleep(WATCH_EVERY_MS, undefined, { signal });
    const now = await readAgain();
    const narrowed = before.publications.find((publication) => isNarrowed(publication, now.publications));
    if (narrowed) throw gap(`the publication ${narrowed.name} was dropped or altered`);
    const { version } = await session.row<{ version: string }>(SELECT_CATALOG_VERSION);
    if (version !== known) sink.catalogChanged();
    known = version;
    before = now;
  }
}
