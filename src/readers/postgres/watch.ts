import { setTimeout as sleep } from "node:timers/promises";
import type { ChangeSink, ReaderContext } from "../../contracts/reader.js";
import { gap } from "../gap.js";
import type { Arrangement } from "./arrangement.js";
import type { Publication } from "./publications.js";

const WATCH_EVERY_MS = 5000;

function namesOf({ publications }: Arrangement): Map<number, string> {
  return new Map(publications.flatMap(({ tables }) => tables.map(({ oid, sqlName }) => [oid, sqlName] as const)));
}

function isNarrowed(before: Publication, now: readonly Publication[]): boolean {
  const same = now.find(({ oid }) => oid === before.oid);
  return !same || before.operations.some((op) => !same.operations.includes(op)) || before.isViaRoot !== same.isViaRoot;
}

/** Looks for what an operator can change under a running stream, and that the stream itself would never tell. */
export async function watch(
  first: Arrangement,
  readAgain: () => Promise<Arrangement>,
  sink: ChangeSink,
  { log, signal }: ReaderContext<unknown>,
): Promise<never> {
  for (let before = first; ; ) {
    sink.retaining(before.slot?.retainedBytes ?? 0);
    await sleep(WATCH_EVERY_MS, undefined, { signal });
    const now = await readAgain();
    const narrowed = before.publications.find((publication) => isNarrowed(publication, now.publications));
    if (narrowed) throw gap(`the publication ${narrowed.name} was dropped or altered`);
    const names = namesOf(now);
    for (const [oid, name] of namesOf(before)) {
      if (names.get(oid) === name) continue;
      log.warn(`${name} was dropped, renamed or unpublished. Restart to capture the table that has its name now.`);
    }
    before = now;
  }
}
