import type { ChunkLimit, Scanner, TableChunk } from "../../contracts/scanner.js";
import { RepcastError } from "../../model/errors.js";
import { qualifiedName, type TableName } from "../../model/table.js";
import { collect, type Progress, type Readable, type Reading, readChunk } from "../chunks.js";
import type { Assembler } from "./assembler.js";
import { type CatalogFacts, type PostgresTable, readTable } from "./catalog.js";
import { Misfit } from "./errors.js";
import { type Answer, readableOf, STORES } from "./readable.js";
import type { Session } from "./session.js";
import { Visibility } from "./visibility.js";
import { outwaitWriters } from "./writers.js";

const MOST_REMEMBERED = 100_000;
const UNDEFINED_TABLE = "42P01";
const USUAL_ROWS_IN_PAGE = 50;

const SELECT_ESTIMATE = `SELECT coalesce(sum(CASE WHEN reltuples > 0 THEN reltuples ELSE pg_stat_get_live_tuples(oid) END), 0)
  ::float8 AS rows FROM ${STORES}`;
const SELECT_PAGES = `SELECT count(*)::int AS stores,
  coalesce(max(pg_relation_size(oid)) / current_setting('block_size')::int, 0)::float8 AS pages FROM ${STORES}`;

/** Whatever the statistics say, a chunk must be a range of the index, and never a sort of the table. */
export const PREFER_INDEX = "SET enable_seqscan = off; SET enable_bitmapscan = off; SET enable_sort = off";

export class PostgresScanner implements Scanner {
  private readonly visibility: Visibility;
  /** The transactions that the stream has passed since the last wait. */
  private passed: number[] = [];
  /** The tables for which those are all that could still be invisible. */
  private readonly followed = new Set<string>();

  constructor(
    private readonly session: Session,
    private readonly facts: CatalogFacts,
    private readonly assembler: Assembler,
    private readonly signal: AbortSignal,
    /** The id of a publication that somebody else keeps, and that may leave out rows or columns. */
    private readonly foreignPublication?: number,
  ) {
    this.visibility = new Visibility(session, signal);
    assembler.onTransaction = (xid) => {
      if (this.passed.push(xid) < MOST_REMEMBERED) return;
      this.passed = [];
      this.followed.clear();
    };
  }

  async estimate(name: TableName): Promise<number> {
    const table = await readTable(this.session, this.facts, name);
    return table ? Math.round((await this.session.row<{ rows: number }>(SELECT_ESTIMATE, [table.oid])).rows) : 0;
  }

  async awaitVisibility(name: TableName, waiting: (reason: string) => void): Promise<void> {
    const { session, signal, followed } = this;
    const isFollowed = followed.has(qualifiedName(name));
    followed.add(qualifiedName(name));
    await this.visibility.await(this.passed.splice(0), waiting);
    const table = isFollowed ? undefined : await readTable(session, this.facts, name);
    if (!table) return;
    const say = (writers: string): void => waiting(`the transactions that were writing to it (${writers})`);
    await outwaitWriters(session, { tables: [table.oid], whom: "committing", signal, waiting: say });
  }

  async read(name: TableName, from: unknown, limit: ChunkLimit): Promise<TableChunk | undefined> {
    let table: PostgresTable | undefined;
    const describe = async (): Promise<Readable<Answer> | undefined> => {
      table = await readTable(this.session, this.facts, name);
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

  async close(): Promise<void> {
    this.assembler.onTransaction = undefined;
    await this.session.close();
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
