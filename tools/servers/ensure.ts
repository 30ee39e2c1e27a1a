import { CATALOG, type ServerName, startAll, stopAll } from "./catalog.js";

export interface Servers {
  /** Each server's URL, under its variable. */
  readonly env: Record<string, string>;
  /** Stops the servers that were started, and no others. */
  stop(): Promise<void>;
}

/** Uses the URLs that are in the environment, and starts the other servers for the life of this process. */
export async function ensureServers(names: readonly ServerName[]): Promise<Servers> {
  const started = await startAll(names.filter((name) => !process.env[CATALOG[name].variable]));
  const env: Record<string, string> = {};
  for (const name of names) {
    const { variable } = CATALOG[name];
    env[variable] = started.get(name)?.url ?? (process.env[variable] as string);
  }
  return { env, stop: () => stopAll(started) };
}
