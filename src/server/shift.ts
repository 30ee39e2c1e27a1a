import { setMaxListeners } from "node:events";
import type { Source } from "../config/connections.js";
import type { Subscription } from "../config/subscriptions.js";
import type { RepcastError } from "../model/errors.js";
import type { Role } from "../model/health.js";
import type { Cursor } from "../queue/cursor.js";
import { Capture, type CaptureContext } from "./capture.js";
import { Delivery } from "./delivery.js";
import type { Reporter } from "./reporter.js";
import { supervise } from "./retry.js";
import { type Shutdown, Stopper } from "./shutdown.js";

export interface ShiftContext
  extends Pick<CaptureContext, "queue" | "room" | "isOnce" | "progressed" | "wasPrepared" | "prepared"> {
  /** Ends the capture alone, so that the deliveries can finish. */
  readonly input: Shutdown;
  reporterFor(role: Role, name: string): Reporter;
  /** The configuration does not fit the source. */
  misconfigured(): void;
}

/** One source's capture and deliveries, for as long as the agent has the source and the configuration. */
export class Shift {
  readonly deliveries: Delivery[];
  /** Whether the capture came to its own end. */
  isRead = false;
  private readonly capture: Capture;
  private readonly own: Stopper;
  private readonly input: Stopper;
  private readonly inputEnded = new AbortController();
  private readonly halted = new Set<Cursor>();

  constructor(
    source: Source,
    cursors: ReadonlyMap<Subscription, Cursor>,
    reporter: Reporter,
    shutdowns: readonly Shutdown[],
    private readonly context: ShiftContext,
  ) {
    const { name } = source.settings;
    setMaxListeners(0, this.inputEnded.signal);
    this.own = new Stopper(...shutdowns);
    this.input = new Stopper(this.own, context.input);
    this.capture = new Capture(source, cursors, reporter, {
      ...context,
      stopping: this.input.stopping,
      lookoutReporter: context.reporterFor("lookout", name),
      snapshotReporter: context.reporterFor("snapshots", name),
      isLive: (cursor) => !cursor.gap && !this.halted.has(cursor),
    });
    this.deliveries = [...cursors].map(([subscription, cursor]) => {
      const progressed = (): unknown => this.capture.reading.awaits(cursor) && context.progressed();
      const own = { ...context, progressed, stopping: this.own.stopping, inputEnded: this.inputEnded.signal };
      return new Delivery(subscription, cursor, context.reporterFor("subscription", subscription.name), own);
    });
  }

  /** False if it ended before it knew where another agent had left the source. */
  get hasTakenOver(): boolean {
    return !this.capture.mustTakeOver;
  }

  /** Returns the failures that ended its parts. */
  async run(): Promise<RepcastError[]> {
    const { capture, context } = this;
    const capturing = supervise(capture, this.input).then((failure) => {
      this.isRead = !failure && !this.input.stopping.aborted;
      if (failure?.kind === "configuration") context.misconfigured();
      this.inputEnded.abort();
      return failure;
    });
    const delivering = this.deliveries.map(async (delivery) => {
      await Promise.race([capture.surveyed, capturing]);
      if (capture.mustTakeOver) this.own.stop();
      const failure = await delivery.run(this.own);
      this.halted.add(delivery.cursor);
      return failure;
    });
    const failures = await Promise.all([capturing, ...delivering]);
    this.own.cut();
    return failures.filter((failure) => failure !== undefined);
  }
}
