import type { Config } from "../config/load.js";
import { databaseOf } from "../config/messaging.js";
import type { Line, Script } from "../contracts/messaging.js";
import { suggest } from "../contracts/spelling.js";
import { type Database, SQL_VERSION } from "../messaging/office.js";
import { scriptOf } from "../messaging/scripts.js";
import { classified, RepcastError } from "../model/errors.js";
import { visit } from "../server/visit.js";
import type { Forcing } from "./removal.js";

function databaseNamed({ connections }: Config, name: string): Database {
  const database = databaseOf(connections.get(name)?.source);
  if (database) return database;
  const names = [...connections].flatMap(([other, { source }]) => (databaseOf(source) ? other : []));
  throw new RepcastError("configuration", `the configuration has no PostgreSQL or MySQL ${name}`, suggest(name, names));
}

export function printedScript(config: Config, name: string, script: Script): string {
  const { kind, settings } = databaseNamed(config, name);
  return kind.printed(script, scriptOf(kind.scripts, script), settings);
}

/** `prelude` throws if the script must not run. */
function runScript(
  { kind, settings }: Database,
  script: Script,
  prelude?: (line: Line) => Promise<void>,
): Promise<void> {
  const refused = (error: unknown): never => {
    const remedy = `If the connection's user lacks a right, have a DBA run what repcast sql ${script} ${settings.name} --print gives.`;
    throw new RepcastError("setup", classified(error).problem, remedy);
  };
  return visit(
    settings.name,
    (signal) => kind.open(settings, signal),
    async (line) => {
      await prelude?.(line);
      await line.run(scriptOf(kind.scripts, script)).catch(refused);
    },
  );
}

export async function install(config: Config, name: string): Promise<string[]> {
  await runScript(databaseNamed(config, name), "install");
  return [
    `Installed version ${SQL_VERSION} of messaging in ${name}.`,
    "Grant messaging_role to the users that are to send or receive.",
  ];
}

export async function uninstall(config: Config, name: string, { force }: Forcing): Promise<string[]> {
  const database = databaseNamed(config, name);
  if (config.messaging.has(name) && !force) {
    const remedy = "Deliver what was sent with repcast run --once, and remove it there. Or add --force.";
    throw new RepcastError("configuration", `${name} is still under messaging in the configuration`, remedy);
  }
  await runScript(database, "uninstall", async (line) => {
    if (force || (await line.version()) === undefined || !(await line.hasWaitingMessages())) return;
    const remedy = "See the view repcast.messages. Receive or purge them, or add --force to discard them.";
    throw new RepcastError("setup", "its queue tables still hold messages", remedy);
  });
  return [`Removed messaging from ${name}. Durable subscriptions stay at their brokers.`];
}
