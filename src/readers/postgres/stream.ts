import { withDeadline } from "../../contracts/deadline.js";
import type { LogStream, Patience } from "../../contracts/reader.js";
import type { Scanner } from "../../contracts/scanner.js";
import { RepcastError } from "../../model/errors.js";
import { Flow } from "../flow.js";
import type { Assembler, Keepalive } from "./assembler.js";
import { explained, sqlState } from "./errors.js";
import { parseLsn } from "./lsn.js";
import { decode, type LogMessage } from "./pgoutput.js";
import type { Session } from "./session.js";
import { isDecoding } from "./slot.js";
import { type Subscription, Transport } from "./transport.js";

const CATCH_UP_PING_MS = 100;
/** A busy source would otherwise get a confirmation for every commit. */
const CONFIRM_WITHIN_MS = 20;
const GOODBYE_MS = 1000;
const UNDEFINED_OBJECT = "42704";

const youngPublication = (): RepcastError =>
  new RepcastError(
    "integrity",
    "the slot has changes from a time when the publication did not exist, and PostgreSQL cannot give them",
    "To skip to now, run repcast accept-gap for this connection, with --snapshot to send its tables again.",
  );

/** The log from the transport to the assembler, and the confirmations back. */
export class PostgresStream extends Flow<LogMessage | Keepalive> implements LogStream {
  private readonly transport: Transport;
  private confirming?: NodeJS.Timeout;
  private queued: bigint;
  private released = 0n;

  constructor(
    private readonly session: Session,
    subscription: Subscription,
    private readonly assembler: Assembler,
    private readonly patience: Patience,
    readonly openScanner: (signal: AbortSignal) => Promise<Scanner>,
  ) {
    super({
      server: "PostgreSQL",
      timeoutMs: patience.timeoutMs,
      take: (message) => assembler.take(message),
      pauseSocket: () => this.transport.pause(),
      resumeSocket: () => this.transport.resume(),
      explain: (error) => (sqlState(error) === UNDEFINED_OBJECT ? youngPublication() : explained(error)),
      tick: (isListening) => this.confirm(isListening ? "wanted" : "unwanted"),
      // An older server's sender says nothing for as long as it takes to decode the rewrite of a large table.
      isBusy: () => isDecoding(session, subscription.slot),
    });
    this.queued = subscription.from;
    const listener = {
      message: (buffer: Buffer, start: number) => this.receive(() => decode(buffer, start)),
      keepalive: (keepalive: Keepalive) => this.receive(() => keepalive),
      // From version 18, the server only warns, and leaves the changes out.
      notice: ({ routine }: { routine?: string }) => routine === "LoadPublications" && this.fail(youngPublication()),
    };
    this.transport = new Transport(session.config, subscription, listener, patience.signal);
    Promise.race([this.transport.ended, session.failure]).then(
      () => this.fail(new RepcastError("transient", "PostgreSQL ended the stream")),
      (error) => this.fail(error),
    );
  }

  async started(): Promise<void> {
    await Promise.race([this.transport.started, this.failure]);
  }

  stored(position: string): void {
    this.queued = parseLsn(position);
    this.confirmSoon();
  }

  release(position: string): void {
    this.released = parseLsn(position);
    this.confirmSoon();
  }

  async catchUp(onMarked?: () => void): Promise<void> {
    // The current WAL position can trail a commit. A marker's cannot, and its commit flushes all that came before.
    const marker = await this.session.row<{ lsn: string }>(
      "SELECT set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, 'repcast', '') AS lsn",
    );
    onMarked?.();
    const lsn = parseLsn(marker.lsn);
    const pinging = setInterval(() => this.confirm("wanted"), CATCH_UP_PING_MS);
    this.confirm("wanted");
    await this.until(() => this.assembler.position >= lsn).finally(() => clearInterval(pinging));
  }

  async close(): Promise<void> {
    this.fail(new RepcastError("transient", "the stream was closed"));
    this.confirm("unwanted");
    this.transport.finish();
    const goodbye = this.transport.ended.finally(() => this.transport.close());
    await withDeadline(goodbye, { ...this.patience, timeoutMs: GOODBYE_MS, what: "closing" }).catch(() => undefined);
  }

  private confirmSoon(): void {
    this.confirming ??= setTimeout(() => this.confirm("unwanted"), CONFIRM_WITHIN_MS);
  }

  private confirm(reply: "wanted" | "unwanted"): void {
    clearTimeout(this.confirming);
    this.confirming = undefined;
    this.transport.confirm(this.queued, this.released, reply);
    // A server that is shutting down waits until all is released, unless the last word names no such position.
    if (this.released < this.queued) this.transport.confirm(this.queued, 0n, "unwanted");
  }
}
