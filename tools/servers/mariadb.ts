import { existsSync } from "node:fs";
import { realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { unpackDebian } from "./debian.js";
import { type FamilyOptions, type Flavour, prepareFamily } from "./mysql-family.js";
import { findOnPath, run } from "./process.js";
import type { Secured } from "./security.js";
import { type Server, startServer } from "./server.js";

export type MariadbOptions = FamilyOptions;

/** Off the PATH of users other than root. */
const SYSTEM_PROGRAM = "/usr/sbin/mariadbd";
/** The second has `my_print_defaults`, which `mariadb-install-db` calls. */
const PACKAGES = ["mariadb-server-core", "mariadb-client-core"];
const REMEDY = "Run `apt-get install mariadb-server` or `brew install mariadb`, or set MARIADB_URL.";

export function startMariadb(options: MariadbOptions & { secure: true }): Promise<Server & Secured>;
export function startMariadb(options?: MariadbOptions): Promise<Server>;
export function startMariadb(options: MariadbOptions = {}): Promise<Server> {
  return startServer("mariadb", async (folder) => prepareFamily(folder, await mariadbFlavour(), options));
}

export async function mariadbFlavour(): Promise<Flavour> {
  const { program, env } = await findServer();
  const basedir = dirname(dirname(program));
  const installer = join(basedir, existsSync(join(basedir, "scripts")) ? "scripts" : "bin", "mariadb-install-db");
  return {
    program,
    env,
    defaults: { basedir, innodb_log_file_size: "32M", aria_pagecache_buffer_size: "8M", key_buffer_size: "1M" },
    initialize: (args) => run({ program: installer, args: [...args, "--skip-test-db"], env }),
  };
}

async function findServer(): Promise<{ program: string; env?: NodeJS.ProcessEnv }> {
  const own = (await findOnPath("mariadbd")) ?? SYSTEM_PROGRAM;
  if (existsSync(own)) return { program: await realpath(own) };
  const { root, env } = await unpackDebian(PACKAGES, REMEDY);
  return { program: join(root, SYSTEM_PROGRAM), env };
}
