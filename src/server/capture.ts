import type { Source } from "../config/connections.js";
import type { Subscription } from "../config/subscriptions.js";
import { unlessAborted } from "../contracts/deadline.js";
import type { Reader } from "../contracts/reader.js";
import type { Operation } from "../model/change.js";
import { combined } from "../model/errors.js";
import { qualifiedName, type TableName } from "../model/table.js";
import type { Queue } from "../queue/queue.js";
import { captureFilter, operationsOn } from "../select/capture-filter.js";
import { Intake } from "./intake.js";
import { survey } from "./plan.js";
import type { Reporter } from "./reporter.js";
import type { Attempt, Task } from "./retry.js";
import type { Room } from "./room.js";

export interface CaptureContext {
  readonly queue: Queue;
  readonly room: Room;
  readonly stopping: AbortSignal;
  /** Whether to end once everything that was committed before the start is in the queue. */
  readonly isOnce: boolean;
  progressed(): void;
  /** The source is set up, and nothing of it has been queued yet in this run. */
  prepared(): void;
}

/** Reads one source's log into the queue. */
export class Capture implements Task {
  /** Resolves once the subscriptions have been held against the source's catalog, or it could not be reached. */
  readonly surveyed: Promise<void>;
  private endSurvey: () => void = () => undefined;
  private readonly name: string;
  private isPrepared = false;
  /** How far any attempt has got beyond the stored position. Reading that again is no progress. */
  private furthest = 0;

  constructor(
    private readonly source: Source,
    private readonly subscriptions: readonly Subscription[],
    readonly reporter: Reporter,
    private readonly context: CaptureContext,
  ) {
    this.name = source.settings.name;
    this.surveyed = new Promise((resolve) => {
      this.endSurvey = resolve;
    });
  }

  /** A refusal at the start is a mistake to report. A later one is an outage to wait out. */
  retriesRefusals(): boolean {
    return this.isPrepared && !this.context.isOnce;
  }

  async attempt(attempt: Attempt): Promise<"done" | "again"> {
    const { kind, settings } = this.source;
    let reader: Reader | undefined;
    try {
      if (this.isPrepared) await this.waitForRoom();
      reader = await this.unlessStopping(kind.open({ ...settings, log: this.reporter.log, signal: attempt.signal }));
      if (this.isPrepared) return await this.stream(reader, attempt);
      await this.unlessStopping(this.prepare(reader));
      return this.context.room.reasonToPause(this.name) ? "again" : await this.stream(reader, attempt);
    } finally {
      await reader?.close();
      // Deliveries must not start before a mistake in the configuration has had its turn to stop the agent.
      setImmediate(this.endSurvey);
    }
  }

  private async prepare(reader: Reader): Promise<void> {
    const { queue } = this.context;
    const bookmark = queue.bookmark(this.name);
    const { errors, warnings, captured } = await survey(reader, this.subscriptions, bookmark);
    if (errors.length > 0) throw combined(errors);
    this.endSurvey();
    await reader.prepare(captured, bookmark, (saved) => queue.saveBookmark(this.name, saved));
    this.isPrepared = true;
    this.context.prepared();
    for (const warning of warnings) this.reporter.log.warn(warning);
  }

  private async waitForRoom(): Promise<void> {
    const { room, queue, stopping } = this.context;
    for (let reason = room.reasonToPause(this.name); reason; reason = room.reasonToPause(this.name)) {
      this.reporter.paused(reason);
      await queue.nextCommit(stopping);
    }
  }

  private async stream(reader: Reader, attempt: Attempt): Promise<"done" | "again"> {
    const { name: source, reporter } = this;
    const { queue, room, isOnce } = this.context;
    let steps = 0;
    const progressed = (): void => {
      if (++steps <= this.furthest) return;
      this.furthest = steps;
      this.context.progressed();
    };
    const succeeded = (): void => {
      steps = this.furthest = 0;
      attempt.succeeded();
    };
    const selections = this.subscriptions.map(({ recipe }) => recipe.selection);
    const wants = (table: TableName): Set<Operation> => operationsOn(selections, table);
    const filter = captureFilter(selections, (table) =>
      reporter.log.warn(`the log has changes of ${qualifiedName(table)}, which no subscription takes`),
    );
    const reasonToPause = (): string | undefined => room.reasonToPause(source);
    const bookmark = queue.bookmark(source);
    const intake = new Intake({ source, queue, reporter, filter, wants, reasonToPause, progressed, succeeded });
    try {
      const stream = await this.unlessStopping(reader.stream(bookmark, intake));
      intake.attach(stream);
      reporter.log.info(`reading the log from ${bookmark.position}`);
      reporter.update({ state: "running" });
      const end = isOnce ? stream.catchUp().then(() => "done" as const) : stream.failure;
      const outcome = await this.unlessStopping(Promise.race([end, intake.interruption]));
      queue.flush();
      return outcome;
    } finally {
      intake.close();
    }
  }

  private unlessStopping<Result>(work: Promise<Result>): Promise<Result> {
    return unlessAborted(work, this.context.stopping);
  }
}
