import { median } from "./statistics.js";

export const METRICS = [
  /** Changes a second, up to the last message at the broker: from the first, or for Repcast from when it began to read. */
  "rate",
  /** Changes a second, from the contender's start to the last message. */
  "rateFromStart",
  "secondsFromStart",
  "messages",
  "bytes",
  "bytesPerMessage",
  "megabytesPerSecond",
  "peakMegabytes",
  /** CPU time for each change, in microseconds: the contender's, the database's and the broker's. */
  "cpuMicros",
  "databaseCpuMicros",
  "brokerCpuMicros",
  "p50Ms",
  "p99Ms",
  "maxMs",
  /** What the load achieved. */
  "transactionsPerSecond",
  /** The share of the load's changes that were at the broker when it ended, and how long the rest took. */
  "keptUpPercent",
  "catchUpSeconds",
] as const;

export type Metric = (typeof METRICS)[number];

/** What one run measured. */
export type Figures = Partial<Record<Metric, number>>;

export function mediansOf(runs: readonly Figures[]): Figures {
  const medians: Figures = {};
  for (const metric of METRICS) {
    const values = runs.flatMap((run) => run[metric] ?? []);
    if (values.length > 0) medians[metric] = median(values);
  }
  return medians;
}
