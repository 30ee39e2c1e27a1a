import { createHash } from "node:crypto";
import { Readable } from "node:stream";
import { pipeline } from "node:stream/promises";
import pg from "pg";
import { from as copyFrom } from "pg-copy-streams";
import { Redo } from "../../../src/contracts/replica.js";
import type { Browser } from "../../../src/contracts/scanner.js";
import { messageOf, RepcastError } from "../../../src/model/errors.js";
import type { Address } from "../../../src/model/message.js";
import { isSameTable, quoted, type TableName } from "../../../src/model/table.js";
import { APPLIED_PREFIX, CHECKPOINTS } from "../../../src/readers/postgres/applied.js";
import { PostgresBrowser } from "../../../src/readers/postgres/browser.js";
import { explained, sqlState } from "../../../src/readers/postgres/errors.js";
import type { Session } from "../../../src/readers/postgres/session.js";
import {
  BadRows,
  type Bound,
  type Database,
  type LoadTarget,
  lazyBrowser,
  listOf,
  type TargetTable,
} from "../database.js";
import { describeTable, requireRights } from "./catalog.js";
import { grammar } from "./grammar.js";

const MAX_NAME_BYTES = 63;
/** Each takes some of the server's memory for as long as the session lasts. */
const MOST_PREPARED = 500;
const COPY_CHUNK_CHARACTERS = 64 * 1024;
const COPY_ESCAPES: Readonly<Record<string, string>> = { "\\": "\\\\", "\t": "\\t", "\n": "\\n", "\r": "\\r" };

/** A commit that a crash could undo would be taken for delivered. */
const SET_UP = `SELECT current_setting('wal_level') = 'logical' AS "isCapturable",
  CASE current_setting('synchronous_commit') WHEN 'off' THEN set_config('synchronous_commit', 'local', false) END`;

const END_HOLDER = `SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_database d ON d.oid = database
  WHERE datname = current_database() AND locktype = 'advisory' AND (classid, objid, objsubid) = ($1, $2, 2) AND granted`;

function explainedForLoad(error: unknown): Error {
  const [state, problem] = [sqlState(error) ?? "", messageOf(error)];
  const isCatalog = (error as pg.DatabaseError).schema === "pg_catalog";
  if (/^42P0[67]/.test(state) || (state === "23505" && isCatalog))
    return new Redo(`another has just created it: ${problem}`);
  if (/^(2[123]|27|44|54000|P0)/.test(state)) return new BadRows(problem);
  if (state === "42501") return new RepcastError("setup", problem, "repcast check prints the GRANT.");
  if (/^(42|0A|3F)/.test(state))
    return new RepcastError("setup", problem, "Correct the destination's table, or the function string.");
  return explained(error);
}

function copyField(value: Bound): string {
  if (value === null) return "\\N";
  const text = String(value);
  return /[\\\t\n\r]/.test(text) ? text.replace(/[\\\t\n\r]/g, (found) => COPY_ESCAPES[found] ?? found) : text;
}

function* copyText(rows: readonly (readonly Bound[])[]): Generator<string> {
  let text = "";
  for (const row of rows) {
    text += `${row.map(copyField).join("\t")}\n`;
    if (text.length < COPY_CHUNK_CHARACTERS) continue;
    yield text;
    text = "";
  }
  if (text) yield text;
}

export class PostgresDatabase implements Database {
  readonly grammar = grammar;
  readonly checkpoints = CHECKPOINTS;
  readonly checkpointTypes = { name: "text", text: "text" };
  private readonly prepared = new Map<string, string>();
  private readonly browser = lazyBrowser(() => PostgresBrowser.on(this.session));

  private constructor(
    private readonly session: Session,
    private readonly isCapturable: boolean,
  ) {}

  static async on(session: Session): Promise<PostgresDatabase> {
    return new PostgresDatabase(session, (await session.row<{ isCapturable: boolean }>(SET_UP)).isCapturable);
  }

  tableAt({ schema, table = "" }: Address): TableName {
    return { schema: schema || "public", name: table };
  }

  objectionTo(table: TableName, columns: readonly string[]): string | undefined {
    if (/^(pg_|information_schema$)/.test(table.schema) || isSameTable(table, CHECKPOINTS))
      return "that table is the server's or Repcast's own. Name another with to.table";
    const unfit = [table.schema, table.name, ...columns].find(
      (name) => !/^[^\0]+$/.test(name) || Buffer.byteLength(name) > MAX_NAME_BYTES,
    );
    if (unfit === undefined) return undefined;
    return `a name has 1 to ${MAX_NAME_BYTES} bytes there, unlike ${quoted(unfit)}. Change it with to.table or columns.rename`;
  }

  describe(table: TableName): Promise<TargetTable | undefined> {
    return describeTable(this.session, table);
  }

  /** IF NOT EXISTS would need the right to create it even where it exists. */
  async requireSchema(schema: string): Promise<void> {
    if ((await this.run("SELECT FROM pg_namespace WHERE nspname = $1", [schema])) === 0)
      await this.run(`CREATE SCHEMA ${quoted(schema)}`);
  }

  requireRights(table: TableName): Promise<void> {
    return requireRights(this.session, table);
  }

  async run(sql: string, values?: readonly Bound[], how?: "unprepared"): Promise<number> {
    return (await this.query(sql, values, how)).rowCount ?? 0;
  }

  async rows(sql: string, values?: readonly Bound[]): Promise<(string | null)[][]> {
    return (await this.query(sql, values)).rows;
  }

  load({ sql, columns }: LoadTarget, rows: readonly (readonly Bound[])[]): Promise<void> {
    const copy = copyFrom(`COPY ${sql} (${listOf(grammar, columns)}) FROM STDIN`);
    return this.ask((client) => pipeline(Readable.from(copyText(rows)), client.query(copy)));
  }

  async evict(name: string): Promise<void> {
    const digest = createHash("sha256").update(name).digest();
    const lock = [0, 4].map((at) => String(digest.readUInt32BE(at) >>> 1));
    await this.run(END_HOLDER, lock);
    await this.run("SELECT pg_advisory_lock($1::int, $2::int)", lock);
  }

  async begin(token: string): Promise<void> {
    const marker = `SELECT pg_logical_emit_message(true, '${APPLIED_PREFIX}', ${pg.escapeLiteral(token)}::text)`;
    await this.run(`BEGIN; SET CONSTRAINTS ALL DEFERRED; ${this.isCapturable ? marker : ""}`);
  }

  async commit(): Promise<void> {
    await this.run("COMMIT");
  }

  async rollBack(): Promise<void> {
    await this.run("ROLLBACK");
  }

  read: Browser["read"] = this.browser.read;
  lookUp: Browser["lookUp"] = this.browser.lookUp;

  close(): Promise<void> {
    return this.session.close();
  }

  private query(text: string, values?: readonly Bound[], how?: "unprepared"): Promise<pg.QueryArrayResult> {
    const { prepared } = this;
    if (values && !how && !prepared.has(text) && prepared.size < MOST_PREPARED)
      prepared.set(text, `repcast_${prepared.size}`);
    return this.ask((client) =>
      client.query({ text, name: prepared.get(text), values: values && [...values], rowMode: "array" }),
    );
  }

  private ask<Result>(send: (client: pg.Client) => Promise<Result>): Promise<Result> {
    return this.session.ask(send).catch((error: unknown) => Promise.reject(explainedForLoad(error)));
  }
}
