import { randomUUID } from "node:crypto";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import file from "../../connectors/file/index.js";
import { message } from "./conformance.js";
import { openForTest } from "./opening.js";

export const mark = (progress: number, snapshots = "") => ({ progress: String(progress), snapshots });

/** Messages with these ids, and bodies of `bytes`. */
export const batchOf = (ids: readonly unknown[], bytes = 1) =>
  ids.map((id) => message({}, { id: String(id), body: "é".repeat(bytes) }));

export const idsIn = (path: string) =>
  (fs.readFileSync(path, "utf8").match(/.*\n|.+/g) ?? []).map((line) => Number(JSON.parse(line).id));

export function scratchFolder(): string {
  const folder = fs.mkdtempSync(join(tmpdir(), "repcast-file-"));
  onTestFinished(() => fs.rmSync(folder, { recursive: true }));
  return folder;
}

/** A path for one test, and the ways in which the core opens it for exactly-once delivery. */
export function journalledFile(folder = scratchFolder()) {
  const path = join(folder, randomUUID(), "events.jsonl");
  const open = (context = {}) =>
    openForTest(file, { name: "archive", url: `file:${path}`, onceKey: "orders", ...context });
  async function recover(context = {}) {
    const connector = await open(context);
    const recovered = await connector.journal.recover();
    if (!recovered) await connector.journal.commit(mark(0));
    return {
      recovered,
      write: (...ids: number[]) => connector.write(batchOf(ids)),
      commit: (progress: number, snapshots?: string) => connector.journal.commit(mark(progress, snapshots)),
      connector,
    };
  }
  return { path, checkpoint: `${path}.checkpoint`, open, recover, ids: () => idsIn(path) };
}
