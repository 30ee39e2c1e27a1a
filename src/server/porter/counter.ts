import { EventEmitter, once } from "node:events";
import type { Office } from "../../messaging/office.js";

export type Work<Result> = (office: Office) => Promise<Result>;

/**
 * Lends the inlets the porter's connection, whichever it now is. They keep their messages through an outage of the
 * database, because a broker counts each return against a message, and in the end discards it.
 */
export class Counter {
  /** What ended the present connection, for the porter to report. */
  failure?: unknown;
  private office?: Office;
  private unfinished = 0;
  private readonly events = new EventEmitter().setMaxListeners(0);

  /** Whether some work that failed has yet to succeed. */
  get isInArrears(): boolean {
    return this.unfinished > 0;
  }

  open(office: Office): void {
    [this.office, this.failure] = [office, undefined];
    this.events.emit("opened");
  }

  close(): void {
    this.office = undefined;
  }

  /** Work that fails is done again on the next connection, until `signal` aborts. */
  async use<Result>(work: Work<Result>, signal: AbortSignal): Promise<Result> {
    let done = await this.tryOnce(work, signal);
    if (done) return done.result;
    this.unfinished++;
    try {
      while (!done) done = await this.tryOnce(work, signal);
      return done.result;
    } finally {
      this.unfinished--;
    }
  }

  private async tryOnce<Result>(work: Work<Result>, signal: AbortSignal): Promise<{ result: Result } | undefined> {
    while (!this.office) await once(this.events, "opened", { signal });
    const { office } = this;
    try {
      return { result: await work(office) };
    } catch (error) {
      if (this.office === office) [this.office, this.failure] = [undefined, error];
      return undefined;
    }
  }
}
