import { withDeadline } from "../../contracts/deadline.js";
import type { LogStream, Patience } from "../../contracts/reader.js";
import { formatDuration } from "../../contracts/units.js";
import { RepcastError } from "../../model/errors.js";
import type { Assembler, Keepalive } from "./assembler.js";
import { explained } from "./errors.js";
import { parseLsn } from "./lsn.js";
import { decode, type LogMessage } from "./pgoutput.js";
import type { Session } from "./session.js";
import { isDecoding } from "./slot.js";
import { type Subscription, Transport } from "./transport.js";

/** Silence is counted in ticks, not on the clock, so that a stall of this process is not blamed on the server. */
const TICKS_IN_TIMEOUT = 4;
const CATCH_UP_PING_MS = 100;
/** A busy source would otherwise get a confirmation for every commit. */
const CONFIRM_WITHIN_MS = 20;
const GOODBYE_MS = 1000;

/** The flow of the log from the transport to the assembler, with its confirmations and its watchdog. */
export class PostgresStream implements LogStream {
  readonly failure: Promise<never>;
  private reject: (error: RepcastError) => void = () => undefined;
  private readonly transport: Transport;
  private readonly watchdog: NodeJS.Timeout;
  private confirming?: NodeJS.Timeout;
  private stored: bigint;
  /** What has arrived while the assembler consults the catalog. */
  private held?: (LogMessage | Keepalive)[];
  private isPaused = false;
  private isOver = false;
  private silentTicks = 0;
  private awaited?: { readonly lsn: bigint; resolve(): void };

  constructor(
    private readonly session: Session,
    private readonly subscription: Subscription,
    private readonly assembler: Assembler,
    private readonly patience: Patience,
  ) {
    this.stored = subscription.from;
    this.failure = new Promise((_, reject) => {
      this.reject = reject;
    });
    this.failure.catch(() => undefined);
    const listener = {
      message: (buffer: Buffer) => this.receive(buffer),
      keepalive: (keepalive: Keepalive) => this.receive(keepalive),
    };
    this.transport = new Transport(session.config, subscription, listener, patience.signal);
    Promise.race([this.transport.ended, session.failure]).then(
      () => this.fail(new RepcastError("transient", "PostgreSQL ended the stream")),
      (error) => this.fail(error),
    );
    this.watchdog = setInterval(() => this.tick(), patience.timeoutMs / TICKS_IN_TIMEOUT);
  }

  async started(): Promise<void> {
    await Promise.race([this.transport.started, this.failure]);
  }

  acknowledge(position: string): void {
    this.stored = parseLsn(position);
    this.confirming ??= setTimeout(() => this.confirm("unwanted"), CONFIRM_WITHIN_MS);
  }

  pause(): void {
    this.isPaused = true;
    this.transport.pause();
  }

  resume(): void {
    this.isPaused = false;
    if (!this.held) this.transport.resume();
  }

  async catchUp(): Promise<void> {
    // The current WAL position can trail a commit. A marker's cannot, and its commit flushes all that came before.
    const marker = await this.session.row<{ lsn: string }>(
      "SELECT set_config('synchronous_commit', 'local', true), pg_logical_emit_message(true, 'repcast', '') AS lsn",
    );
    const reached = new Promise<void>((resolve) => {
      this.awaited = { lsn: parseLsn(marker.lsn), resolve };
    });
    const pinging = setInterval(() => this.confirm("wanted"), CATCH_UP_PING_MS);
    this.confirm("wanted");
    await Promise.race([reached, this.failure]).finally(() => clearInterval(pinging));
  }

  fail(error: unknown): void {
    this.isOver = true;
    clearInterval(this.watchdog);
    this.reject(explained(error));
  }

  async close(): Promise<void> {
    this.fail(new RepcastError("transient", "the stream was closed"));
    this.confirm("unwanted");
    this.transport.finish();
    const goodbye = this.transport.ended.finally(() => this.transport.close());
    await withDeadline(goodbye, { ...this.patience, timeoutMs: GOODBYE_MS, what: "closing" }).catch(() => undefined);
  }

  private receive(input: Buffer | Keepalive): void {
    this.silentTicks = 0;
    if (this.isOver) return;
    try {
      this.feed("tag" in input ? input : decode(input));
    } catch (error) {
      this.fail(error);
    }
  }

  private feed(message: LogMessage | Keepalive): void {
    if (this.held) {
      this.held.push(message);
      return;
    }
    const lookup = this.assembler.take(message);
    if (lookup) this.holdUntil(lookup);
    if (this.awaited && this.assembler.position >= this.awaited.lsn) this.awaited.resolve();
  }

  private holdUntil(lookup: Promise<void>): void {
    const held: (LogMessage | Keepalive)[] = [];
    this.held = held;
    this.transport.pause();
    lookup
      .then(() => {
        this.held = undefined;
        for (const message of held) if (!this.isOver) this.feed(message);
        if (!this.isPaused) this.resume();
      })
      .catch((error: unknown) => this.fail(error));
  }

  private confirm(reply: "wanted" | "unwanted"): void {
    clearTimeout(this.confirming);
    this.confirming = undefined;
    this.transport.confirm(this.stored, reply);
  }

  private tick(): void {
    const isListening = !this.isPaused && !this.held;
    if (isListening && ++this.silentTicks === TICKS_IN_TIMEOUT + 1) void this.judgeSilence();
    this.confirm(isListening ? "wanted" : "unwanted");
  }

  /** An older server's sender says nothing for as long as it takes to decode the rewrite of a large table. */
  private async judgeSilence(): Promise<void> {
    if (await isDecoding(this.session, this.subscription.slot).catch(() => false)) this.silentTicks = 0;
    if (this.silentTicks <= TICKS_IN_TIMEOUT) return;
    this.fail(new RepcastError("transient", `PostgreSQL was silent for ${formatDuration(this.patience.timeoutMs)}`));
  }
}
