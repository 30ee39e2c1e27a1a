import { join } from "node:path";
import { createConnection } from "mysql2/promise";
import { RepcastError } from "../../src/model/errors.js";
import { condaPrefix } from "./conda.js";
import { type FamilyOptions, type Flavour, prepareFamily, type Settings } from "./mysql-family.js";
import { run } from "./process.js";
import type { Secured } from "./security.js";
import { type Server, startServer } from "./server.js";

export interface MysqlOptions extends FamilyOptions {
  /** "8.0", "8.4" or "9", or a release of one. The default is MYSQL_VERSION, else 8.4. */
  readonly version?: string;
}

const VERSIONS = ["8.0", "8.4", "9"];
const DEFAULT_VERSION = "8.4";
const DEFAULTS: Settings = {
  gtid_mode: "ON",
  // "loose" keeps a version that lacks the option from refusing it.
  loose_mysqlx: "OFF",
  loose_innodb_redo_log_capacity: "32M",
  // These take most of the performance schema's memory.
  performance_schema_digests_size: "0",
  performance_schema_error_size: "0",
  performance_schema_events_statements_history_long_size: "0",
};

export function startMysql(options: MysqlOptions & { secure: true }): Promise<Server & Secured>;
export function startMysql(options?: MysqlOptions): Promise<Server>;
export function startMysql(options: MysqlOptions = {}): Promise<Server> {
  return startServer("mysql", async (folder) => prepareFamily(folder, await mysqlFlavour(options), options));
}

/** Logs in once, after which caching_sha2_password accepts clients that have neither TLS nor the server's key. */
export async function startSharedMysql(): Promise<Server> {
  const server = await startMysql();
  try {
    await (await createConnection({ uri: server.url, allowPublicKeyRetrieval: true })).end();
    return server;
  } catch (error) {
    await server.stop();
    throw error;
  }
}

function chosenVersion(wanted: string | undefined): string {
  const version = wanted || process.env.MYSQL_VERSION || DEFAULT_VERSION;
  if (VERSIONS.some((series) => `${version}.`.startsWith(`${series}.`))) return version;
  const remedy = `Give one of ${VERSIONS.join(", ")}, such as MYSQL_VERSION=${DEFAULT_VERSION}.`;
  throw new RepcastError("configuration", `MySQL "${version}" is not supported`, remedy);
}

/** The path of `mysqlbinlog` or another of MySQL's client programs, which the server's package lacks. */
export async function mysqlProgram(name: string, version?: string): Promise<string> {
  return join(await condaPrefix(`mysql-client=${chosenVersion(version)}`, "leave MySQL out"), "bin", name);
}

export async function mysqlFlavour(options: MysqlOptions): Promise<Flavour> {
  const version = chosenVersion(options.version);
  const basedir = await condaPrefix(`mysql-server=${version}`, "set MYSQL_URL to a MySQL of your own");
  const program = join(basedir, "bin", "mysqld");
  const gtidMode = options.settings?.gtid_mode ?? options.settings?.["gtid-mode"] ?? "ON";
  return {
    program,
    defaults: { ...DEFAULTS, basedir, enforce_gtid_consistency: gtidMode.toUpperCase() === "OFF" ? "OFF" : "ON" },
    initialize: (args) => run({ program, args: [...args, "--initialize-insecure"] }),
  };
}
