import type { Inbox } from "../brokers/broker.js";
import type { Defer } from "../measure/cleanup.js";
import type { Named } from "../measure/rounds.js";
import type { Feed } from "../sources/source.js";

export interface Running {
  readonly pid: number;
  readonly startedAtMs: number;
  /** When it began to read the source, if it can read far ahead of what it sends. */
  readingSinceMs?(): number;
  /** Since it was started, for each change. */
  cpuMicros(changes: number): number;
  /** Throws if it has failed. */
  check(): void | Promise<void>;
  /** What it has printed, to explain a run that stalls. */
  log(): string;
  stop(): Promise<void>;
}

/** Something that sends a feed's changes to a broker until it is stopped. */
export interface Tool extends Named {
  start(feed: Feed, inbox: Inbox, defer: Defer): Promise<Running>;
}
