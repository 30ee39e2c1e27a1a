import type { Server } from "../../tools/servers/index.js";
import type { Defer } from "../measure/cleanup.js";
import type { Sample } from "../measure/statistics.js";
import type { Tables } from "../sources/source.js";

/** The full compiler, a heap whose pages no run has to fault in, and a collector that is idle between its pauses. */
export const BROKER_JVM_FLAGS: readonly string[] = ["-Xms2g", "-Xmx2g", "-XX:+AlwaysPreTouch", "-XX:+UseParallelGC"];

/** The fresh topics or queue of one run. */
export interface Inbox {
  readonly url: string;
  /** The queue's name, or what the topics' names begin with. */
  readonly name: string;
  /** The keys of a subscription's `to` that lead here. */
  readonly target: Readonly<Record<string, string>>;
  readonly pollIntervalMs: number;
  /** How many messages a consumer could have now. */
  count(): Promise<number>;
  /** How the messages came in, as far as `count` has seen. */
  arrivals(): readonly Sample[];
  bytes(): Promise<number>;
}

export interface Broker {
  readonly server: Server;
  readonly version: string;
  openInbox(tables: Tables, defer: Defer): Promise<Inbox>;
}
