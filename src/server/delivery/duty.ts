import { untilAborted } from "../../contracts/deadline.js";
import { classified, type RepcastError } from "../../model/errors.js";
import { suspensionReason } from "../../queue/halts.js";
import { type Shutdown, Stopper } from "../shutdown.js";
import { Delivery } from "./delivery.js";
import type { Post } from "./post.js";
import { skim } from "./skim.js";

/** Keeps one subscription delivering through a shift, and stands it down while its cursor is changed from outside. */
export class Duty {
  /** Whether it delivers nothing until an operator acts. */
  isHalted = false;
  isOver = false;
  private isUnreadable = false;
  private turn?: { readonly stopper: Stopper; readonly ended: Promise<unknown> };
  /** It never rejects. */
  private interlude?: Promise<unknown>;

  constructor(
    readonly post: Post,
    readonly shutdown: Shutdown,
  ) {}

  /** How many queued changes it has yet to look at. */
  get backlog(): number {
    const { queue, cursor } = this.post;
    return queue.head(cursor.source) - cursor.checkpoint.sequence;
  }

  async run(): Promise<RepcastError | undefined> {
    for (;;) {
      while (this.interlude) await this.interlude;
      const stopper = new Stopper(this.shutdown);
      const ended = this.takeTurn(stopper).finally(() => stopper.cut());
      this.turn = { stopper, ended };
      const failure = await ended;
      if (this.interlude) continue;
      this.isOver = this.isHalted = true;
      return failure;
    }
  }

  /** Lets the writes in flight finish, and starts again after `work`, which may change the stored cursor. */
  whileStopped<Result>(work: () => Promise<Result> | Result): Promise<Result> {
    const { queue, cursor } = this.post;
    const done = Promise.resolve(this.interlude).then(async () => {
      this.turn?.stopper.stop();
      await this.turn?.ended;
      queue.flush();
      const result = await work();
      queue.flush();
      cursor.reload();
      return result;
    });
    const interlude = Promise.allSettled([done]).then(() => {
      if (this.interlude === interlude) this.interlude = undefined;
    });
    this.interlude = interlude;
    return done;
  }

  /** Breaks off what is in flight, and leaves the backlog to whoever reads it next. */
  async forfeit(): Promise<void> {
    if (this.backlog === 0) return;
    const { queue, cursor } = this.post;
    const skipping = this.whileStopped(() => queue.skipBacklog(cursor));
    this.turn?.stopper.cut();
    await skipping;
  }

  /** Gives up the backlog of a best-effort subscription. False if it cannot, as behind a gap or damage. */
  shed(reasonToDrop: string): boolean {
    if (this.isUnreadable || this.isOver || this.post.cursor.gap) return false;
    if (this.interlude) return true;
    const skimming = { signal: this.shutdown.stopping, reasonToDrop, endsAtHead: true };
    this.whileStopped(() => skim(this.post, skimming)).catch((error: unknown) => {
      this.isUnreadable = classified(error).kind === "integrity";
    });
    this.turn?.stopper.cut();
    return true;
  }

  private async takeTurn(stopper: Stopper): Promise<RepcastError | undefined> {
    const { cursor, reporter, inputEnded, isOnce } = this.post;
    this.isHalted = false;
    reporter.update({ state: cursor.suspended ? "suspended" : "starting" });
    if (cursor.suspended) reporter.log.warn(suspensionReason(cursor.subscription, cursor.suspended));
    const failure = cursor.suspended ? undefined : await new Delivery(this.post, stopper).run();
    this.isHalted = failure !== undefined || cursor.suspended !== null;
    if (this.isHalted && !isOnce) await untilAborted(AbortSignal.any([stopper.stopping, inputEnded]));
    return failure;
  }
}
