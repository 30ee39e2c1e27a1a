import type { Browser, ChunkLimit, FoundRows, Key, TableChunk } from "../../contracts/scanner.js";
import { RepcastError } from "../../model/errors.js";
import type { TableName } from "../../model/table.js";
import { collect, lookUp, type Progress, type Readable, type Reading, readChunk } from "../chunks.js";
import { type CatalogFacts, type PostgresTable, readTable } from "./catalog.js";
import { Misfit } from "./errors.js";
import { type Answer, readableOf, STORES } from "./readable.js";
import { logsStoredColumns, readServer } from "./server.js";
import type { Session } from "./session.js";
import { TypeCatalog } from "./types.js";

const UNDEFINED_TABLE = "42P01";
const USUAL_ROWS_IN_PAGE = 50;

const SELECT_PAGES = `SELECT count(*)::int AS stores,
  coalesce(max(pg_relation_size(oid)) / current_setting('block_size')::int, 0)::float8 AS pages FROM ${STORES}`;

/** Whatever the statistics say, a chunk must be a range of the index, and never a sort of the table. */
const PREFER_INDEX = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off";

export class PostgresBrowser implements Browser {
  private constructor(
    readonly session: Session,
    private readonly facts: CatalogFacts,
    private readonly foreignPublication?: number,
  ) {}

  /** A publication that somebody else keeps may leave out rows or columns, and so will the reads. */
  static async on(session: Session, foreignPublication?: number): Promise<PostgresBrowser> {
    const facts = {
      database: session.config.database,
      types: new TypeCatalog(session),
      logsStoredColumns: logsStoredColumns(await readServer(session)),
    };
    await session.rows(PREFER_INDEX);
    return new PostgresBrowser(session, facts, foreignPublication);
  }

  table(name: TableName): Promise<PostgresTable | undefined> {
    return readTable(this.session, this.facts, name);
  }

  async read(name: TableName, from: unknown, limit: ChunkLimit): Promise<TableChunk | undefined> {
    let table: PostgresTable | undefined;
    const describe = async (): Promise<Readable<Answer> | undefined> => {
      table = await this.table(name);
      if (table?.obstacleToReading) throw table.obstacleToReading;
      return table && readableOf(this.session, table, this.foreignPublication);
    };
    try {
      return await readChunk(describe, (...step) => this.readByPage(table?.oid ?? 0, ...step), from, limit);
    } catch (error) {
      // A table that was away for a moment is back by now.
      if (!(error instanceof Misfit) || error.code === UNDEFINED_TABLE) throw error;
      const problem = `PostgreSQL refuses to read it by its key, with SQLSTATE ${error.code}`;
      throw new RepcastError("setup", problem, "Its log has the statement. Cancel the snapshot, and order another.");
    }
  }

  async lookUp(name: TableName, columns: readonly string[], keys: readonly Key[]): Promise<FoundRows | undefined> {
    const { session } = this;
    const table = await this.table(name);
    if (table?.obstacleToReading) throw table.obstacleToReading;
    if (!table) return undefined;
    // Only a bitmap serves a list of composite keys.
    await session.rows("SET enable_bitmapscan = on");
    const found = await lookUp(await readableOf(session, table, this.foreignPublication), "standard", columns, keys);
    await session.rows(PREFER_INDEX);
    return found;
  }

  /** Takes the same pages of every partition, so that one place serves them all. */
  private async readByPage(
    oid: number,
    readable: Readable<Answer>,
    progress: Progress | undefined,
    limit: ChunkLimit,
  ): Promise<Reading> {
    const { stores, pages } = await this.session.row<{ stores: number; pages: number }>(SELECT_PAGES, [oid]);
    const end = progress?.end ?? [String(pages)];
    const [place = "(0,0)", store = "0"] = progress?.after ?? [];
    const span = Math.ceil(limit.rows / USUAL_ROWS_IN_PAGE / Math.max(stores, 1));
    const stop = Math.min(Number.parseInt(place.slice(1), 10) + span, Number(end[0]));
    const range = `WHERE ctid >= '${place}' AND ctid < '(${stop},0)' AND (ctid, tableoid) > ('${place}', ${store}::oid)
      ORDER BY t.ctid, t.tableoid`;
    const { stoppedAt, ...read } = await collect(readable, [range], limit);
    const after = stoppedAt ?? (stop < Number(end[0]) ? [`(${stop},0)`, "0"] : undefined);
    return { ...read, progress: after && { after, end } };
  }
}
