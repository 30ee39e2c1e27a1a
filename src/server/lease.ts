import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import { openReader, type Source } from "../config/connections.js";
import { unlessAborted, withDeadline } from "../contracts/deadline.js";
import type { RepcastError } from "../model/errors.js";
import type { Queue } from "../queue/queue.js";
import type { Reporter } from "./reporter.js";
import { type Attempt, supervise, type Task } from "./retry.js";
import { type Shutdown, Stopper } from "./shutdown.js";

const ASK_EVERY_MS = 1000;

/** Holds a source's lock on a connection of its own, or waits for it. It outlasts a reload, so no standby slips in. */
export class Lease implements Task {
  /** False once it has given up. */
  isUsable = true;
  private readonly stopper = new Stopper();
  private readonly grants = new EventEmitter();
  private term?: Stopper;
  private hasAsked = false;
  /** Resolves with the failure that made it give up, if one did. */
  private readonly ended: Promise<RepcastError | undefined>;

  constructor(
    readonly source: Source,
    readonly reporter: Reporter,
    private readonly queue: Queue,
    private readonly isOnce: boolean,
  ) {
    this.ended = supervise(this, this.stopper).finally(() => {
      this.isUsable = false;
    });
  }

  get isHeld(): boolean {
    return this.term !== undefined;
  }

  /** Waits for the lock, and gives a shutdown that cuts in when it is lost. Undefined once `signal` aborts. */
  async held(signal: AbortSignal): Promise<Shutdown | RepcastError | undefined> {
    if (this.term) return this.term;
    const granted = once(this.grants, "granted", { signal }).then(
      ([term]) => term as Shutdown,
      () => undefined,
    );
    return Promise.race([granted, this.ended]);
  }

  /** Resolves once it has found the lock in other hands. */
  async standingBy(signal: AbortSignal): Promise<void> {
    if (this.reporter.health.state !== "standby") await once(this.grants, "refused", { signal });
  }

  async release(): Promise<void> {
    this.stopper.stop();
    await this.ended;
  }

  retriesRefusals(): boolean {
    return this.hasAsked && !this.isOnce;
  }

  async attempt({ signal, succeeded }: Attempt): Promise<never> {
    const { stopping } = this.stopper;
    const { timeoutMs } = this.source.settings;
    const reader = await unlessAborted(openReader(this.source, this.reporter.log, signal), stopping);
    try {
      // The source frees the lock after a whole timeout of silence, so the holder must have given up before.
      const deadline = { timeoutMs: timeoutMs / 2, signal: stopping, what: "confirming the lock" };
      for (let isFirst = true; ; isFirst = false) {
        const isHeld = await withDeadline(reader.tryLock(), deadline);
        this.hasAsked = true;
        if (isFirst) succeeded();
        if (isFirst && !isHeld) this.standBy();
        if (isHeld && !this.term) this.grant(!isFirst);
        await sleep(Math.min(ASK_EVERY_MS, timeoutMs / 4), undefined, { signal: stopping });
      }
    } finally {
      this.term?.cut();
      this.term = undefined;
      await reader.close();
    }
  }

  private standBy(): void {
    this.queue.noteRival(this.source.settings.name, true);
    this.reporter.log.info("another agent has this source, so this one waits as a standby");
    this.reporter.update({ state: "standby", reason: "another agent has this source" });
    this.grants.emit("refused");
  }

  private grant(hasWaited: boolean): void {
    if (hasWaited) this.reporter.log.info("taking over");
    this.reporter.update({ state: "starting" });
    this.term = new Stopper();
    this.grants.emit("granted", this.term);
  }
}
