import { ensureServers, SERVER_NAMES } from "../../tools/servers/index.js";

/** Gives every test the servers' URLs in its environment. A server that cannot start fails the run. */
export default async function setup(): Promise<() => Promise<void>> {
  const servers = await ensureServers(SERVER_NAMES);
  Object.assign(process.env, servers.env);
  return servers.stop;
}
