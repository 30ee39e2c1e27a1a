import { appendFile, chown, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { RepcastError } from "../../src/model/errors.js";
import { freePort, LOOPBACK } from "./ports.js";
import { postgresProgram } from "./postgres-programs.js";
import { type Command, isRoot, run, succeeds } from "./process.js";
import { issueCertificates, newPassword, type Secured, type SecurityOptions } from "./security.js";
import { type Address, type Plan, type Server, startServer } from "./server.js";

export interface PostgresOptions extends SecurityOptions {
  /** Lines of postgresql.conf, which override the defaults. */
  readonly settings?: Readonly<Record<string, string>>;
  /** A major version. The default is POSTGRES_VERSION, else the machine's own. */
  readonly version?: string;
}

const USER = "postgres";
/** PostgreSQL refuses to run as root. */
const NOBODY = { uid: 65534, gid: 65534 };
export const CONTEXT: Partial<Command> = { ...(isRoot && NOBODY), env: { LC_ALL: "C" } };
const DEFAULTS = {
  listen_addresses: LOOPBACK,
  unix_socket_directories: "",
  wal_level: "logical",
  max_replication_slots: "200",
  max_wal_senders: "100",
  max_connections: "200",
  max_prepared_transactions: "20",
  fsync: "off",
  // A killed server leaves no files in /dev/shm.
  dynamic_shared_memory_type: "mmap",
};

export function startPostgres(options: PostgresOptions & { secure: true }): Promise<Server & Secured>;
export function startPostgres(options?: PostgresOptions): Promise<Server>;
export function startPostgres(options: PostgresOptions = {}): Promise<Server> {
  return startServer("postgres", (folder) => prepare(folder, options));
}

async function prepare(folder: string, options: PostgresOptions): Promise<Plan<Address & Partial<Secured>>> {
  const program = await postgresProgram("postgres", options.version);
  const port = await freePort();
  const password = newPassword();
  const data = join(folder, "data");
  const passwordFile = join(folder, "password");
  await writeFile(passwordFile, password);
  const tls = options.secure ? await issueCertificates(folder, USER) : undefined;
  if (isRoot) await handToNobody(program, folder, [passwordFile, ...Object.values(tls?.server ?? {})]);

  await run({
    ...CONTEXT,
    cwd: folder,
    program: join(dirname(program), "initdb"),
    args: ["-D", data, "-U", USER, "--pwfile", passwordFile, "-A", "scram-sha-256", "-E", "UTF8", "--no-sync"],
  });
  const settings = {
    ...DEFAULTS,
    port: String(port),
    ...(tls && { ssl: "on", ssl_ca_file: tls.server.ca, ssl_cert_file: tls.server.cert, ssl_key_file: tls.server.key }),
    ...options.settings,
  };
  await appendSettings(join(data, "postgresql.conf"), settings);
  if (tls && options.requireClientCertificate) {
    const rule = `hostssl all all ${LOOPBACK}/32 scram-sha-256 clientcert=verify-ca\n`;
    await writeFile(join(data, "pg_hba.conf"), rule);
  }

  return {
    details: {
      url: `postgres://${USER}:${password}@${LOOPBACK}:${port}/postgres`,
      port,
      ...(tls && { tlsPort: port, user: USER, password, certificates: tls.client }),
    },
    ...launchPlan(program, data),
  };
}

export function appendSettings(file: string, settings: Readonly<Record<string, string>>): Promise<void> {
  const lines = Object.entries(settings).map(([name, value]) => `${name} = '${value.replaceAll("'", "''")}'\n`);
  return appendFile(file, lines.join(""));
}

export function launchPlan(program: string, data: string): Omit<Plan<Address>, "details"> {
  return {
    command: { ...CONTEXT, program, args: ["-D", data] },
    ready: /ready to accept (read.only )?connections/,
    haltSignal: "SIGINT",
    // Unlike SIGKILL, this releases the shared memory.
    killSignal: "SIGQUIT",
  };
}

export async function handToNobody(program: string, folder: string, files: readonly string[]): Promise<void> {
  for (const path of [folder, ...files]) await chown(path, NOBODY.uid, NOBODY.gid);
  for (const [path, variable] of [
    [program, "REPCAST_CACHE"],
    [folder, "TMPDIR"],
  ] as const) {
    if (await succeeds(run({ ...NOBODY, program: "test", args: ["-x", path], cwd: "/" }))) continue;
    throw new RepcastError(
      "setup",
      `PostgreSQL refuses to run as root, and the user nobody cannot reach ${path}`,
      `Open the folders above it with \`chmod o+x\`, or set ${variable} to a folder that every user can enter.`,
    );
  }
}
