import { setImmediate as nextTurn } from "node:timers/promises";
import type { LogStream } from "../../contracts/reader.js";
import type { TableChunk } from "../../contracts/scanner.js";
import { type Change, checkedBytes, MAX_CHANGE_BYTES, type Transaction } from "../../model/change.js";
import { timeTextOf } from "../../model/text-forms.js";
import type { Queue } from "../../queue/queue.js";
import { newRun, type Scan } from "../../queue/scans.js";
import type { CaptureFilter } from "../../select/capture-filter.js";
import { rowFilter } from "../../select/row-filter.js";
import { Overlay } from "./overlay.js";

/** So many stored chunks are looked through before the stream and the deliveries get a turn. */
const CHUNKS_IN_TURN = 64;
/** A data folder that is restored from a copy gives the same sequences to other rows. */
const PROCESS = newRun();

export interface Merging {
  readonly source: string;
  readonly queue: Queue;
  readonly stream: Pick<LogStream, "catchUp">;
  readonly filter: CaptureFilter;
}

/** The rows that the scan asks for, as they would be stored. Throws if its condition does not fit, or a row is too large. */
export function changesIn({ table, rows, bytes }: TableChunk, { condition }: Scan, filter: CaptureFilter): Change[] {
  const wanted = condition === null ? rows : rows.filter(rowFilter(table, condition));
  const changes = wanted
    .map((row) => filter.reduce({ op: "snapshot", table, ordinal: 0, old: null, new: row }))
    .filter((change) => change !== undefined);
  if (bytes >= MAX_CHANGE_BYTES) for (const change of changes) checkedBytes(change);
  return changes;
}

/**
 * Hands `append` the rows as they stand at the queue's head, in the same turn as its last look there. Returns false if
 * they must be read again. Their read must have seen every change up to `seen`.
 */
export async function bringUpToDate(
  rows: readonly Change[],
  seen: number,
  { source, queue, stream }: Merging,
  append: (changes: Change[]) => void,
): Promise<boolean> {
  const [first] = rows;
  const overlay = first && new Overlay(first.table, rows);
  // Whatever the read saw is then in the queue: no older change can follow these rows, nor pass a scan that has ended.
  await stream.catchUp();
  queue.flush();
  for (let sequence = seen, looks = 1; overlay && sequence < queue.head(source); looks++) {
    if (queue.hasPruned(source, sequence)) return false;
    const skipped = queue.endOfForeign(source, sequence, null);
    const later = skipped === undefined ? queue.changesAfter(source, sequence) : [];
    if (!later.every(({ change }) => overlay.apply(change))) return false;
    sequence = skipped ?? sequence + later.length;
    if (looks % CHUNKS_IN_TURN > 0) continue;
    await nextTurn();
    queue.flush();
  }
  append(overlay?.changes ?? []);
  return true;
}

/** Rows that are stored together count as one transaction. Its id holds the run, so a later snapshot is no repeat. */
export function transactionsOf({ run }: Scan, { source, queue }: Merging): (sequence: number) => Transaction {
  const common = {
    xid: "0",
    position: queue.bookmark(source).position ?? "",
    commitTime: timeTextOf(Date.now() * 1000),
  };
  return (sequence) => ({ id: `${source}:snapshot:${run}:${sequence}-${PROCESS}`, ...common });
}
