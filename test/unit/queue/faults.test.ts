import { statSync } from "node:fs";
import { join } from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import { Queue } from "../../../src/queue/queue.js";
import { readAll, temporaryFolder, writerFor } from "./support.js";

const HOUR_MS = 3_600_000;

function openQueue(limits?) {
  const folder = temporaryFolder();
  const queue = Queue.open(folder, limits);
  onTestFinished(() => queue.close());
  return { folder, queue, cursor: queue.cursor("main", "db", "now", {}), ...writerFor(queue) };
}

test("a full disk acknowledges nothing, keeps a cursor's move, and lets a new writer go on", () => {
  const { queue, cursor, append, heard } = openQueue();
  append(1, [["one"]]);
  queue.flush();
  const limitPages = (pages: number) => queue.store.execute(`PRAGMA max_page_count = ${pages}`);
  limitPages(1);
  cursor.move({ sequence: 1, parts: 0 });
  append(2, [["x".repeat(100_000)]]);
  expect(() => queue.flush()).toThrow(/disk is full.*Make room/);
  expect(heard).toMatchObject({ stored: ["p1"], failed: [{ kind: "transient" }] });

  limitPages(1_000_000);
  append(3, [["after the hole"]]);
  queue.flush();
  expect([queue.bookmark("db").position, queue.head("db"), queue.cursorRecords()[0].sequence]).toEqual(["p1", 1, 1]);
  writerFor(queue).append(2, [["two"]]);
  queue.flush();
  expect(readAll(queue).map(({ change }) => change.new)).toEqual([["one"], ["two"]]);
});

test("history is kept for retain after its delivery, however long it waited, and then the file shrinks", () => {
  vi.useFakeTimers();
  onTestFinished(() => void vi.useRealTimers());
  const { folder, queue, cursor, append } = openQueue({ maxSize: 2 ** 30, retain: HOUR_MS });
  const later = (hours: number) => {
    vi.setSystemTime(Date.now() + hours * HOUR_MS);
    vi.advanceTimersByTime(10_000);
  };
  append(1, Array(80).fill(["x".repeat(2 ** 20)]));
  later(5);
  expect(queue.hasPruned("db", 0)).toBe(false);
  cursor.move({ sequence: 80, parts: 0 }, { confirmed: 80, withheld: [], sizeLimit: 1 });
  later(0.9);
  expect(queue.hasPruned("db", 0)).toBe(false);
  later(0.2);
  expect([queue.hasPruned("db", 79), queue.lastDeliveryId()]).toEqual([true, 0]);
  queue.store.execute("PRAGMA wal_checkpoint");
  expect(statSync(join(folder, "queue.db")).size).toBeLessThan(40 * 2 ** 20);
});

test("a queue is full only once its history is gone, and until it is within its size again", () => {
  const { queue, cursor, append } = openQueue({ maxSize: 2 ** 20, retain: HOUR_MS });
  const add = (n: number) => {
    append(n, [["x".repeat(100_000)]]);
    queue.flush();
  };
  for (let n = 1; n <= 20; n++) {
    add(n);
    cursor.move({ sequence: n, parts: 0 });
    expect(queue.isFull).toBe(false);
  }
  for (let n = 21; n <= 40; n++) add(n);
  expect([queue.isFull, queue.hasPruned("db", 19), queue.hasPruned("db", 20)]).toEqual([true, true, false]);
  cursor.move({ sequence: 21, parts: 0 });
  queue.flush();
  expect(queue.isFull).toBe(true);
  cursor.move({ sequence: 40, parts: 0 });
  queue.flush();
  expect(queue.isFull).toBe(false);
});

test("a disk that is smaller than maxSize sets the limit", () => {
  const { queue, cursor, append } = openQueue({ maxSize: 2 ** 30, retain: HOUR_MS });
  const capacity = vi.spyOn(queue.store, "capacityBytes", "get").mockReturnValue(74 * 2 ** 20);
  for (let n = 1; n <= 30; n++) {
    append(n, [["x".repeat(2 ** 20)]]);
    queue.flush();
    if (n <= 15) cursor.move({ sequence: n, parts: 0 });
    if (n === 15) expect([queue.isFull, queue.usedBytes < 10 * 2 ** 20]).toEqual([false, true]);
  }
  expect([queue.isFull, queue.hasPruned("db", 15)]).toEqual([true, false]);
  capacity.mockRestore();
  queue.flush();
  expect(queue.isFull).toBe(false);
});

test("a row past the limit stops the reader, and names its table", () => {
  const row = Array(257).fill("x".repeat(2 ** 20));
  expect(() => openQueue().append(1, [row])).toThrow(/a row of s.t has 258MB as text, and the limit is 256MB/);
});
