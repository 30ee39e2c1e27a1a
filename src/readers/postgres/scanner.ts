import type { ChunkLimit, Scanner, TableChunk } from "../../contracts/scanner.js";
import { qualifiedName, type TableName } from "../../model/table.js";
import type { Assembler } from "./assembler.js";
import type { PostgresBrowser } from "./browser.js";
import { STORES } from "./readable.js";
import type { Session } from "./session.js";
import { Visibility } from "./visibility.js";
import { outwaitWriters } from "./writers.js";

const MOST_REMEMBERED = 100_000;

const SELECT_ESTIMATE = `SELECT coalesce(sum(CASE WHEN reltuples > 0 THEN reltuples ELSE pg_stat_get_live_tuples(oid) END), 0)
  ::float8 AS rows FROM ${STORES}`;

export class PostgresScanner implements Scanner {
  private readonly session: Session;
  private readonly visibility: Visibility;
  /** The transactions that the stream has passed since the last wait. */
  private passed: number[] = [];
  /** The tables for which those are all that could still be invisible. */
  private readonly followed = new Set<string>();

  constructor(
    private readonly browser: PostgresBrowser,
    private readonly assembler: Assembler,
    private readonly signal: AbortSignal,
  ) {
    this.session = browser.session;
    this.visibility = new Visibility(this.session, signal);
    assembler.onTransaction = (xid) => {
      if (this.passed.push(xid) < MOST_REMEMBERED) return;
      this.passed = [];
      this.followed.clear();
    };
  }

  async estimate(name: TableName): Promise<number> {
    const table = await this.browser.table(name);
    return table ? Math.round((await this.session.row<{ rows: number }>(SELECT_ESTIMATE, [table.oid])).rows) : 0;
  }

  async awaitVisibility(name: TableName, waiting: (reason: string) => void): Promise<void> {
    const { session, signal, followed } = this;
    const isFollowed = followed.has(qualifiedName(name));
    followed.add(qualifiedName(name));
    await this.visibility.await(this.passed.splice(0), waiting);
    const table = isFollowed ? undefined : await this.browser.table(name);
    if (!table) return;
    const say = (writers: string): void => waiting(`the transactions that were writing to it (${writers})`);
    await outwaitWriters(session, { tables: [table.oid], whom: "committing", signal, waiting: say });
  }

  read(name: TableName, from: unknown, limit: ChunkLimit): Promise<TableChunk | undefined> {
    return this.browser.read(name, from, limit);
  }

  async close(): Promise<void> {
    this.assembler.onTransaction = undefined;
    await this.session.close();
  }
}
