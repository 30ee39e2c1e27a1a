import { qualifiedName } from "../model/table.js";
import type { CursorRecord, QueueView } from "../queue/view.js";

export interface SnapshotStatus {
  /** `delivering` has read every row. `failed` has tables that it cannot read, and no others left. */
  readonly state: "reading" | "delivering" | "done" | "failed";
  /** The table that is being read, or is next. */
  readonly table: string | null;
  readonly tables: number;
  readonly tablesRead: number;
  readonly rows: number;
  /** From the source's statistics, and never below `rows`. Null until they are read. */
  readonly estimatedRows: number | null;
  /** What keeps it waiting. */
  readonly reason: string | null;
  readonly errors: readonly string[];
}

function reasonToWait(queue: QueueView, { source, subscription }: CursorRecord): string | null {
  const [reader, delivery] = [queue.health("reader", source), queue.health("subscription", subscription)];
  if (reader && reader.state !== "running") return `the reader of ${source} is ${reader.state}`;
  if (delivery && delivery.state !== "running") return `the subscription is ${delivery.state}`;
  const { state, reason, lastError } = queue.health("snapshots", source) ?? {};
  if (state === "starting") return queue.health("lookout", source)?.reason ?? null;
  return (state === "retrying" ? lastError?.message : reason) ?? null;
}

/** A subscription's latest snapshots as one, or only that of `run`. Null if there is none. */
export function snapshotStatus(
  queue: QueueView,
  cursor: CursorRecord,
  isRunning: boolean,
  run?: string,
): SnapshotStatus | null {
  const scans = queue.scansOf(cursor.subscription).filter((scan) => run === undefined || scan.run === run);
  if (scans.length === 0) return null;
  const next = scans.find(({ isRead, error }) => !isRead && error === null);
  const errors = scans.flatMap((scan) => (scan.error === null ? [] : `${qualifiedName(scan)}: ${scan.error}`));
  const isDelivered = scans.every(({ through }) => through <= cursor.sequence);
  const ending = errors.length > 0 ? "failed" : "done";
  const state = next ? "reading" : isDelivered ? ending : "delivering";
  const sizes = scans.map(({ isRead, rows, estimate }) => (isRead ? rows : Math.max(rows, estimate ?? Number.NaN)));
  const estimate = sizes.reduce((sum, size) => sum + size, 0);
  return {
    state,
    table: next ? qualifiedName(next) : null,
    tables: scans.length,
    tablesRead: scans.filter(({ isRead }) => isRead).length,
    rows: scans.reduce((sum, { rows }) => sum + rows, 0),
    estimatedRows: Number.isNaN(estimate) ? null : estimate,
    reason: isRunning && state !== ending ? reasonToWait(queue, cursor) : null,
    errors,
  };
}
