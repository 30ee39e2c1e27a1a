import type { LogStream } from "../../contracts/reader.js";
import type { Scanner } from "../../contracts/scanner.js";
import { RepcastError } from "../../model/errors.js";
import { Flow, TICKS_IN_TIMEOUT } from "../flow.js";
import type { Assembler } from "./assembler.js";
import { explained } from "./errors.js";
import { type BinlogEvent, EventReader } from "./events.js";
import { GtidSet } from "./gtid-set.js";
import type { Position } from "./position.js";
import type { Session } from "./session.js";
import { dumpAfter, dumpFromFile, startDump } from "./transport.js";

/** Makes MariaDB send its own GTID events, and not stand-ins for them. */
const MARIADB_CAPABILITY = 4;

export interface Dump {
  /** The connection that is given over to the stream. */
  readonly session: Session;
  readonly serverId: number;
  /** It goes on by GTID if this has them. */
  readonly from: Position;
  readonly timeoutMs: number;
  /** Where the log ends now. */
  readEnd(): Promise<Position>;
  openScanner(signal: AbortSignal): Promise<Scanner>;
  release(position: string, isIdle: boolean): void;
}

function explainedAt(error: unknown, place: string): RepcastError {
  const failure = explained(error);
  return failure.kind === "integrity" ? failure.at(place) : failure;
}

/** The binary log from the server to the assembler. */
export class MysqlStream extends Flow<BinlogEvent> implements LogStream {
  constructor(
    private readonly dump: Dump,
    private readonly assembler: Assembler,
  ) {
    super({
      server: "the server",
      timeoutMs: dump.timeoutMs,
      take: (event) => assembler.take(event),
      pauseSocket: () => dump.session.connection.pause(),
      resumeSocket: () => dump.session.connection.resume(),
      explain: (error) => explainedAt(error, assembler.place),
    });
  }

  /** Resolves once the server has described its file, and so shown that it is the right one. */
  async start(): Promise<void> {
    const { session, serverId, from, timeoutMs } = this.dump;
    const { gtids } = from;
    const heartbeatNs = Math.round((timeoutMs / TICKS_IN_TIMEOUT) * 1e6);
    for (const prefix of ["master", "source"]) {
      await session.rows(`SET @${prefix}_binlog_checksum = 'CRC32', @${prefix}_heartbeat_period = ${heartbeatNs}`);
    }
    await session.rows(`SET @mariadb_slave_capability = ${MARIADB_CAPABILITY}`);
    if (gtids && !(gtids instanceof GtidSet)) await session.rows("SET @slave_connect_state = ?", [String(gtids)]);
    const request =
      gtids instanceof GtidSet
        ? dumpAfter(serverId, gtids)
        : dumpFromFile(serverId, gtids ? { file: "", offset: 4 } : from);
    const events = new EventReader();
    startDump(session.connection, request, {
      event: (bytes) => this.receive(() => events.read(bytes)),
      failed: (error) => this.fail(error),
    });
    await this.until(() => events.hasDescription);
  }

  stored(): void {
    // The server does not ask how far its log has come.
  }

  release(position: string, isIdle: boolean): void {
    this.dump.release(position, isIdle);
  }

  openScanner(signal: AbortSignal): Promise<Scanner> {
    return this.dump.openScanner(signal);
  }

  async catchUp(onMarked?: () => void): Promise<void> {
    const end = await this.dump.readEnd();
    onMarked?.();
    await this.until(() => this.assembler.hasReached(end));
  }

  close(): void {
    this.fail(new RepcastError("transient", "the stream was closed"));
    this.dump.session.destroy();
  }
}
