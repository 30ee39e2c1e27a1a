import { accessSync, constants, existsSync } from "node:fs";
import { dirname } from "node:path";
import type { DuckDBConnection, DuckDBValue } from "@duckdb/node-api";
import type { ChunkLimit, FoundRows, Key, TableChunk } from "../../../src/contracts/scanner.js";
import { classified, messageOf, RepcastError } from "../../../src/model/errors.js";
import type { Address } from "../../../src/model/message.js";
import { quoted, type TableName } from "../../../src/model/table.js";
import { readChunk } from "../../../src/readers/chunks.js";
import {
  BadRows,
  type Bound,
  type Database,
  type LoadTarget,
  listOf,
  sqlNameOf,
  type TargetTable,
} from "../database.js";
import { describeTable, readableOf, rowReader, selectedAsText } from "./catalog.js";
import type { DuckFile, Library, Turn, Waiter } from "./file.js";
import { grammar } from "./grammar.js";

const STAGE = "repcast_stage";

function explained(error: unknown): Error {
  const [problem = ""] = messageOf(error).split("\n");
  if (/^(Constraint|Conversion|Invalid Input|Out of Range) Error|^TransactionContext.*constraint/i.test(problem))
    return new BadRows(problem.replace(/\.$/, ""));
  if (/^(Binder|Catalog|Parser) Error/.test(problem))
    return new RepcastError("setup", problem, "Correct the destination's table, or the function string.");
  return problem.startsWith("Out of Memory")
    ? new RepcastError("setup", problem, "Raise the connection's memoryLimit.")
    : classified(error);
}

export class DuckDatabase implements Database {
  readonly grammar = grammar;
  readonly checkpoints = { schema: "repcast", name: "lastcommit" };
  readonly checkpointTypes = { name: "VARCHAR", text: "VARCHAR" };
  /** Kept from the start of a transaction to its end. */
  private turn?: Turn;

  constructor(
    private readonly file: DuckFile,
    private readonly library: Library,
    private readonly waiter: Waiter,
  ) {
    waiter.signal.addEventListener("abort", () => this.turn?.connection.interrupt());
  }

  tableAt({ schema, table = "" }: Address): TableName {
    return { schema: schema || "main", name: table };
  }

  objectionTo({ schema, name }: TableName, columns: readonly string[]): string | undefined {
    if (/^(pg_catalog|information_schema|system|temp|memory|repcast)$/i.test(schema))
      return "that schema is DuckDB's or Repcast's own. Name another with to.table";
    const isUnfit = [schema, name, ...columns].some((one) => !/^[^\0]+$/.test(one));
    return isUnfit ? "a name is empty, or has U+0000. Change it with to.table or columns.rename" : undefined;
  }

  /** A look must not create the file. */
  async describe(table: TableName): Promise<TargetTable | undefined> {
    return existsSync(this.file.path) ? describeTable(this, table) : undefined;
  }

  async requireSchema(schema: string): Promise<void> {
    await this.run(`CREATE SCHEMA IF NOT EXISTS ${quoted(schema)}`);
  }

  async requireRights(): Promise<void> {
    try {
      accessSync(dirname(this.file.path), constants.W_OK);
    } catch (error) {
      throw new RepcastError("setup", messageOf(error), "Create that folder, and let the agent write to it.");
    }
  }

  run(sql: string, values?: readonly Bound[]): Promise<number> {
    return this.using(async (connection) => (await connection.run(sql, this.parameters(values))).rowsChanged);
  }

  rows(sql: string, values?: readonly Bound[]): Promise<(string | null)[][]> {
    return this.using(
      async (connection) =>
        (await connection.runAndReadAll(sql, this.parameters(values))).getRows() as (string | null)[][],
    );
  }

