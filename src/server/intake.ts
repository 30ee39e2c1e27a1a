import type { ChangeSink, LogStream } from "../contracts/reader.js";
import type { Change, Operation, Transaction } from "../model/change.js";
import type { TableName, TableShape } from "../model/table.js";
import type { LogWriter } from "../queue/log-writer.js";
import type { Queue } from "../queue/queue.js";
import type { CaptureFilter } from "../select/capture-filter.js";
import type { Releaser } from "./releaser.js";
import type { Reporter } from "./reporter.js";

/** A stream that stays paused is closed: the source cannot shut down while it waits to send. */
const LONGEST_PAUSE_MS = 15_000;
/** A reader that is keeping up goes from transaction to transaction faster than `status` needs to know. */
const REPORT_EVERY_MS = 1000;
/** Short pauses are how a full queue sets the pace, and are not worth a word. */
const NOTABLE_PAUSE_MS = 1000;

export interface IntakeContext extends Pick<ChangeSink, "takesCalls" | "wants" | "isScanning" | "catalogChanged"> {
  readonly source: string;
  readonly queue: Queue;
  readonly reporter: Reporter;
  readonly filter: CaptureFilter;
  readonly releaser: Releaser;
  reasonToPause(): string | undefined;
  /** The log has moved on. */
  progressed(): void;
  /** A position is stored, so the whole path works. */
  succeeded(): void;
}

/** One stream's way into the queue. It alone decides when the source must wait. */
export class Intake implements ChangeSink {
  /** Rejects if the queue cannot store, and resolves if the stream has been paused for too long. */
  readonly interruption: Promise<"again">;
  readonly takesCalls: boolean;
  private interrupt: () => void = () => undefined;
  private readonly writer: LogWriter;
  private readonly timer = setInterval(() => this.report(), REPORT_EVERY_MS);
  private readonly stopListening: () => void;
  private stream?: LogStream;
  /** Whether a transaction was prepared at the stored position. */
  private hadPrepared: boolean;
  private pausedAtMs?: number;
  /** The newest transaction since the last report, and when it had been read whole. */
  private newest?: { readonly commitTime: string; readMs?: number };

  constructor(private readonly context: IntakeContext) {
    this.takesCalls = context.takesCalls;
    let failed: (error: Error) => void = () => undefined;
    this.interruption = new Promise((resolve, reject) => {
      this.interrupt = () => resolve("again");
      failed = reject;
    });
    this.interruption.catch(() => undefined);
    this.writer = context.queue.writer(context.source, { stored: (position) => this.stored(position), failed });
    this.hadPrepared = this.writer.prepared.size > 0;
    this.stopListening = context.queue.onCommit(() => {
      context.releaser.release();
      this.resumeIfRoom();
    });
  }

  attach(stream: LogStream): void {
    const { queue, source, releaser } = this.context;
    const { position } = queue.bookmark(source);
    this.stream = stream;
    releaser.attach(stream);
    if (position) this.offer(position);
  }

  begin(transaction: Transaction): void {
    this.newest = { commitTime: transaction.commitTime };
    this.writer.begin(transaction);
  }

  change(change: Change): void {
    const wanted = this.context.filter.reduce(change);
    if (wanted) this.writer.change(wanted);
    this.context.progressed();
  }

  mark(): number {
    return this.writer.mark();
  }

  rollBackTo(mark: number): void {
    this.writer.rollBackTo(mark);
  }

  commit(position: string): void {
    this.ended();
    this.writer.commit(position);
  }

  prepare(name: string, position: string): void {
    this.ended();
    this.writer.prepare(name, position);
  }

  settle(name: string, outcome: "commit" | "rollback", position: string): boolean {
    this.ended();
    return this.writer.settle(name, outcome, position);
  }

  wants(table: TableName): ReadonlySet<Operation> {
    return this.context.wants(table);
  }

  reads(table: TableShape, column: number): boolean {
    return this.context.filter.reads(table, column);
  }

  isScanning(table: TableName): boolean {
    return this.context.isScanning(table);
  }

  isRepeat(digest: string, window: number): boolean {
    return this.writer.isRepeat(digest, window);
  }

  catalogChanged(): void {
    this.context.catalogChanged();
  }

  advance(position: string, isAwaited: boolean): void {
    this.writer.advance(position, isAwaited);
    this.context.progressed();
  }

  retaining(retainedBytes: number): void {
    this.context.reporter.update({ retainedBytes });
  }

  /** Stores and acknowledges what is committed. */
  close(): void {
    clearInterval(this.timer);
    this.writer.close();
    this.stopListening();
  }

  private ended(): void {
    if (this.newest) this.newest.readMs = Date.now();
    this.context.progressed();
  }

  private offer(position: string): void {
    const { queue, source, releaser } = this.context;
    this.stream?.stored(position);
    releaser.stored({ position, sequence: queue.head(source) }, this.hadPrepared);
  }

  private stored(position: string): void {
    this.hadPrepared = this.writer.prepared.size > 0;
    this.offer(position);
    this.context.succeeded();
    // Pausing only just after a commit means that closing a paused stream throws little work away.
    if (this.pausedAtMs !== undefined || !this.context.reasonToPause()) return;
    this.pausedAtMs = Date.now();
    this.stream?.pause();
  }

  private resumeIfRoom(): void {
    if (this.pausedAtMs === undefined || this.context.reasonToPause()) return;
    this.pausedAtMs = undefined;
    this.stream?.resume();
    this.context.reporter.update({ state: "running" });
  }

  private report(): void {
    const { reporter } = this.context;
    const pausedMs = Date.now() - (this.pausedAtMs ?? Date.now());
    const reason = pausedMs >= NOTABLE_PAUSE_MS && this.context.reasonToPause();
    if (reason) reporter.paused(reason);
    if (pausedMs >= LONGEST_PAUSE_MS) this.interrupt();
    const { newest } = this;
    reporter.update({ lagMs: newest ? Math.max(0, (newest.readMs ?? Date.now()) - Date.parse(newest.commitTime)) : 0 });
    if (newest?.readMs) this.newest = undefined;
  }
}
