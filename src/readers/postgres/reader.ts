import { setTimeout as sleep } from "node:timers/promises";
import type {
  Bookmark,
  CapturedTable,
  ChangeSink,
  Findings,
  LogStream,
  Reader,
  ReaderContext,
} from "../../contracts/reader.js";
import type { Row } from "../../model/change.js";
import { quoted } from "../../model/table.js";
import { type Arrangement, continuityError, readArrangement } from "./arrangement.js";
import { Assembler } from "./assembler.js";
import { type PostgresTable, readTables } from "./catalog.js";
import { parseLsn } from "./lsn.js";
import type { PostgresOptions } from "./options.js";
import { shapeOf, textFormsOf } from "./relations.js";
import { inspectServer, readServer, synchronousStandbyError } from "./server.js";
import type { Session } from "./session.js";
import { inspectSetup, logsStoredColumns, setUp, tearDown } from "./setup.js";
import { PostgresStream } from "./stream.js";
import { TypeCatalog } from "./types.js";

type Captured = readonly CapturedTable<PostgresTable>[];

const WATCH_EVERY_MS = 5000;

export class PostgresReader implements Reader<PostgresTable> {
  private readonly types: TypeCatalog;
  private activeStream?: PostgresStream;

  constructor(
    private readonly session: Session,
    private readonly context: ReaderContext<PostgresOptions>,
  ) {
    this.types = new TypeCatalog(session);
  }

  async tables(): Promise<PostgresTable[]> {
    const { session, types } = this;
    const { database } = session.config;
    return readTables(session, { database, types, logsStoredColumns: logsStoredColumns(await readServer(session)) });
  }

  async inspect(captured: Captured, bookmark: Bookmark): Promise<Findings> {
    const findings: Findings = { errors: [], warnings: [] };
    const arrangement = await readArrangement(this.session, bookmark, this.context);
    inspectServer(arrangement.server, this.session.config.application_name, findings);
    if (arrangement.server.isStandby) return findings;
    const discontinuity = continuityError(arrangement, this.session, bookmark, this.context);
    if (discontinuity) findings.errors.push(discontinuity);
    else inspectSetup(arrangement, captured, findings);
    return findings;
  }

  async prepare(captured: Captured, bookmark: Bookmark, save: (bookmark: Bookmark) => void): Promise<void> {
    const arrangement = await this.soundArrangement(bookmark);
    await setUp(this.session, arrangement, captured, { position: bookmark.position, save }, this.context);
  }

  async stream(bookmark: Bookmark, sink: ChangeSink): Promise<LogStream> {
    const { session, types } = this;
    const arrangement = await this.soundArrangement(bookmark);
    const { systemId, fences, slot, publications } = arrangement.memo;
    const from = parseLsn(bookmark.position ?? "0/0");
    const assembler = new Assembler(from, {
      systemId,
      fences,
      sink,
      describe: (relation, typeNames) => shapeOf(relation, typeNames, { session, types }),
    });
    const stream = new PostgresStream(session, { slot, publications, from }, assembler, this.context);
    this.activeStream = stream;
    await stream.started();
    this.watch(arrangement, bookmark, sink).catch((error: unknown) => stream.fail(error));
    return stream;
  }

  async sample(table: PostgresTable, limit: number): Promise<Row[]> {
    const columns = table.columns.map(({ name }) => quoted(name)).join(", ");
    const from = table.isPartitioned ? table.sqlName : `ONLY ${table.sqlName}`;
    return (await this.session.textRows(`SELECT ${columns} FROM ${from} LIMIT ${limit}`)).map(textFormsOf(table));
  }

  async teardown(bookmark: Bookmark): Promise<string[]> {
    return tearDown(this.session, await readArrangement(this.session, bookmark, this.context));
  }

  async close(): Promise<void> {
    await Promise.all([this.activeStream?.close(), this.session.close()]);
  }

  private async soundArrangement(bookmark: Bookmark): Promise<Arrangement> {
    const arrangement = await readArrangement(this.session, bookmark, this.context);
    const obstacle =
      this.synchronyError(arrangement) ?? continuityError(arrangement, this.session, bookmark, this.context);
    if (obstacle) throw obstacle;
    return arrangement;
  }

  private synchronyError({ server }: Arrangement): Error | undefined {
    return synchronousStandbyError(server.synchronousStandbys, this.session.config.application_name);
  }

  /** Looks for what an operator can change under a running stream, and that the stream itself would never tell. */
  private async watch(first: Arrangement, bookmark: Bookmark, sink: ChangeSink): Promise<never> {
    const { log, signal } = this.context;
    const tablesOf = ({ publications }: Arrangement): Map<number, string> =>
      new Map(publications.flatMap(({ tables }) => tables.map(({ oid, sqlName }) => [oid, sqlName] as const)));
    for (let before = first; ; ) {
      sink.retaining(before.slot?.retainedBytes ?? 0);
      await sleep(WATCH_EVERY_MS, undefined, { signal });
      const now = await readArrangement(this.session, bookmark, this.context);
      const obstacle = this.synchronyError(now);
      if (obstacle) throw obstacle;
      const published = tablesOf(now);
      for (const [oid, name] of tablesOf(before)) {
        if (!published.has(oid)) log.warn(`${name} was dropped or unpublished. Restart to capture it if it is back.`);
      }
      before = now;
    }
  }
}
