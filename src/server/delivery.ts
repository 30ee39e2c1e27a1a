import { setImmediate as nextTurn } from "node:timers/promises";
import type { Subscription } from "../config/subscriptions.js";
import type { Connector } from "../contracts/connector.js";
import { unlessAborted } from "../contracts/deadline.js";
import type { QueuedChange } from "../model/change.js";
import { RepcastError } from "../model/errors.js";
import type { Cursor } from "../queue/cursor.js";
import { gapError } from "../queue/gap.js";
import type { Queue } from "../queue/queue.js";
import { changeId, describeRow, type Outgoing } from "../render/composer.js";
import { createComposer, NO_SIZE_LIMIT } from "../render/create-composer.js";
import { transactionAddress } from "../render/transaction-renderer.js";
import { type Batch, Feed } from "./feed.js";
import { Ledger } from "./ledger.js";
import type { Reporter } from "./reporter.js";
import { type Attempt, supervise, type Task } from "./retry.js";
import type { Shutdown } from "./shutdown.js";
import { skim } from "./skim.js";

/** A write that takes this long shows as blocked, even if the peer gives no reason. */
const SLOW_WRITE_MS = 3000;

function suspension(problem: string): RepcastError {
  const remedy =
    "The subscription is suspended and loses nothing. Mend that and reload with SIGHUP, or set onError: skip.";
  return new RepcastError("event", problem.replace(/\.$/, ""), remedy);
}

export interface DeliveryContext {
  readonly queue: Queue;
  readonly stopping: AbortSignal;
  /** Aborts once the source will add nothing more to the queue, or the agent stops. */
  readonly inputEnded: AbortSignal;
  readonly isOnce: boolean;
  progressed(): void;
}

/** Takes one subscription's messages from the queue to its destination. */
export class Delivery implements Task {
  private hasTried = false;
  private stopSkimming: () => void = () => undefined;

  constructor(
    private readonly subscription: Subscription,
    readonly cursor: Cursor,
    readonly reporter: Reporter,
    private readonly context: DeliveryContext,
  ) {}

  /** How many queued changes it has yet to look at. */
  get backlog(): number {
    return this.context.queue.head(this.cursor.source) - this.cursor.checkpoint.sequence;
  }

  /** Whoever runs a broker may mend a password or a right at any time, and capture must go on until then. */
  retriesRefusals(): boolean {
    return !this.context.isOnce;
  }

  async run(shutdown: Shutdown): Promise<RepcastError | undefined> {
    this.startSkimming();
    return supervise(this, shutdown).finally(() => this.stopSkimming());
  }

  async attempt({ signal, succeeded }: Attempt): Promise<"done"> {
    const { destination, target, recipe } = this.subscription;
    const { inputEnded, stopping } = this.context;
    this.requireNoGap();
    if (this.hasTried && inputEnded.aborted && this.backlog === 0) return "done";
    this.hasTried = true;
    const onBlocked = (reason: string | null): void => this.showBlocked(reason);
    const opening = destination.kind.open({ ...destination.settings, target, signal, onBlocked });
    const connector = await unlessAborted(opening, stopping);
    this.stopSkimming();
    try {
      const limit =
        recipe.per === "transaction" ? await connector.sizeLimit(transactionAddress(recipe)) : NO_SIZE_LIMIT;
      await this.deliver(connector, Math.min(limit, NO_SIZE_LIMIT), succeeded);
      return "done";
    } finally {
      this.startSkimming();
      await connector.close();
    }
  }

  private startSkimming(): void {
    this.stopSkimming = skim(this.context.queue, this.cursor, this.subscription.recipe);
  }

  private async deliver(connector: Connector, sizeLimit: number, succeeded: () => void): Promise<void> {
    const { queue, stopping, inputEnded, progressed } = this.context;
    const { recipe, onError } = this.subscription;
    const skip = (queued: QueuedChange, error: RepcastError): void =>
      this.setAside(changeId(queued), [queued], error.message);
    const composer = createComposer(recipe, this.cursor.checkpoint, sizeLimit);
    const feed = new Feed(queue, this.cursor, composer, onError === "skip" ? skip : undefined);
    const ledger = new Ledger(this.cursor, sizeLimit);
    while (!stopping.aborted) {
      this.requireNoGap();
      if (!feed.isAtHead) {
        await this.send(connector, feed.next(), ledger);
        progressed();
      }
      succeeded();
      this.reporter.update({ state: "running" });
      if (!feed.isAtHead) await nextTurn();
      else if (inputEnded.aborted) return;
      else await queue.nextCommit(inputEnded).catch(() => undefined);
    }
  }

  private async send(connector: Connector, { outgoing, checkpoint, failure }: Batch, ledger: Ledger): Promise<void> {
    for (let rest = outgoing; rest.length > 0; ) {
      this.requireNoGap();
      const slow = setTimeout(() => this.showSlow(), SLOW_WRITE_MS);
      const receipt = await connector.write(rest.map(({ message }) => message)).finally(() => clearTimeout(slow));
      const refusals = new Map(receipt.refusals.map((refusal) => [refusal.index, refusal]));
      try {
        for (const [index, sent] of rest.slice(0, receipt.settled).entries()) {
          const refusal = refusals.get(index);
          if (refusal && !refusal.dropped) this.refused(sent, refusal.reason);
          ledger.settle(sent, refusal ? "withheld" : "confirmed");
        }
      } finally {
        ledger.moveCursor();
      }
      rest = rest.slice(receipt.settled);
    }
    this.cursor.move(checkpoint);
    if (failure) throw suspension(failure.message);
  }

  private refused({ message: { id, key, properties }, changes }: Outgoing, reason: string): void {
    const problem = `${properties.table ? describeRow(properties.table, key) : `transaction ${id}`}: ${reason}`;
    if (this.subscription.onError === "suspend") throw suspension(problem);
    this.setAside(id, changes, problem);
  }

  private setAside(event: string, changes: readonly QueuedChange[], reason: string): void {
    this.cursor.setAside(event, changes, reason);
    this.reporter.skipped(event, reason);
  }

  private requireNoGap(): void {
    const { gap, subscription } = this.cursor;
    if (gap) throw gapError(subscription, gap);
  }

  private showSlow(): void {
    if (this.reporter.health.state !== "blocked") this.showBlocked("the destination is slow to confirm");
  }

  private showBlocked(reason: string | null): void {
    if (reason) this.reporter.blocked(reason);
    else this.reporter.update({ state: "running" });
  }
}
