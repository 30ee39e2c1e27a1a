import { ensureServers, SERVER_NAMES } from "../../tools/servers/index.js";
import { bundleCommand } from "./bundle.js";

/** Gives every test the servers' URLs in its environment. A server that cannot start fails the run. */
export default async function setup(): Promise<() => Promise<void>> {
  const servers = await ensureServers(SERVER_NAMES);
  const bundle = await bundleCommand();
  Object.assign(process.env, servers.env, { BUNDLED_REPCAST: bundle.command });
  return () => {
    bundle.remove();
    return servers.stop();
  };
}
