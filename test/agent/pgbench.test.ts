import { execFile } from "node:child_process";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { postgresProgram } from "../../tools/servers/index.js";
import { readTopic } from "../support/kcat.js";
import { readResultset } from "../support/resultset.js";
import { createRig } from "../support/rig.js";

const SECONDS = Number(process.env.PGBENCH_SECONDS ?? 10);
const KILLS = 4;
const BALANCES = { accounts: ["aid", "abalance"], tellers: ["tid", "tbalance"], branches: ["bid", "bbalance"] };

test(
  "the balances folded from Kafka equal pgbench's tables, though the agent is killed along the way",
  async () => {
    const rig = await createRig("SELECT");
    const { url, name } = rig.database;
    const pgbench = async (...args: string[]) => promisify(execFile)(await postgresProgram("pgbench"), [...args, url]);
    await pgbench("--initialize", "--quiet");
    const settings = {
      format: "resultset",
      to: { connection: "out", topic: `${name}.{{table}}`, create: { partitions: 3 } },
    };
    const subscriptions = {
      balances: rig.subscription(
        settings,
        Object.keys(BALANCES).map((table) => `pgbench_${table}`),
      ),
      history: rig.subscription({ ...settings, operations: ["insert"] }, ["pgbench_history"]),
    };
    rig.configure({ connections: { out: process.env.KAFKA_URL }, subscriptions });

    let agent = await rig.run();
    const load = pgbench("--client=4", "--no-vacuum", `--time=${SECONDS}`);
    for (let kill = 0; kill < KILLS; kill++) {
      await sleep((SECONDS * 1000) / (KILLS + 2));
      await agent.stop("SIGKILL");
      agent = rig.project.start("run");
    }
    await load;
    await agent.stop();
    await rig.once();

    /** A table's rows in the order of their first delivery. */
    async function firstDeliveries(table: string) {
      const bodies = new Map();
      for (const { headers, body } of await readTopic(process.env.KAFKA_URL, `${name}.pgbench_${table}`)) {
        if (!bodies.has(headers.id)) bodies.set(headers.id, body);
        else expect(body).toBe(bodies.get(headers.id));
      }
      return [...bodies.values()].map((body) => readResultset(body).new);
    }
    const [{ count, total }] = await rig.sql("SELECT count(*)::int, sum(delta)::int AS total FROM pgbench_history");
    expect(count).toBeGreaterThan(100);
    const history = await firstDeliveries("history");
    expect([history.length, history.reduce((sum, { delta }) => sum + Number(delta), 0)]).toEqual([count, total]);
    for (const [table, [key, balance]] of Object.entries(BALANCES)) {
      const rows = await firstDeliveries(table);
      expect(rows).toHaveLength(count);
      const stored = await rig.sql(
        `SELECT ${key} AS id, ${balance}::text AS balance FROM pgbench_${table} WHERE ${key} IN (SELECT ${key} FROM pgbench_history)`,
      );
      expect(Object.fromEntries(rows.map((row) => [row[key], row[balance]]))).toEqual(
        Object.fromEntries(stored.map((row) => [row.id, row.balance])),
      );
    }
    console.info(`${count} transactions, ${count * 4} changes`);
  },
  (SECONDS * 3 + 120) * 1000,
);
