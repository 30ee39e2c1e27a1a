import { expect, test } from "vitest";
import { FIRST_ROWS, restUntil, rowsAfter } from "../../../src/server/snapshots/pace.js";

const limit = { rows: 1000, bytes: 1_000_000 };
const rowsOf = (count: number, width: number) => ({ rows: Array(count).fill([]), bytes: count * width });

test("chunks grow while reads are quick and small, and shrink when they are wide or slow", () => {
  expect(rowsAfter(limit, rowsOf(1000, 10), 5)).toBe(4000);
  expect(rowsAfter(limit, rowsOf(10, 100_000), 5)).toBe(10);
  expect(rowsAfter(limit, rowsOf(1, 50_000_000), 5)).toBe(1);
  expect(rowsAfter(limit, rowsOf(1000, 10), 1000)).toBe(500);
  expect(rowsAfter(limit, rowsOf(0, 0), 60_000)).toBe(FIRST_ROWS);
});

test("a rate spaces the reads from their starts", () => {
  expect([restUntil(100, 50, 25), restUntil(100, 50, undefined)]).toEqual([2100, 0]);
});
