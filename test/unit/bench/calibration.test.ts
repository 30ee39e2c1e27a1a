import { expect, test } from "vitest";
import { calibrate, type Trier } from "../../../bench/contenders/debezium/calibration.js";
import type { Tuning } from "../../../bench/contenders/debezium/settings.js";

function trier(rateOf: (tuning: Tuning) => number): Trier {
  return async (runtime, heapMegabytes, batchSizes) =>
    batchSizes
      .map((batchSize) => ({ runtime, batchSize, heapMegabytes }))
      .map((tuning) => ({ ...tuning, rate: rateOf(tuning) }));
}

test("it takes the faster runtime, and the smallest batch and heap that keep 95% of the best rate", async () => {
  const { fastest, smallest } = await calibrate(
    trier(({ runtime, batchSize, heapMegabytes }) => {
      if (runtime === "embedded") return 96;
      const rate = { 2048: 90, 5000: 97 }[batchSize] ?? 100;
      return heapMegabytes < 512 ? rate - 3 : rate;
    }),
  );
  expect(fastest).toEqual({ runtime: "connect", batchSize: 20_000, heapMegabytes: 2048 });
  expect(smallest).toEqual({ runtime: "connect", batchSize: 5000, heapMegabytes: 512 });
});

test("a heap in which Debezium fails is too small", async () => {
  const { smallest } = await calibrate(
    trier(({ heapMegabytes }) => {
      if (heapMegabytes < 128) throw new Error("OutOfMemoryError");
      return 100;
    }),
  );
  expect(smallest.heapMegabytes).toBe(128);
});
