import { text } from "node:stream/consumers";
import type { Specimen } from "../../brokers/polled-inbox.js";

/** The most messages that may be unconfirmed. */
export const WINDOW = 2000;

/** What a bare loop reads from its standard input. It sends the specimens round and round. */
export interface Job {
  readonly url: string;
  readonly queue: string;
  readonly count: number;
  readonly specimens: readonly Specimen[];
}

export async function readJob(): Promise<Job> {
  return JSON.parse(await text(process.stdin));
}