  async load(target: LoadTarget, rows: readonly (readonly Bound[])[]): Promise<void> {
    await this.using(async (connection) => {
      const select = await this.stage(connection, target.columns, rows);
      await connection.run(`INSERT INTO ${target.sql} (${listOf(grammar, target.columns)}) ${select}`);
    });
  }

  /** The file's lock goes with the process that had it. */
  async evict(): Promise<void> {}

  async begin(): Promise<void> {
    this.turn = await this.file.take(this.waiter);
    await this.run("BEGIN");
  }

  async commit(): Promise<void> {
    await this.run("COMMIT");
    this.endTurn();
  }

  /** A failed commit has left nothing to roll back. */
  async rollBack(): Promise<void> {
    await this.turn?.connection.run("ROLLBACK").catch(() => undefined);
    this.endTurn();
  }

  read(name: TableName, from: unknown, limit: ChunkLimit): Promise<TableChunk | undefined> {
    const describe = (): Promise<ReturnType<typeof readableOf> | undefined> =>
      this.describe(name).then((table) => table && readableOf(this, table));
    return readChunk(describe, async () => ({ rows: [], bytes: 0 }), from, limit);
  }

  async lookUp(name: TableName, names: readonly string[], keys: readonly Key[]): Promise<FoundRows | undefined> {
    const table = await this.describe(name);
    if (!table || keys.length === 0) return table && { table: readableOf(this, table).table, rows: [] };
    const columns = names.flatMap((one) => table.columns.filter((column) => column.name === one));
    const encoders = columns.map(({ type }) => grammar.encoder(type, type));
    const answers = await this.using(async (connection) => {
      const wanted = await this.stage(
        connection,
        columns,
        keys.map((key) => encoders.map((encode, index) => encode(key[index] ?? ""))),
      );
      const on = columns.map((column, index) => `t.${quoted(column.name)} = w.c${index}`).join(" AND ");
      const sql = `SELECT ${table.columns.map(selectedAsText).join(", ")} FROM ${sqlNameOf(grammar, table)} t SEMI JOIN (${wanted}) w ON ${on}`;
      return (await connection.runAndReadAll(sql)).getRows() as (string | null)[][];
    });
    return { table: readableOf(this, table).table, rows: answers.map(rowReader(table)) };
  }

  async close(): Promise<void> {
    await this.rollBack();
    await this.file.close();
  }

  private endTurn(): void {
    this.turn?.end();
    this.turn = undefined;
  }

  private parameters(values?: readonly Bound[]): DuckDBValue[] | undefined {
    return values?.map((value) => (Buffer.isBuffer(value) ? this.library.blobValue(value) : value));
  }

  /** Appends rows to a table of texts, and returns a SELECT of them in the columns' types. */
  private async stage(
    connection: DuckDBConnection,
    columns: LoadTarget["columns"],
    rows: readonly (readonly Bound[])[],
  ): Promise<string> {
    const definitions = columns.map(({ type }, index) => `c${index} ${type.kind === "binary" ? "BLOB" : "VARCHAR"}`);
    await connection.run(`CREATE OR REPLACE TEMPORARY TABLE ${STAGE} (${definitions.join(", ")})`);
    const appender = await connection.createAppender(STAGE, "main", "temp");
    for (const row of rows) {
      for (const value of row) {
        if (value === null) appender.appendNull();
        else if (typeof value === "string") appender.appendVarchar(value);
        else appender.appendBlob(value);
      }
      appender.endRow();
    }
    appender.closeSync();
    return `SELECT ${columns.map(({ sqlType }, index) => `CAST(c${index} AS ${sqlType}) AS c${index}`).join(", ")} FROM ${STAGE}`;
  }

  private async using<Result>(work: (connection: DuckDBConnection) => Promise<Result>): Promise<Result> {
    const turn = this.turn ?? (await this.file.take(this.waiter));
    try {
      return await work(turn.connection);
    } catch (error) {
      throw explained(error);
    } finally {
      if (turn !== this.turn) turn.end();
    }
  }
}
