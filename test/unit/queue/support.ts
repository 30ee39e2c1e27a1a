import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import type { Change, QueuedChange, Row } from "../../../src/model/change.js";
import { TEXT } from "../../../src/model/table.js";
import type { Queue } from "../../../src/queue/queue.js";
import type { QueueView } from "../../../src/queue/view.js";

const TABLE = { database: "d", schema: "s", name: "t", key: [0], columns: [{ name: "a", type: TEXT }] };

export function temporaryFolder(): string {
  const folder = mkdtempSync(join(tmpdir(), "repcast-queue-"));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  return folder;
}

export const transactionOf = (n: number) => ({
  id: `id${n}`,
  xid: `${n}`,
  position: `p${n}`,
  commitTime: "2040-01-01T00:00:00Z",
});
export const changeOf = (row: Row, ordinal = 0): Change => ({
  op: "insert",
  table: TABLE,
  ordinal,
  old: null,
  new: row,
});

/** A writer for the source `db`, and what it has said. */
export function writerFor(queue: Queue) {
  if (!queue.bookmark("db").memo) queue.saveBookmark("db", { position: "p0", memo: {} });
  const heard = { stored: [], failed: [] };
  const writer = queue.writer("db", {
    stored: (position) => heard.stored.push(position),
    failed: (error) => heard.failed.push(error),
  });
  const append = (n: number, rows: Row[]) => {
    writer.begin(transactionOf(n));
    for (const [ordinal, row] of rows.entries()) writer.change(changeOf(row, ordinal));
    writer.commit(`p${n}`);
  };
  return { writer, heard, append };
}

export function readAll(queue: QueueView, after = 0): QueuedChange[] {
  const all: QueuedChange[] = [];
  for (
    let next = queue.changesAfter("db", after);
    next.length > 0;
    next = queue.changesAfter("db", after + all.length)
  ) {
    all.push(...next);
  }
  return all;
}
