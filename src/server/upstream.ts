import { setTimeout as sleep } from "node:timers/promises";
import { unlessAborted } from "../contracts/deadline.js";
import type { LogStream } from "../contracts/reader.js";
import { RepcastError } from "../model/errors.js";
import type { Queue } from "../queue/queue.js";

const LOOK_EVERY_MS = 100;

/** A source's reading, as others wait for it. It outlasts each stream. */
export class Upstream {
  /** Set while the log is being read and every subscription has its roster. */
  stream?: Pick<LogStream, "catchUp">;
  /** `read` means that the capture came to its own end, as it does under `--once`. */
  outcome?: "read" | "stopped";

  constructor(
    private readonly source: string,
    private readonly queue: Queue,
  ) {}

  ready(signal: AbortSignal): Promise<void> {
    return this.withStream(async () => undefined, signal);
  }

  /** Resolves once everything that was committed before the call is in the queue. */
  async catchUp(signal: AbortSignal, onMarked?: () => void): Promise<void> {
    await this.withStream((stream) => stream.catchUp(onMarked), signal);
    this.queue.flush();
  }

  private async withStream(
    work: (stream: Pick<LogStream, "catchUp">) => Promise<void>,
    signal: AbortSignal,
  ): Promise<void> {
    while (!this.outcome) {
      try {
        if (this.stream) return await unlessAborted(work(this.stream), signal);
      } catch {
        // The capture reports what failed, and opens another stream.
      }
      await sleep(LOOK_EVERY_MS, undefined, { signal });
    }
    if (this.outcome === "read") return;
    throw new RepcastError("integrity", `the reader of ${this.source} has stopped`, "See repcast status.");
  }
}
