import { setMaxListeners } from "node:events";
import type { Source } from "../config/connections.js";
import { type Config, subscriptionsBySource } from "../config/load.js";
import type { Subscription } from "../config/subscriptions.js";
import type { Log } from "../contracts/log.js";
import { formatDuration } from "../contracts/units.js";
import { combined, type RepcastError } from "../model/errors.js";
import type { Role } from "../model/health.js";
import type { Cursor } from "../queue/cursor.js";
import { Queue } from "../queue/queue.js";
import { Capture } from "./capture.js";
import { Delivery } from "./delivery.js";
import { planEnrolment } from "./enrolment.js";
import { Reporter } from "./reporter.js";
import { type Shutdown, supervise } from "./retry.js";
import { Room } from "./room.js";

/** Below the ten seconds that Docker allows before it kills. */
const SHUTDOWN_DEADLINE_MS = 5000;
const PROGRESS_CHECK_MS = 100;

export interface RunOptions {
  readonly log: Log;
  /** With this, the agent ends once what was committed before is delivered, or after so long without progress. */
  readonly onceTimeoutMs?: number;
}

/** `misconfigured` is a mistake that only the source's catalog could show. */
export type Outcome = "done" | "failed" | "misconfigured";

/** Runs every source's capture and every subscription's delivery, on one queue. */
export class Agent {
  private readonly stopping = new AbortController();
  private readonly deadline = new AbortController();
  private readonly shutdown: Shutdown = { stopping: this.stopping.signal, deadline: this.deadline.signal };
  private readonly deliveries: Delivery[] = [];
  private readonly failures: RepcastError[] = [];
  private readonly unreadSources = new Set<string>();
  private readonly isOnce: boolean;
  private hasProgressed = false;
  /** Subscriptions that keep their history until the configuration has proved sound. */
  private removed: string[] = [];

  constructor(
    private readonly config: Config,
    private readonly options: RunOptions,
  ) {
    this.isOnce = options.onceTimeoutMs !== undefined;
    setMaxListeners(0, this.stopping.signal, this.deadline.signal);
  }

  async run(): Promise<Outcome> {
    const { config } = this;
    const queue = Queue.open(config.dataFolder, config.queue);
    const watchdog = this.watchProgress();
    try {
      const cursors = this.enrol(queue);
      const room = new Room(queue, config.queue, [...cursors.values()]);
      const storage = new Reporter(this.options.log, () => undefined);
      queue.onFailure((error) => storage.retrying(error));
      queue.flush();
      const sources = [...subscriptionsBySource(config)];
      await Promise.all(
        sources.map(([source, subscriptions]) => this.runSource(source, subscriptions, { queue, room, cursors })),
      );
      return this.outcome();
    } finally {
      clearInterval(watchdog);
      queue.close();
    }
  }

  /** Lets the writes in flight finish, up to the deadline. Called again, it waits no longer. */
  stop(): void {
    if (this.stopping.signal.aborted) this.deadline.abort();
    this.stopping.abort();
    setTimeout(() => this.deadline.abort(), SHUTDOWN_DEADLINE_MS).unref();
  }

  private enrol(queue: Queue): Map<Subscription, Cursor> {
    const { errors, warnings, removed, restart, rename } = planEnrolment(this.config, queue);
    if (errors.length > 0) throw combined(errors);
    for (const warning of warnings) this.options.log.warn(warning);
    this.removed = [...removed];
    for (const name of restart) queue.forget(name);
    for (const { from, to } of rename) queue.rename(from, to);
    const cursorOf = ({ name, source, start, recipe }: Subscription): Cursor =>
      queue.cursor(name, source.settings.name, start, recipe);
    return new Map(this.config.subscriptions.map((subscription) => [subscription, cursorOf(subscription)]));
  }

  private async runSource(
    source: Source,
    subscriptions: readonly Subscription[],
    { queue, room, cursors }: { queue: Queue; room: Room; cursors: ReadonlyMap<Subscription, Cursor> },
  ): Promise<void> {
    const { name } = source.settings;
    const { stopping } = this.shutdown;
    const reporterFor = (role: Role, own: string): Reporter =>
      new Reporter(this.options.log.child({ [role]: own }), (health) => queue.report(role, own, health));
    const progressed = (): void => {
      this.hasProgressed = true;
    };
    const context = { queue, room, stopping, isOnce: this.isOnce, progressed };
    const prepared = (): void => {
      for (const subscription of this.removed.splice(0)) queue.forget(subscription);
    };
    const input = new AbortController();
    setMaxListeners(0, input.signal);
    const capture = new Capture(source, subscriptions, reporterFor("reader", name), { ...context, prepared });
    this.unreadSources.add(name);
    const capturing = supervise(capture, this.shutdown).then((failure) => {
      if (!failure && !stopping.aborted) this.unreadSources.delete(name);
      if (failure?.kind === "configuration") this.stop();
      input.abort();
      return failure;
    });
    const delivering = [...cursors]
      .filter(([subscription]) => subscriptions.includes(subscription))
      .map(async ([subscription, cursor]) => {
        const reporter = reporterFor("subscription", subscription.name);
        const delivery = new Delivery(subscription, cursor, reporter, { ...context, inputEnded: input.signal });
        this.deliveries.push(delivery);
        await Promise.race([capture.surveyed, capturing]);
        return delivery.run(this.shutdown);
      });
    this.failures.push(...(await Promise.all([capturing, ...delivering])).filter((failure) => failure !== undefined));
  }

  private watchProgress(): NodeJS.Timeout | undefined {
    const { onceTimeoutMs, log } = this.options;
    if (onceTimeoutMs === undefined) return undefined;
    let progressMs = performance.now();
    return setInterval(() => {
      if (this.hasProgressed) progressMs = performance.now();
      this.hasProgressed = false;
      if (this.deadline.signal.aborted || performance.now() - progressMs < onceTimeoutMs) return;
      log.warn(`no progress for ${formatDuration(onceTimeoutMs)}`);
      this.stopping.abort();
      this.deadline.abort();
    }, PROGRESS_CHECK_MS);
  }

  private outcome(): Outcome {
    const { log } = this.options;
    if (this.failures.some(({ kind }) => kind === "configuration")) return "misconfigured";
    if (!this.isOnce) return this.stopping.signal.aborted ? "done" : "failed";
    const behind = this.deliveries.filter(({ backlog, cursor }) => backlog > 0 && !cursor.gap);
    for (const { reporter, backlog } of behind)
      reporter.log.error(`${backlog} queued changes are undelivered, and kept`);
    if (this.failures.length > 0) return "failed";
    for (const source of this.unreadSources) log.error(`the log of ${source} was not read to its end`);
    return behind.length + this.unreadSources.size > 0 ? "failed" : "done";
  }
}
