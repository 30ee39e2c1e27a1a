import { readFileSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { expect, onTestFinished, test } from "vitest";
import { readStatus } from "../../../src/operations/status.js";
import { Queue } from "../../../src/queue/queue.js";
import { peek } from "../../../src/queue/view.js";
import { readAll, temporaryFolder, transactionOf, writerFor } from "./support.js";

function ofFormat1(): string {
  const folder = temporaryFolder();
  new Database(join(folder, "queue.db")).exec(readFileSync(new URL("format-1.sql", import.meta.url), "utf8")).close();
  return folder;
}

function open(folder: string): Queue {
  const queue = Queue.open(folder);
  onTestFinished(() => queue.close());
  return queue;
}

const valuesOf = (changes) => changes.map(({ change }) => change.new[0]);

function expectWhole(queue) {
  const [exception] = queue.exceptions.all("main");
  expect(valuesOf(readAll(queue))).toEqual(["one", "two", "three", "row"]);
  expect([exception.reason, valuesOf(queue.exceptions.changesOf(exception))]).toEqual(["it was too large", ["two"]]);
  expect(queue.cursorRecords()).toMatchObject([{ sequence: 2, delivered: 1, dropped: 0, suspended: null }]);
  expect(queue.scansOf("main")).toMatchObject([{ place: '["row"]', through: 4 }]);
  expect([queue.bookmark("db").position, queue.lastDeliveryId(), queue.recipe(1)]).toEqual(["p4", 1, {}]);
}

test("format 1 is read whole, and left as it is, by a command that only reads", () => {
  const folder = ofFormat1();
  const before = readFileSync(join(folder, "queue.db"));
  peek(folder, expectWhole);
  expect(readStatus({ dataFolder: folder, subscriptionNames: [] }).subscriptions).toMatchObject([{ backlog: 2 }]);
  expect(readFileSync(join(folder, "queue.db")).equals(before)).toBe(true);
});

test("an agent upgrades format 1, and goes on with all that it held", () => {
  const queue = open(ofFormat1());
  expectWhole(queue);
  const { writer } = writerFor(queue);
  writer.begin(transactionOf(6));
  writer.settle("xa", "commit", "p6");
  queue.flush();
  const [exception] = queue.exceptions.all("main");
  queue.controls.requeue(exception, "db", queue.exceptions.changesOf(exception));
  expect(valuesOf(readAll(queue, 4))).toEqual(["prepared", "two"]);
});

test("an upgraded queue has the tables, columns and indexes of a new one", () => {
  const sql = `SELECT owner.name AS owner, field.name, field.type, "notnull", nullif(dflt_value, 'NULL')
               FROM sqlite_schema owner LEFT JOIN pragma_table_info(owner.name) field ORDER BY 1, cid`;
  expect(open(ofFormat1()).store.all(sql)).toEqual(open(temporaryFolder()).store.all(sql));
});
