import { EventEmitter, once } from "node:events";
import { setTimeout as sleep } from "node:timers/promises";
import type { Subscription } from "../config/subscriptions.js";
import type { Bookmark, Reader, SourceTable } from "../contracts/reader.js";
import { combined, type RepcastError } from "../model/errors.js";
import { qualifiedName, type TableName, type TableShape } from "../model/table.js";
import type { Queue } from "../queue/queue.js";
import { newRun } from "../queue/scans.js";
import type { CursorRecord } from "../queue/view.js";
import type { Plan } from "./plan.js";
import { withFormerNames } from "./renames.js";
import type { Reporter } from "./reporter.js";
import type { Task } from "./retry.js";
import { establishedOf, muster, type Roster } from "./roster.js";
import { survey } from "./survey.js";

/** A migration's statements come close together, and one look serves them all. */
const QUIET_MS = 1000;
/** However much DDL there is, looking takes no more than one part in this many of the time. */
const REST_FACTOR = 20;
/** A GRANT mends a problem without any change that the reader would tell. */
const PROBLEM_RETRY_MS = 30_000;
const NOTABLE_SET_UP_MS = 3000;
const SLOW_SET_UP = "new tables wait for open transactions to end";

/** Keeps what a source logs, and each subscription's roster, in step with the source's tables. */
export class Lookout {
  /** Each subscription's roster, once the log has its tables. */
  readonly enlisted = new Map<string, Roster>();
  /** The tables whose rows a shared source has on record as unsent. */
  private owed = new Set<string>();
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
    let traced = table;
    for (const [subscription, { tables }] of this.rosters)
      traced = withFormerNames(traced, subscription, tables[qualifiedName(table)]?.columns);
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
    const notice = setTimeout(() => this.reporter.blocked(SLOW_SET_UP), NOTABLE_SET_UP_MS);
    const added = await reader
      .prepare(plan.captured, this.queue.bookmark(this.source), save)
      .finally(() => clearTimeout(notice));
    signal.throwIfAborted();
    this.enlist(plan, added);
    this.owed = new Set(added?.map(qualifiedName));
    for (const warning of plan.warnings) this.warn(warning);
    this.show(plan.problems);
  }

  /** Clears the source's record of new tables once their rows are delivered. */
  async settle(reader: Reader): Promise<void> {
    const { queue, owed } = this;
    if (owed.size === 0) return;
    const isUnsent = ({ subscription, sequence }: CursorRecord): boolean =>
      queue
        .scansOf(subscription)
        .some((scan) => owed.has(qualifiedName(scan)) && (!scan.isRead || scan.through > sequence));
    if (queue.cursorRecords().some((cursor) => cursor.source === this.source && isUnsent(cursor))) return;
    await reader.settle?.(queue.bookmark(this.source));
    owed.clear();
  }

  /** Follows the catalog beside a stream. It ends only if it finds a gap. */
  following(reader: Reader, save: (bookmark: Bookmark) => void): Task {
    return {
      reporter: this.reporter,
      retriesRefusals: () => true,
      attempt: async ({ signal, succeeded }) => {
        if (this.reporter.health.state !== "retrying") await this.awaitChange(reader, signal);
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

  private async awaitChange(reader: Reader, signal: AbortSignal): Promise<void> {
    const retry = this.reporter.health.problems && setTimeout(() => this.catalogChanged(), PROBLEM_RETRY_MS);
    try {
      while (this.owed.size > 0 && !this.isStale) {
        await sleep(QUIET_MS, undefined, { signal });
        await this.settle(reader);
      }
      if (!this.isStale) await once(this.changes, "changed", { signal });
    } finally {
      clearTimeout(retry);
    }
    await sleep(QUIET_MS, undefined, { signal });
  }

  private enlist({ takenBy }: Plan, added?: readonly SourceTable[]): void {
    const { queue, source } = this;
    // After another agent's turn, the source knows better than the rosters which tables are new.
    const missed = added && queue.hadRival(source) ? new Set(added) : undefined;
    queue.atomically(() => {
      if (queue.hadRival(source)) queue.noteRival(source, false);
      for (const [subscription, tables] of takenBy) {
        const { name } = subscription;
        const earlier = queue.roster<Roster>(name);
        const { roster, due } = muster(subscription, tables, earlier, missed);
        if (JSON.stringify(roster) !== JSON.stringify(earlier)) queue.saveRoster(name, roster);
        this.enlisted.set(name, roster);
        this.withdrawScans(name, roster, due);
        queue.scans.order({ subscription: name, run: newRun(), tables: due, isDue: true });
      }
    });
  }

  /** A scan ends with its table's place in the subscription, and gives way to one of the whole table. */
  private withdrawScans(subscription: string, { tables }: Roster, due: readonly TableName[]): void {
    const again = new Set(due.map(qualifiedName));
    for (const scan of this.queue.scansOf(subscription).filter(({ isRead }) => !isRead)) {
      const name = qualifiedName(scan);
      if (tables[name] && !again.has(name)) continue;
      this.queue.scans.withdraw(scan);
      if (!tables[name])
        this.reporter.log.warn(`${subscription} no longer has ${name}, so its snapshot ends unfinished`);
    }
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
