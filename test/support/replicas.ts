import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { DuckDBInstance } from "@duckdb/node-api";
import { onTestFinished, vi } from "vitest";
import { ScratchDatabase } from "../../tools/scratch/database.js";
import { inFullRun } from "./matrix.js";
import { createRig, KEYED_TABLE } from "./rig.js";

const SERVERS = {
  PostgreSQL: process.env.POSTGRES_URL,
  MySQL: process.env.MYSQL_URL,
  MariaDB: process.env.MARIADB_URL,
};

export const REPLICAS = ["PostgreSQL", "MySQL", "DuckDB", ...inFullRun("MariaDB")];

function duckFile() {
  const folder = mkdtempSync(join(tmpdir(), "repcast-duckdb-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const path = join(folder, "replica.duckdb");
  async function query(sql: string) {
    const instance = await vi.waitFor(() => DuckDBInstance.create(path), { timeout: 20_000, interval: 20 });
    const connection = await instance.connect();
    try {
      return (await connection.runAndReadAll(sql)).getRowObjectsJson();
    } finally {
      connection.closeSync();
      instance.closeSync();
    }
  }
  return { url: `duckdb:${path}`, query };
}

async function serverDatabase(kind: string) {
  const database = await ScratchDatabase.create(SERVERS[kind]);
  onTestFinished(() => database.drop());
  return database;
}

/** Each row as its values with blanks between, in order, so that any two databases compare. */
export const linesOf = async (database, sql: string): Promise<string[]> =>
  (await database.query(sql)).map((row) => Object.values(row).map(String).join(" ")).sort();

/** An empty database for one test. */
export async function createReplica(kind: string) {
  const database = kind === "DuckDB" ? duckFile() : await serverDatabase(kind);
  return {
    url: database.url,
    query: (sql: string) => database.query(sql),
    lines: (sql: string) => linesOf(database, sql),
  };
}

/** A rig whose subscription `main` loads every table into a replica. It has run once. */
export async function loadingRig(
  kind: string,
  { setup = KEYED_TABLE, serverUrl = process.env.POSTGRES_URL, to = {}, settings = {}, prepared = "" } = {},
) {
  const replica = await createReplica(kind);
  const rig = await createRig(setup, { serverUrl });
  const configure = (more = {}, moreTo = {}, rest = {}) =>
    rig.configure({
      ...rest,
      connections: { replica: replica.url },
      subscriptions: {
        main: {
          from: { connection: "db", tables: ["*"] },
          to: { connection: "replica", ...to, ...moreTo },
          ...settings,
          ...more,
        },
      },
    });
  configure();
  if (prepared) await replica.query(prepared);
  await rig.once();
  /** A query's lines in the replica, and in the source. */
  const both = async (sql: string) => [await replica.lines(sql), await linesOf(rig.database, sql)];
  return { rig, replica, configure, both };
}
