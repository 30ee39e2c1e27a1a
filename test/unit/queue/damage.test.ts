import { readFileSync, rmSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import fc from "fast-check";
import { expect, test } from "vitest";
import { RepcastError } from "../../../src/model/errors.js";
import { Queue } from "../../../src/queue/queue.js";
import { peek, QueueView } from "../../../src/queue/view.js";
import { IS_FULL_RUN } from "../../support/matrix.js";
import { readAll, temporaryFolder, writerFor } from "./support.js";

/** A closed queue with small transactions, and one that was staged in pieces. */
function filled() {
  const folder = temporaryFolder();
  const queue = Queue.open(folder);
  const { append } = writerFor(queue);
  queue.cursor("main", "db", "now", {});
  for (const [n, rows] of [[["one"]], Array(3).fill(["x".repeat(70_000)]), [["two"], ["three"]]].entries()) {
    append(n, rows);
    queue.flush();
  }
  const changes = readAll(queue);
  queue.close();
  return { folder, changes, file: join(folder, "queue.db") };
}

function readAsAgent(folder: string) {
  const queue = Queue.open(folder);
  try {
    queue.cursor("main", "db", "now", {});
    queue.endOfForeign("db", 0, "main");
    return readAll(queue);
  } finally {
    queue.close();
  }
}

const damage = (problem: RegExp) =>
  expect.objectContaining({ kind: "integrity", message: expect.stringMatching(problem) });

test.each([
  ["UPDATE chunks SET payload = CAST(replace(payload, 'one', 'two') AS BLOB)", /checksum fails at change 1/],
  ["UPDATE shapes SET json = replace(json, '\"t\"', '\"u\"')", /checksum fails at entry 1 of its shapes/],
  ["UPDATE log SET piece_of = replace(piece_of, 'id1', 'id7')", /checksum fails at change 2/],
  ["UPDATE log SET audience = 'other' WHERE last = 1", /checksum fails at change 1/],
  ["DELETE FROM log WHERE last = 1", /change 1 of db is missing/],
  ["DELETE FROM chunks WHERE id = 2", /change 2 of db is missing/],
  ["UPDATE cursors SET sequence = 7", /cursor of main is past/],
  ["DROP TABLE log", /is damaged: no such table/],
])("%s is found, and not delivered or passed over", (sql, problem) => {
  const { folder, file } = filled();
  new Database(file).exec(sql).close();
  expect(() => readAsAgent(folder)).toThrow(damage(problem));
});

test.each([0, 1, 99, 8192, 0.5, -8192, -100])("a file that is cut at %d is damage, and never a new queue", (cut) => {
  const { folder, file } = filled();
  const bytes = readFileSync(file);
  writeFileSync(file, bytes.subarray(0, Number.isInteger(cut) ? cut : bytes.length * cut));
  expect(() => peek(folder, readAll)).toThrow(damage(/is damaged.*docs\/queue\.md/));
  expect(() => readAsAgent(folder)).toThrow(damage(/is damaged.*docs\/queue\.md/));
});

test("a journal without its file is damage", () => {
  const { folder, file } = filled();
  writeFileSync(`${file}-wal`, "frames");
  rmSync(file);
  expect(() => Queue.open(folder)).toThrow(damage(/queue\.db is missing/));
});

test("whichever bit is flipped, the changes are read as they were stored, or the error is explained", () => {
  const { folder, file, changes } = filled();
  const bytes = readFileSync(file);
  const places = [...bytes.keys()].filter((at) => bytes[at] !== 0 && bytes[at] !== "x".charCodeAt(0));
  let found = 0;
  const property = fc.property(fc.noBias(fc.nat(places.length - 1)), fc.nat(7), (index, bit) => {
    const flipped = Buffer.from(bytes);
    flipped[places[index]] ^= 1 << bit;
    writeFileSync(file, flipped);
    try {
      expect(peek(folder, readAll)).toEqual(changes);
    } catch (error) {
      if (!(error instanceof RepcastError)) throw error;
      found++;
    }
  });
  fc.assert(property, { seed: 20_400_507, numRuns: IS_FULL_RUN ? 3000 : 200 });
  expect(found).toBeGreaterThan(0);
}, 600_000);

test("a queue of a newer format, or a file that is no queue, is refused with the way on", () => {
  const { folder, file } = filled();
  new Database(file).exec("PRAGMA user_version = 999").close();
  expect(() => Queue.open(folder)).toThrow(/format 999.*newer Repcast/);
  expect(() => QueueView.read(folder)).toThrow(/format 999/);
  writeFileSync(file, "not a database ".repeat(100));
  expect(() => Queue.open(folder)).toThrow(/not a database.*Damage/);
  expect(() => Queue.open(join(file, "below"))).toThrow(/cannot be used.*set data to another folder/);
});
