import { expect } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { installOnce } from "../sql/mysql-install.js";
import { logs } from "./agents.js";
import { createRig, eventually, KEYED_TABLE } from "./rig.js";

/**
 * A rig whose database has messaging, with an endpoint for each of `urls`. MySQL's installation is the whole server's,
 * so each endpoint gets a name of its own, which `$KEY` stands for in SQL.
 */
export async function messagingRig(
  urls: Record<string, string>,
  { serverUrl = process.env.POSTGRES_URL, setup = KEYED_TABLE, databaseOptions = "" } = {},
) {
  const rig = await createRig(setup, { serverUrl, databaseOptions });
  const isMysql = serverUrl.startsWith("mysql:");
  const names = Object.fromEntries(Object.keys(urls).map((key) => [key, isMysql ? uniqueName(key) : key]));
  const connections = Object.fromEntries(Object.entries(urls).map(([key, url]) => [names[key], url]));
  const configure = (messaging = {}, rest = {}) =>
    rig.configure({
      connections,
      subscriptions: {},
      messaging: { db: { endpoints: Object.values(names), ...messaging } },
      ...rest,
    });
  configure();
  await (isMysql ? installOnce(serverUrl) : rig.project.succeed("sql", "install", "db"));
  const sql = (text: string, session?: string) =>
    rig.sql(
      text.replace(/\$([a-z]+)/g, (whole, key) => names[key] ?? whole),
      session,
    );
  return {
    ...rig,
    names,
    configure,
    sql,
    value: async (text: string, session?: string) => Object.values((await sql(text, session))[0])[0],
    /** Starts the agent, and waits until SQL knows its endpoints. */
    async serve() {
      const agent = rig.project.start("run");
      await logs(agent, "SQL can name");
      return agent;
    },
    feeds: async () => (await rig.status()).messaging[0].feeds,
    delivered: (count: number) => eventually(() => expect(rig.messages()).toHaveLength(count)),
  };
}
