import type { Defer } from "../measure/cleanup.js";
import type { Sample } from "../measure/statistics.js";
import type { Tables } from "../sources/source.js";
import type { Broker, Inbox } from "./broker.js";

const POLL_INTERVAL_MS = 25;

/** A message as Repcast sent it, for a bare loop to send again. */
export interface Specimen {
  readonly id: string;
  readonly contentType: string;
  readonly properties: Record<string, string>;
  readonly body: string;
}

export interface QueueInbox extends Inbox {
  /** Consumes so many messages, which must be there. */
  take(count: number): Promise<Specimen[]>;
}

export interface QueueBroker extends Broker {
  openInbox(tables: Tables, defer: Defer): Promise<QueueInbox>;
}

type Queue = Pick<QueueInbox, "url" | "name" | "count" | "bytes" | "take">;

/** A queue that tells only its present length, so that arrivals are timed by asking often. */
export function polledInbox(queue: Queue): QueueInbox {
  const arrivals: Sample[] = [];
  return {
    ...queue,
    target: { queue: queue.name },
    pollIntervalMs: POLL_INTERVAL_MS,
    async count(): Promise<number> {
      const messages = await queue.count();
      if (messages > (arrivals.at(-1)?.messages ?? 0)) arrivals.push({ atMs: Date.now(), messages });
      return messages;
    },
    arrivals: () => arrivals,
  };
}
