import { randomInt } from "node:crypto";
import type {
  Bookmark,
  CapturedTable,
  ChangeSink,
  Findings,
  LogStream,
  Reader,
  ReaderContext,
  SourceTable,
} from "../../contracts/reader.js";
import type { Row } from "../../model/change.js";
import { RepcastError } from "../../model/errors.js";
import { Assembler } from "./assembler.js";
import { readCharsets, readTables } from "./catalog.js";
import { type Memo, resumption } from "./continuity.js";
import { inspectGrants, inspectSettings, inspectTables } from "./inspection.js";
import { formatPosition, type Position, parsePosition } from "./position.js";
import { sampleRows } from "./sample.js";
import { Scope } from "./scope.js";
import { readLogStatus, type Server } from "./server.js";
import { Session } from "./session.js";
import { MysqlStream } from "./stream.js";
import { TableMaps } from "./table-maps.js";
import { Tracker } from "./tracker.js";
import { endpointOf, type MysqlOptions } from "./url.js";

/** People number their replicas from 1, or after an address. One from the top quarter is most unlikely to clash. */
const newServerId = (): number => randomInt(3 * 2 ** 30, 2 ** 32);

export class MysqlReader implements Reader {
  private activeStream?: MysqlStream;

  constructor(
    private readonly session: Session,
    private readonly server: Server,
    private readonly context: ReaderContext<MysqlOptions>,
  ) {}

  tables(): Promise<SourceTable[]> {
    return readTables(this.session, this.server.flavour);
  }

  async inspect(captured: readonly CapturedTable[], bookmark: Bookmark): Promise<Findings> {
    const { session, server } = this;
    const findings: Findings = { errors: [], warnings: [] };
    inspectSettings(server, findings);
    await inspectGrants(session, server, findings);
    if (String(this.context.options.serverId) === server.variables.get("server_id")) {
      findings.errors.push(
        new RepcastError("configuration", "serverId is the server's own", "Remove it, or take another."),
      );
    }
    const { database } = endpointOf(this.context);
    if (server.variables.get("lower_case_table_names") === "1" && database !== database.toLowerCase()) {
      const remedy = `Write ${database.toLowerCase()} in the URL.`;
      findings.errors.push(new RepcastError("configuration", "this server keeps names in lower case", remedy));
    }
    if (findings.errors.length > 0) return findings;
    await inspectTables(
      session,
      server,
      captured.map(({ table }) => table),
      findings,
    );
    if (bookmark.position === null) return findings;
    await this.resumption(bookmark).catch((error: RepcastError) => {
      if (error.kind !== "integrity") throw error;
      findings.errors.push(error);
    });
    return findings;
  }

  /** Nothing is made in the source. The first run just notes where its log ends. */
  async prepare(
    captured: readonly CapturedTable[],
    bookmark: Bookmark,
    save: (bookmark: Bookmark) => void,
  ): Promise<void> {
    const { flavour, identity } = this.server;
    const schemas = [...new Set(captured.map(({ table }) => table.schema))];
    const memo: Memo = { flavour, identity, serverId: newServerId(), ...(bookmark.memo as Memo | null), schemas };
    save({ position: bookmark.position ?? formatPosition(await this.readEnd()), memo });
  }

  async stream(bookmark: Bookmark, sink: ChangeSink): Promise<LogStream> {
    const { session, server, context } = this;
    const { log, signal, timeoutMs, options } = context;
    const memo = bookmark.memo as Memo;
    const { stored, from } = await this.resumption(bookmark);
    const charsets = await readCharsets(session, server.flavour);
    const scope = new Scope(sink, memo.schemas, server.variables.get("lower_case_table_names") === "1", log);
    const assembler = new Assembler({
      ...{ charsets, scope, sink, log, signal },
      identity: server.flavour === "mysql" ? server.identity : context.name,
      tables: new TableMaps(session, { flavour: server.flavour, charsets }, (table) => scope.wants(table)),
      tracker: new Tracker({ ...from, gtids: stored.gtids }, from.gtids !== undefined),
    });
    const dump = {
      session: await Session.open(endpointOf(context), context),
      serverId: options.serverId ?? memo.serverId,
      readEnd: () => this.readEnd(),
    };
    const stream = new MysqlStream({ ...dump, from, timeoutMs }, assembler);
    this.activeStream = stream;
    Promise.race([session.failure, dump.session.failure]).catch((error: unknown) => stream.fail(error));
    await stream.start();
    return stream;
  }

  sample(table: SourceTable, limit: number): Promise<Row[]> {
    return sampleRows(this.session, table, limit);
  }

  async teardown({ position }: Bookmark): Promise<string[]> {
    return position === null
      ? []
      : [`Forgot the position ${position}. Repcast creates nothing in this kind of source.`];
  }

  async close(): Promise<void> {
    this.activeStream?.close();
    await this.session.close();
  }

  private async readEnd(): Promise<Position> {
    return (await readLogStatus(this.session, this.server)).end;
  }

  private async resumption(bookmark: Bookmark): Promise<{ stored: Position; from: Position }> {
    const memo = bookmark.memo as Memo;
    const stored = parsePosition(bookmark.position ?? "", memo.flavour);
    return { stored, from: await resumption(this.session, this.server, memo, stored) };
  }
}
