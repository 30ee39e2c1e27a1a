import { setTimeout as sleep } from "node:timers/promises";
import type { Messaging } from "../../config/messaging.js";
import { unlessAborted } from "../../contracts/deadline.js";
import { type Feed, Office } from "../../messaging/office.js";
import { combined, type RepcastError } from "../../model/errors.js";
import type { FeedHealth } from "../../model/health.js";
import { Reporter } from "../reporter.js";
import { type Attempt, supervise, type Task } from "../retry.js";
import { type Shutdown, Stopper } from "../shutdown.js";
import { Inlet } from "./inlet.js";

const ROUND_EVERY_MS = 1000;
/** While messages wait for room, it looks this soon, and half as often each time that it finds none. */
const SOONEST_LOOK_MS = 10;
/** A sweep that has handled so many rows may have left more. */
const FULL_SWEEP = 1000;

export interface PorterContext {
  readonly isOnce: boolean;
  readonly shutdown: Shutdown;
  progressed(): void;
}

interface Running {
  readonly inlet: Inlet;
  readonly stopper: Stopper;
  readonly ended: Promise<RepcastError | undefined>;
}

function nameOf({ endpoint, place }: Feed): string {
  return `${endpoint}?${new URLSearchParams(place)}`;
}

function healthOf({ feed, reporter }: Inlet): FeedHealth {
  const { state, reason = null, lastError = null } = reporter.health;
  return { name: nameOf(feed), state, reason, waiting: feed.waiting, lastError };
}

/** Tells a database its endpoints, sweeps its queue tables, and runs an inlet for each of its feeds. */
export class Porter implements Task {
  private readonly running = new Map<number, Running>();
  private lookInMs = ROUND_EVERY_MS;
  /** Whether a message has been deposited since it last quickened its pace. */
  private hasMoved = false;
  private resting = new AbortController();

  constructor(
    private readonly messaging: Messaging,
    readonly reporter: Reporter,
    private readonly context: PorterContext,
  ) {}

  /** Messaging may be installed, or a right granted, at any time, and subscriptions must go on until then. */
  retriesRefusals(): boolean {
    return !this.context.isOnce;
  }

  async attempt({ signal, succeeded }: Attempt): Promise<"done"> {
    const { database, endpoints } = this.messaging;
    const { shutdown, isOnce } = this.context;
    const office = await unlessAborted(Office.open(database, signal), shutdown.stopping);
    try {
      await office.requireSending();
      await office.announce(endpoints);
      this.reporter.log.info(`SQL can name ${["local", ...endpoints.map(({ name }) => name)].join(", ")}`);
      await (isOnce ? this.makeOneRound(office) : this.makeRounds(office, succeeded));
      return "done";
    } finally {
      for (const { stopper } of this.running.values()) stopper.stop();
      await Promise.all([...this.running.values()].map(({ ended }) => ended));
      await this.signOff(office).catch(() => undefined);
      this.running.clear();
      await office.close();
    }
  }

  private async makeOneRound(office: Office): Promise<void> {
    while ((await office.sweep()) >= FULL_SWEEP) this.context.progressed();
    await this.look(office);
    const failures = await Promise.all([...this.running.values()].map(({ ended }) => ended));
    const errors = failures.filter((failure) => failure !== undefined);
    if (errors.length > 0) throw combined(errors);
  }

  private async makeRounds(office: Office, succeeded: () => void): Promise<void> {
    const { stopping } = this.context.shutdown;
    for (let sweepAtMs = 0; !stopping.aborted; ) {
      if (performance.now() >= sweepAtMs)
        sweepAtMs = performance.now() + ((await office.sweep()) >= FULL_SWEEP ? 0 : ROUND_EVERY_MS);
      await this.look(office);
      succeeded();
      this.resting = new AbortController();
      const signal = AbortSignal.any([stopping, this.resting.signal]);
      const restMs = Math.min(this.lookInMs, Math.max(0, sweepAtMs - performance.now()));
      await sleep(restMs, undefined, { signal }).catch(() => undefined);
    }
  }

  private async look(office: Office): Promise<void> {
    const { running } = this;
    const feeds = new Map((await office.feeds(this.messaging.prefetch)).map((feed) => [feed.id, feed]));
    this.lookInMs = Math.min(2 * this.lookInMs, ROUND_EVERY_MS);
    for (const [id, { inlet, stopper }] of running) {
      const feed = feeds.get(id);
      const hasGivenUp = inlet.reporter.health.state === "suspended";
      if (feed && !(hasGivenUp && feed.isRemoved && !inlet.feed.isRemoved)) inlet.update(feed);
      else if (running.delete(id)) stopper.cut();
    }
    for (const feed of feeds.values()) if (!running.has(feed.id)) this.start(feed, office);
    this.reporter.update({ state: "running", feeds: [...running.values()].map(({ inlet }) => healthOf(inlet)) });
  }

  private start(feed: Feed, office: Office): void {
    const { endpoints, prefetch } = this.messaging;
    const { shutdown, isOnce, progressed } = this.context;
    const { listener: bus, subscription } = endpoints.find(({ name }) => name === feed.endpoint) ?? {};
    if (!bus || !subscription) return;
    const stopper = new Stopper(shutdown);
    const reporter = new Reporter(this.reporter.log.child({ feed: nameOf(feed) }), () => undefined);
    const inlet = new Inlet(feed, reporter, {
      ...{ office, bus, connection: subscription.destination.settings, prefetch, isOnce, stopping: stopper.stopping },
      progressed: () => {
        progressed();
        this.hasMoved = true;
      },
      wantsRoom: () => this.lookSoon(),
    });
    this.running.set(feed.id, { inlet, stopper, ended: supervise(inlet, stopper).finally(() => stopper.cut()) });
  }

  /** Only a table that has been taking messages is worth a quicker look. */
  private lookSoon(): void {
    if (!this.hasMoved) return;
    this.hasMoved = false;
    this.lookInMs = SOONEST_LOOK_MS / 2;
    this.resting.abort();
  }

  private async signOff(office: Office): Promise<void> {
    for (const { inlet } of this.running.values())
      if (inlet.reporter.health.state === "stopped") await office.noteFeed(inlet.feed.id, false, null);
  }
}
