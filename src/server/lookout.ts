import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Subscription } from "../config/subscriptions.js";
import type { Bookmark, Reader, SourceTable } from "../contracts/reader.js";
import { combined, type RepcastError } from "../model/errors.js";
import { qualifiedName, type TableShape } from "../model/table.js";
import type { Queue } from "../queue/queue.js";
import { newRun } from "../queue/scans.js";
import type { Plan } from "./plan.js";
import type { Reporter } from "./reporter.js";
import type { Task } from "./retry.js";
import { establishedOf, muster, type Roster, withFormerNames } from "./roster.js";
import { survey } from "./survey.js";

/** A migration's statements come close together, and one look serves them all. */
const SETTLE_MS = 1000;
/** However much DDL there is, looking takes no more than one part in this many of the time. */
const REST_FACTOR = 20;
/** A GRANT mends a problem without any change that the reader would tell. */
const PROBLEM_RETRY_MS = 30_000;

/** Keeps what a source logs, and each subscription's roster, in step with the source's tables. */
export class Lookout {
  /** Whether another agent has had the source, and may have missed a table that this one adds. */
  followsRival = false;
  private readonly changes = new EventEmitter();
  private isStale = false;
  private rosters = new Map<Subscription, Roster>();
  private readonly said = new Set<string>();

  constructor(
    private readonly source: string,
    private readonly subscriptions: readonly Subscription[],
    private readonly queue: Queue,
    readonly reporter: Reporter,
  ) {}

  catalogChanged(): void {
    this.isStale = true;
    this.changes.emit("changed");
  }

  traceRenames(table: TableShape): TableShape {
    const traced = withFormerNames(table, this.rosters);
    for (const { name, formerly } of traced.columns) {
      if (!formerly) continue;
      this.warn(
        `${name} of ${qualifiedName(table)} may be ${formerly.join(" or ")} under a new name, so it is hidden too`,
      );
    }
    return traced;
  }

  /** The plan's errors are the caller's to act on. */
  async survey(reader: Reader): Promise<Plan> {
    const { queue, subscriptions } = this;
    this.isStale = false;
    const plan = await survey(reader, subscriptions, queue.bookmark(this.source), establishedOf(subscriptions, queue));
    if (plan.errors.length > 0) return plan;
    const rosters = [...plan.takenBy].map(([one, tables]) => [one, muster(one, tables, queue.roster(one.name)).roster]);
    this.rosters = new Map(rosters as [Subscription, Roster][]);
    return plan;
  }

  /** A snapshot is ordered only once the log has its table, so that no row falls between the two. */
  async prepare(reader: Reader, plan: Plan, save: (bookmark: Bookmark) => void, signal: AbortSignal): Promise<void> {
    const added = await reader.prepare(plan.captured, this.queue.bookmark(this.source), save);
    signal.throwIfAborted();
    this.enlist(plan, new Set(this.followsRival ? added : []));
    this.followsRival = false;
    for (const warning of plan.warnings) this.warn(warning);
    this.show(plan.problems);
  }

  /** Follows the catalog beside a stream. It ends only if it finds a gap. */
  following(reader: Reader, save: (bookmark: Bookmark) => void): Task {
    return {
      reporter: this.reporter,
      retriesRefusals: () => true,
      attempt: async ({ signal, succeeded }) => {
        if (this.reporter.health.state !== "retrying") await this.awaitChange(signal);
        const startMs = performance.now();
        const plan = await this.survey(reader);
        const gaps = plan.errors.filter(({ kind }) => kind === "integrity");
        if (gaps.length > 0) throw combined(gaps);
        const restMs = (performance.now() - startMs) * REST_FACTOR;
        if (plan.errors.length > 0) this.show([...plan.errors, ...plan.problems]);
        else await this.prepare(reader, plan, save, signal);
        succeeded();
        await sleep(restMs, undefined, { signal });
        return "again";
      },
    };
  }

  private async awaitChange(signal: AbortSignal): Promise<void> {
    const retry = this.reporter.health.problems && setTimeout(() => this.catalogChanged(), PROBLEM_RETRY_MS);
    if (!this.isStale) await once(this.changes, "changed", { signal }).finally(() => clearTimeout(retry));
    clearTimeout(retry);
    await sleep(SETTLE_MS, undefined, { signal });
  }

  private enlist({ takenBy }: Plan, missed: ReadonlySet<SourceTable>): void {
    const { queue } = this;
    queue.atomically(() => {
      for (const [subscription, tables] of takenBy) {
        const { name } = subscription;
        const earlier = queue.roster<Roster>(name);
        const { roster, due } = muster(subscription, tables, earlier, missed);
        if (JSON.stringify(roster) !== JSON.stringify(earlier)) queue.saveRoster(name, roster);
        queue.scans.order({ subscription: name, run: newRun(), tables: due });
      }
    });
  }

  private show(errors: readonly RepcastError[]): void {
    const problems = [...new Set(errors.map(({ message }) => message))];
    for (const problem of problems)
      if (!this.reporter.health.problems?.includes(problem)) this.reporter.log.error(problem);
    this.reporter.update({ state: "running", problems: problems.length > 0 ? problems : undefined });
  }

  private warn(warning: string): void {
    if (!this.said.has(warning)) this.reporter.log.warn(warning);
    this.said.add(warning);
  }
}
