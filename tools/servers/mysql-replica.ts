import { appendFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { createConnection, type RowDataPacket } from "mysql2/promise";
import { mariadbFlavour } from "./mariadb.js";
import { type MysqlOptions, mysqlFlavour } from "./mysql.js";
import { type Flavour, INIT_FILE, prepareFamily, type Settings } from "./mysql-family.js";
import { type Address, type Server, startServer } from "./server.js";
import { reach, type Standby } from "./standby.js";

/** What differs between MySQL's replication and MariaDB's. */
interface Dialect {
  readonly name: string;
  readonly settings: Settings;
  /** Takes the primary's host, port, user and password. */
  readonly follow: string;
  /** The variable with the GTIDs that a server has logged. */
  readonly logged: string;
  /** The column of SHOW REPLICA STATUS with the GTIDs that have arrived in full. */
  readonly received: string;
  /** Whether the given GTIDs have been applied. */
  readonly applied: string;
}

const MYSQL: Dialect = {
  name: "mysql-replica",
  // Parallel workers hold up STOP REPLICA for a minute if only part of a transaction has arrived.
  settings: { log_replica_updates: "ON", replica_parallel_workers: "0" },
  follow: `CHANGE REPLICATION SOURCE TO SOURCE_HOST = ?, SOURCE_PORT = ?, SOURCE_USER = ?, SOURCE_PASSWORD = ?,
    SOURCE_AUTO_POSITION = 1, SOURCE_CONNECT_RETRY = 1, SOURCE_RETRY_COUNT = 86400, GET_SOURCE_PUBLIC_KEY = 1`,
  logged: "@@global.gtid_executed",
  received: "Retrieved_Gtid_Set",
  applied: "GTID_SUBSET(?, @@global.gtid_executed)",
};

const MARIADB: Dialect = {
  name: "mariadb-replica",
  settings: { log_slave_updates: "ON" },
  follow: `CHANGE MASTER TO MASTER_HOST = ?, MASTER_PORT = ?, MASTER_USER = ?, MASTER_PASSWORD = ?,
    MASTER_USE_GTID = slave_pos, MASTER_CONNECT_RETRY = 1`,
  logged: "@@global.gtid_binlog_pos",
  received: "Gtid_IO_Pos",
  applied: "MASTER_GTID_WAIT(?, 0) = 0",
};

let lastServerId = 100;

/** Starts a replica from the beginning of the primary's log. It takes over root's password, but no settings. */
export async function startMysqlReplica(
  primary: Address,
  options: Pick<MysqlOptions, "settings" | "version"> = {},
): Promise<Standby> {
  return startReplica(primary, await mysqlFlavour(options), MYSQL, options.settings);
}

/** As `startMysqlReplica`. */
export async function startMariadbReplica(primary: Address, options: { settings?: Settings } = {}): Promise<Standby> {
  return startReplica(primary, await mariadbFlavour(), MARIADB, options.settings);
}

async function startReplica(primary: Address, flavour: Flavour, dialect: Dialect, own?: Settings): Promise<Standby> {
  const { hostname, username, password } = new URL(primary.url);
  const settings = {
    server_id: String(++lastServerId),
    read_only: "ON",
    relay_log: "relay",
    ...dialect.settings,
    ...own,
  };
  const replica = await startServer(dialect.name, (folder) => prepareFamily(folder, flavour, { settings }, password));
  try {
    await ask(replica, dialect.follow, hostname, primary.port, username, password);
    await ask(replica, "START REPLICA");
  } catch (error) {
    await replica.stop();
    throw error;
  }
  return {
    ...replica,
    caughtUp: async () => applied(replica, dialect, (await ask(primary, `SELECT ${dialect.logged} AS gtids`))?.gtids),
    cutOff: () => cutOff(replica, dialect),
    promote: () => promote(replica, dialect),
  };
}

function applied(replica: Server, dialect: Dialect, gtids: string): Promise<void> {
  const question = `SELECT ${dialect.applied} AS done`;
  return reach(replica, `apply ${gtids}`, async () => (await ask(replica, question, gtids))?.done === 1);
}

async function cutOff(replica: Server, dialect: Dialect): Promise<void> {
  if (!(await ask(replica, "SHOW REPLICA STATUS"))) return;
  await ask(replica, "STOP REPLICA IO_THREAD");
  await applied(replica, dialect, (await ask(replica, "SHOW REPLICA STATUS"))?.[dialect.received]);
  await ask(replica, "STOP REPLICA");
  // Forgets the primary, or a restart would follow it again.
  await ask(replica, "RESET REPLICA ALL");
}

async function promote(replica: Server, dialect: Dialect): Promise<void> {
  const writable = "SET GLOBAL read_only = OFF";
  await cutOff(replica, dialect);
  await ask(replica, writable);
  // The command line says read_only at every start.
  await appendFile(join(dirname(replica.logFile), INIT_FILE), `${writable};\n`);
}

/** The first row of the result. A connection for each question leaves none to be broken by a crash. */
async function ask({ url }: Address, sql: string, ...values: (string | number)[]): Promise<RowDataPacket | undefined> {
  const connection = await createConnection({ uri: url, allowPublicKeyRetrieval: true });
  try {
    return (await connection.query<RowDataPacket[]>(sql, values))[0][0];
  } finally {
    await connection.end();
  }
}
