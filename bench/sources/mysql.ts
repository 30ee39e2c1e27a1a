import { mkdtemp, readdir, rm, stat } from "node:fs/promises";
import { dirname, join } from "node:path";
import { ScratchDatabase } from "../../tools/scratch/database.js";
import { mysqlProgram, type Server, startMysql } from "../../tools/servers/index.js";
import { progress } from "../../tools/servers/process.js";
import { timeReader } from "../measure/child.js";
import { type Defer, withCleanup } from "../measure/cleanup.js";
import type { Figures } from "../measure/figures.js";
import { MYSQL_ORDERS } from "./layouts.js";
import type { Backlog, Feed, Source } from "./source.js";

export const SETTINGS = { innodb_buffer_pool_size: "1G", loose_innodb_redo_log_capacity: "1G" };

const fillProcedure = ({ rows, transactionRows }: Backlog): string => `CREATE PROCEDURE fill() BEGIN
  DECLARE low bigint DEFAULT 1;
  SET SESSION cte_max_recursion_depth = ${transactionRows};
  WHILE low <= ${rows} DO
    INSERT INTO orders WITH RECURSIVE numbers (n) AS
      (SELECT low UNION ALL SELECT n + 1 FROM numbers WHERE n < least(low + ${transactionRows - 1}, ${rows}))
      SELECT ${MYSQL_ORDERS.values} FROM numbers;
    SET low = low + ${transactionRows};
  END WHILE; END`;

/** Copies the whole log over the replication protocol, and decodes none of it. */
async function copyLog(server: Server, database: ScratchDatabase, rows: number, defer: Defer): Promise<Figures> {
  const logs = await database.query<{ Log_name: string; File_size: string }>("SHOW BINARY LOGS");
  const folder = await mkdtemp(join(dirname(server.logFile), "copy-"));
  defer(() => rm(folder, { recursive: true }));
  const { hostname, port, username, password } = new URL(server.url);
  const login = ["-h", hostname, "-P", port, "-u", username, "--ssl-mode=DISABLED"];
  const args = ["--no-defaults", "--read-from-remote-server", "--raw", ...login, ...logs.map((log) => log.Log_name)];
  const command = { program: await mysqlProgram("mysqlbinlog"), args, cwd: folder, env: { MYSQL_PWD: password } };
  const figures = await timeReader(command, server.pid(), rows, defer);

  let bytes = 0;
  for (const file of await readdir(folder)) bytes += (await stat(join(folder, file))).size;
  const logged = logs.reduce((sum, log) => sum + Number(log.File_size), 0);
  if (bytes !== logged) throw new Error(`it copied ${bytes} bytes of ${logged}`);
  return { ...figures, bytes };
}

export async function mysqlWith(backlog: Backlog, defer: Defer): Promise<Source> {
  const { rows, isSnapshot = false } = backlog;
  progress(`  writing ${rows} rows to MySQL`);
  const server = await startMysql({ settings: SETTINGS });
  defer(() => server.stop());
  const database = await ScratchDatabase.create(server.url);
  defer(() => database.disconnect());
  await database.query(`CREATE TABLE orders (${MYSQL_ORDERS.columns})`);
  await database.query(`SET sql_log_bin = 0; ${fillProcedure(backlog)}; SET sql_log_bin = 1`);
  const [before] = await database.query<{ start: string; version: string }>(
    "SELECT @@gtid_executed AS start, @@version AS version",
  );
  await database.query("CALL fill()");
  // Writes out the table's pages, which would otherwise be written during a run.
  await database.query("FLUSH LOCAL TABLES orders FOR EXPORT; UNLOCK TABLES");

  const tables = { schema: database.name, tables: ["orders"] };
  const place = isSnapshot ? {} : { start: before?.start };
  // This server offers TLS, which nothing else in the benchmark uses.
  const feed: Feed = { kind: "mysql", url: `${database.url}?ssl-mode=DISABLED`, ...tables, isSnapshot, place };
  const run = (): Promise<Figures> => withCleanup((deferInRun) => copyLog(server, database, rows, deferInRun));
  return {
    server,
    database,
    version: `MySQL ${before?.version}`,
    ...tables,
    rows,
    pace: { id: "source", label: "mysqlbinlog --raw", run },
    openFeed: async () => feed,
  };
}
