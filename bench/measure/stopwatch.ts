import { createInterface } from "node:readline";
import { kcatProgram } from "../../tools/servers/index.js";
import { startChild } from "./child.js";
import type { Defer } from "./cleanup.js";

/** SQL for a text that holds the microsecond at which it was written, and that reads the same in every format. */
export const STAMP_SQL = "'stamp-' || (extract(epoch FROM clock_timestamp()) * 1000000)::bigint";
const STAMP = /stamp-(\d+)/;
/** A fetch is answered as soon as there is a message, and the next one follows at once. */
const CONSUMER_SETTINGS = ["fetch.wait.max.ms=100", "fetch.min.bytes=1", "socket.nagle.disable=true"];

export interface Receipt {
  readonly writtenAtMs: number;
  readonly receivedAtMs: number;
}

export interface Stopwatch {
  /** By the message's key, so that a repeat cannot stand in for a missing one. */
  readonly receipts: ReadonlyMap<string, Receipt>;
  /** Throws if the consumer has failed. */
  check(): void;
}

/** The database's clock, to a fraction of a millisecond: Date.now() is too coarse, except at the moment that it ticks. */
function wallClock(): () => number {
  const tickMs = Date.now() + 2;
  while (Date.now() < tickMs);
  const offsetMs = Date.now() - performance.now();
  return () => offsetMs + performance.now();
}

/** Consumes a topic with kcat, and notes when each stamped message comes. */
export async function startStopwatch(kafkaAddress: string, topic: string, defer: Defer): Promise<Stopwatch> {
  const settings = CONSUMER_SETTINGS.flatMap((setting) => ["-X", setting]);
  const args = ["-C", "-b", kafkaAddress, "-t", topic, "-o", "beginning", "-q", "-u", "-f", "%k\t%s\n", ...settings];
  const consumer = startChild({ program: await kcatProgram(), args }, defer);
  const now = wallClock();
  const receipts = new Map<string, Receipt>();
  createInterface(consumer.process.stdout).on("line", (line) => {
    const [key, micros] = [line.slice(0, line.indexOf("\t")), STAMP.exec(line)?.[1]];
    if (micros && !receipts.has(key)) receipts.set(key, { writtenAtMs: Number(micros) / 1000, receivedAtMs: now() });
  });
  return { receipts, check: consumer.check };
}
