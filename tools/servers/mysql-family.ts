import { mkdir, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { freePort, LOOPBACK } from "./ports.js";
import { isRoot } from "./process.js";
import { issueCertificates, newPassword, type Secured, type SecurityOptions } from "./security.js";
import type { Address, Plan } from "./server.js";

export type Settings = Readonly<Record<string, string>>;

export interface FamilyOptions extends SecurityOptions {
  /** Server options, as in my.cnf, which override the defaults. An empty value gives the bare option. */
  readonly settings?: Settings;
}

/** What differs between MySQL and MariaDB. */
export interface Flavour {
  readonly program: string;
  readonly env?: NodeJS.ProcessEnv;
  readonly defaults: Settings;
  /** Creates the system tables, given the server's arguments. */
  initialize(args: readonly string[]): Promise<unknown>;
}

const USER = "root";
const DATABASE = "repcast";
/** In the server's folder. */
export const INIT_FILE = "init.sql";
const DEFAULTS: Settings = {
  bind_address: LOOPBACK,
  skip_name_resolve: "ON",
  server_id: "1",
  log_bin: "binlog",
  binlog_format: "ROW",
  binlog_row_image: "FULL",
  binlog_row_metadata: "FULL",
  character_set_server: "utf8mb4",
  max_allowed_packet: "1G",
  max_connections: "300",
  innodb_buffer_pool_size: "64M",
  sync_binlog: "0",
  innodb_flush_log_at_trx_commit: "2",
  innodb_flush_method: "nosync",
  innodb_doublewrite: "OFF",
  // The kernel's quota for this is shared by all the servers on the machine.
  innodb_use_native_aio: "OFF",
};

/** Prepares the folder of a MySQL or MariaDB server. */
export async function prepareFamily(
  folder: string,
  flavour: Flavour,
  options: FamilyOptions,
  password: string = newPassword(),
): Promise<Plan<Address & Partial<Secured>>> {
  const port = await freePort();
  const tls = options.secure ? await issueCertificates(folder, USER) : undefined;
  const [tmpdir, initFile] = [join(folder, "tmp"), join(folder, INIT_FILE)];
  await mkdir(tmpdir);
  await writeFile(initFile, initSql(password, Boolean(tls && options.requireClientCertificate)));
  const args = [
    "--no-defaults",
    // Empty, so that there is no Unix socket.
    "--socket=",
    ...argumentsFor({
      ...DEFAULTS,
      ...flavour.defaults,
      ...(isRoot && { user: "root" }),
      datadir: join(folder, "data"),
      tmpdir,
      port: String(port),
      ...(tls && { ssl_ca: tls.server.ca, ssl_cert: tls.server.cert, ssl_key: tls.server.key }),
      ...options.settings,
    }),
  ];
  await flavour.initialize(args);

  return {
    details: {
      url: `mysql://${USER}:${password}@${LOOPBACK}:${port}/${DATABASE}`,
      port,
      ...(tls && { tlsPort: port, user: USER, password, certificates: tls.client }),
    },
    command: { program: flavour.program, args: [...args, `--init-file=${initFile}`], env: flavour.env },
    ready: /ready for connections/,
    haltSignal: "SIGTERM",
    killSignal: "SIGKILL",
  };
}

function argumentsFor(settings: Settings): string[] {
  return Object.entries(settings).map(([name, value]) => `--${name.replaceAll("_", "-")}${value && `=${value}`}`);
}

/** Runs at every start, and leaves nothing in the binary log. */
function initSql(password: string, requireCertificate: boolean): string {
  return `SET SESSION sql_log_bin = 0;
CREATE USER IF NOT EXISTS '${USER}'@'%' IDENTIFIED BY '${password}' REQUIRE ${requireCertificate ? "X509" : "NONE"};
GRANT ALL ON *.* TO '${USER}'@'%' WITH GRANT OPTION;
DROP USER IF EXISTS 'root'@'localhost';
CREATE DATABASE IF NOT EXISTS ${DATABASE};
`;
}
