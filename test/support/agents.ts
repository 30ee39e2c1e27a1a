import { join } from "node:path";
import { expect } from "vitest";
import { createRig, eventually, KEYED_TABLE } from "./rig.js";

/** Agents of one configuration. The environment gives each its own data folder, file and way to the source. */
export async function rigOfAgents(serverUrl = process.env.POSTGRES_URL, setup = KEYED_TABLE, options = {}) {
  const rig = await createRig(setup, { serverUrl });
  const path = (name: string) => join(rig.project.folder, name);
  rig.project.write("blocked", "");
  const db = { url: `\${SOURCE}`, acknowledge: "delivered", ...options };
  const configure = (main = rig.subscription()) =>
    rig.configure({ data: `\${AGENT}`, connections: { db, out: `file:\${OUT}` }, subscriptions: { main } });
  configure();
  function start(agent: string, { isStuck = false, url = rig.database.url, args = ["run"] } = {}) {
    Object.assign(rig.project.env, { AGENT: agent, SOURCE: url, OUT: `${isStuck ? "blocked/" : ""}${agent}.jsonl` });
    return rig.project.start(...args);
  }
  const command = (agent: string, ...args: string[]) => start(agent, { args }).ended;
  const insert = (id: number) => rig.sql(`INSERT INTO t VALUES (${id}, '')`);
  return { rig, path, configure, start, command, insert };
}

export const logs = (agent, phrase: string) => eventually(() => expect(agent.output.stderr).toContain(phrase));
