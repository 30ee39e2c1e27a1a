import { expect, test } from "vitest";
import { mediansOf } from "../../../bench/measure/figures.js";
import { median, percentile, rateOf } from "../../../bench/measure/statistics.js";

test("a median is the middle by number, or halfway between the two in the middle", () => {
  expect(median([100, 9, 20])).toBe(20);
  expect(median([100, 9, 20, 10])).toBe(15);
  expect(() => median([])).toThrow("nothing");
});

test("a percentile is a value that was measured", () => {
  const values = Array.from({ length: 200 }, (_, index) => 200 - index);
  expect([0, 50, 99, 100].map((percent) => percentile(values, percent))).toEqual([1, 100, 198, 200]);
});

test("each metric has its own median, over the runs that have it", () => {
  expect(mediansOf([{ rate: 3, bytes: 0 }, { rate: 1, bytes: 10 }, { rate: 2 }])).toEqual({ rate: 2, bytes: 5 });
});

test("a rate leaves out the time before the first arrival, and the messages that came with it", () => {
  const arrivals = [
    { atMs: 9000, messages: 500 },
    { atMs: 9100, messages: 600 },
    { atMs: 11_000, messages: 2500 },
  ];
  expect(rateOf(arrivals)).toBe(1000);
});

test("messages that arrive all at once have no rate", () => {
  const first = { atMs: 1, messages: 5 };
  for (const arrivals of [[], [first], [first, { atMs: 1, messages: 9 }], [first, { atMs: 2, messages: 5 }]]) {
    expect(() => rateOf(arrivals)).toThrow("Raise --scale");
  }
});
