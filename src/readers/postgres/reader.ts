import type { Bookmark, ChangeSink, Findings, LogStream, Reader, ReaderContext } from "../../contracts/reader.js";
import type { Row } from "../../model/change.js";
import { quoted } from "../../model/table.js";
import { type Arrangement, continuityError, otherSourceError, readArrangement } from "./arrangement.js";
import { Assembler } from "./assembler.js";
import { type PostgresTable, readTables } from "./catalog.js";
import { inspectSetup } from "./inspection.js";
import { parseLsn } from "./lsn.js";
import type { PostgresOptions } from "./options.js";
import type { Captured } from "./publications.js";
import { shapeOf, textFormsOf } from "./relations.js";
import { inspectServer, logsStoredColumns, readServer, synchronousStandbyError } from "./server.js";
import type { Session } from "./session.js";
import { setUp, tearDown } from "./setup.js";
import { PostgresStream } from "./stream.js";
import { TypeCatalog } from "./types.js";
import { watch } from "./watch.js";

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
    else await inspectSetup(this.session, arrangement, captured, findings);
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
    watch(arrangement, () => this.harmlessArrangement(bookmark), sink, this.context).catch((error: unknown) =>
      stream.fail(error),
    );
    return stream;
  }

  async sample(table: PostgresTable, limit: number): Promise<Row[]> {
    const columns = table.columns.map(({ name }) => quoted(name)).join(", ");
    const from = table.isPartitioned ? table.sqlName : `ONLY ${table.sqlName}`;
    return (await this.session.textRows(`SELECT ${columns} FROM ${from} LIMIT ${limit}`)).map(textFormsOf(table));
  }

  async teardown(bookmark: Bookmark): Promise<string[]> {
    const arrangement = await readArrangement(this.session, bookmark, this.context);
    const elsewhere = otherSourceError(arrangement, this.session, this.context.name);
    if (elsewhere) throw elsewhere;
    return tearDown(this.session, arrangement);
  }

  async close(): Promise<void> {
    await Promise.all([this.activeStream?.close(), this.session.close()]);
  }

  private async soundArrangement(bookmark: Bookmark): Promise<Arrangement> {
    const arrangement = await this.harmlessArrangement(bookmark);
    const discontinuity = continuityError(arrangement, this.session, bookmark, this.context);
    if (discontinuity) throw discontinuity;
    return arrangement;
  }

  /** Throws if the application's commits would wait on the stream. */
  private async harmlessArrangement(bookmark: Bookmark): Promise<Arrangement> {
    const arrangement = await readArrangement(this.session, bookmark, this.context);
    const harm = synchronousStandbyError(arrangement.server.synchronousStandbys, this.session.config.application_name);
    if (harm) throw harm;
    return arrangement;
  }
}
