import { untilAborted } from "../../contracts/deadline.js";
import type { RepcastError } from "../../model/errors.js";
import { suspensionReason } from "../../queue/halts.js";
import { type Shutdown, Stopper } from "../shutdown.js";
import { Delivery } from "./delivery.js";
import { dropMessages, type Post } from "./post.js";
import { skim } from "./skim.js";

/** Keeps one subscription delivering through a shift, and stands it down while its cursor is changed from outside. */
export class Duty {
  /** Whether it delivers nothing until an operator acts. */
  isHalted = false;
  isOver = false;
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

  /** Gives up the backlog of a best-effort subscription. A failure leaves it for the next call. */
  shed(reason: string): void {
    if (this.interlude || this.isOver) return;
    const discard = (count: number): void => dropMessages(this.post, count, reason);
    const shedding = this.whileStopped(() =>
      skim(this.post, { signal: this.shutdown.stopping, discard, endsAtHead: true }),
    );
    shedding.catch(() => undefined);
    this.turn?.stopper.cut();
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
