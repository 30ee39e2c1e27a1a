import { existsSync } from "node:fs";
import { readdir, realpath } from "node:fs/promises";
import { dirname, join } from "node:path";
import { RepcastError } from "../../src/model/errors.js";
import { condaPrefix } from "./conda.js";
import { findOnPath, run } from "./process.js";

const OLDEST_VERSION = 14;
const DEFAULT_DOWNLOAD = "18";
/** Debian and Ubuntu keep the server's programs off PATH. */
const DEBIAN_FOLDER = "/usr/lib/postgresql";

/** The path of `postgres`, `psql`, `pgbench` or another of PostgreSQL's programs, for a major version. */
export async function postgresProgram(name: string, version?: string): Promise<string> {
  return join(await programFolder(version || process.env.POSTGRES_VERSION || undefined), name);
}

async function programFolder(version: string | undefined): Promise<string> {
  if (version && !(/^\d+$/.test(version) && Number(version) >= OLDEST_VERSION)) {
    const remedy = `Give a major version, ${OLDEST_VERSION} or later, such as POSTGRES_VERSION=${DEFAULT_DOWNLOAD}.`;
    throw new RepcastError("configuration", `PostgreSQL "${version}" is not supported`, remedy);
  }
  for (const folder of await installedFolders()) {
    const major = Number(/\d+/.exec(await run({ program: join(folder, "postgres"), args: ["--version"] }))?.[0]);
    if (version ? major === Number(version) : major >= OLDEST_VERSION) return folder;
  }
  const otherwise = `run \`apt-get install postgresql${version ? `-${version}` : ""}\`, or set POSTGRES_URL`;
  return join(await condaPrefix(`postgresql=${version ?? DEFAULT_DOWNLOAD}`, otherwise), "bin");
}

async function installedFolders(): Promise<string[]> {
  const onPath = await findOnPath("postgres");
  const versions = existsSync(DEBIAN_FOLDER) ? await readdir(DEBIAN_FOLDER) : [];
  return [
    ...(onPath ? [dirname(await realpath(onPath))] : []),
    ...versions.sort((a, b) => Number(b) - Number(a)).map((version) => join(DEBIAN_FOLDER, version, "bin")),
  ].filter((folder) => existsSync(join(folder, "postgres")));
}
