import { existsSync } from "node:fs";
import { join } from "node:path";
import { unpackDebian } from "./debian.js";
import { type Command, findOnPath } from "./process.js";

/** How to run sysbench. The test's name and options go after `args`, and `env` is added to the environment. */
export async function sysbenchProgram(): Promise<Command> {
  const own = await findOnPath("sysbench");
  if (own) return { program: own, args: [], env: {} };
  const { root, libraries, env } = await unpackDebian(
    ["sysbench"],
    "Run `apt-get install sysbench` or `brew install sysbench`.",
  );
  // caching_sha2_password is a plugin of the client library, which may be the machine's own.
  const plugins = libraries.map((folder) => join(folder, "libmariadb3", "plugin")).find(existsSync);
  return {
    program: join(root, "usr", "bin", "sysbench"),
    args: [],
    env: {
      ...env,
      LUA_PATH: join(root, "usr", "share", "sysbench", "?.lua"),
      ...(plugins && { MARIADB_PLUGIN_DIR: plugins }),
    },
  };
}
