import { existsSync } from "node:fs";
import { mkdir, readFile, rm, writeFile } from "node:fs/promises";
import { join } from "node:path";
import { messageOf, RepcastError } from "../../src/model/errors.js";
import { cacheFolder } from "./cache.js";
import { CATALOG, type ServerName, startAll } from "./catalog.js";
import { withLock } from "./lock.js";
import { progress } from "./process.js";
import { deleteFolder, end, isRunning, type ServerProcess } from "./server-process.js";

/** What `up` records about a server, for the next `up` or `down`. */
interface Entry extends ServerProcess {
  readonly url: string;
  readonly version?: string;
}

function stateFolder(): string {
  return process.env.REPCAST_SERVERS || join(cacheFolder(), "servers");
}

function entryFile(name: ServerName): string {
  return join(stateFolder(), `${name}.json`);
}

async function readEntry(name: ServerName): Promise<Entry | undefined> {
  return existsSync(entryFile(name)) ? JSON.parse(await readFile(entryFile(name), "utf8")) : undefined;
}

async function exclusively<T>(work: () => Promise<T>): Promise<T> {
  await mkdir(stateFolder(), { recursive: true }).catch((error: unknown) => {
    const remedy = "Set REPCAST_CACHE or REPCAST_SERVERS to a folder that you can write to.";
    throw new RepcastError("setup", messageOf(error), remedy);
  });
  return withLock(join(stateFolder(), "lock"), work);
}

function wantedVersion(name: ServerName): string | undefined {
  const { versionVariable } = CATALOG[name];
  return (versionVariable && process.env[versionVariable]) || undefined;
}

async function discard(name: ServerName, entry: Entry): Promise<void> {
  await end(entry, entry.killSignal);
  await deleteFolder(entry.folder);
  await rm(entryFile(name));
}

/** The URL of a server that an earlier `up` started, if it still runs. */
async function reusableUrl(name: ServerName): Promise<string | undefined> {
  const entry = await readEntry(name);
  if (!entry) return undefined;
  if (!(await isRunning(entry))) {
    await discard(name, entry);
    return undefined;
  }
  const version = wantedVersion(name);
  if (version && version !== entry.version) {
    const remedy = `Run \`npm run -s servers -- down ${name}\` first.`;
    throw new RepcastError("setup", `${name} is running, but was not started as version ${version}`, remedy);
  }
  progress(`${name} is already running`);
  return entry.url;
}

/** Leaves these servers running, and returns each one's URL under its variable. */
export function up(names: readonly ServerName[]): Promise<Record<string, string>> {
  return exclusively(async () => {
    const env: Record<string, string> = {};
    for (const name of names) {
      const { variable } = CATALOG[name];
      if (process.env[variable]) progress(`${name}: using ${variable} from the environment`);
      env[variable] = process.env[variable] || (await reusableUrl(name)) || "";
    }
    for (const [name, server] of await startAll(names.filter((name) => !env[CATALOG[name].variable]))) {
      const entry: Entry = { ...server.detach(), url: server.url, version: wantedVersion(name) };
      await writeFile(entryFile(name), JSON.stringify(entry), { mode: 0o600 });
      env[CATALOG[name].variable] = server.url;
    }
    return env;
  });
}

/** Stops those of these servers that `up` started, and returns the variables that now point at nothing. */
export function down(names: readonly ServerName[]): Promise<string[]> {
  return exclusively(async () => {
    const stale: string[] = [];
    for (const name of names) {
      const entry = await readEntry(name);
      if (!entry) continue;
      await discard(name, entry);
      progress(`${name} is stopped, and its data deleted`);
      if (process.env[CATALOG[name].variable] === entry.url) stale.push(CATALOG[name].variable);
    }
    return stale;
  });
}
