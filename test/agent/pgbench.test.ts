import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { postgresProgram } from "../../tools/servers/index.js";
import { readTopic } from "../support/kcat.js";
import { readResultset } from "../support/resultset.js";
import { createRig } from "../support/rig.js";
import { firstDeliveries, SOAK_SECONDS, SOAK_TIMEOUT_MS, whileKilling } from "../support/soak.js";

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

    await whileKilling(rig, () => pgbench("--client=4", "--no-vacuum", `--time=${SOAK_SECONDS}`));

    const rowsOf = async (table: string) =>
      firstDeliveries(await readTopic(process.env.KAFKA_URL, `${name}.pgbench_${table}`)).map(
        (body) => readResultset(body).new,
      );
    const [{ count, total }] = await rig.sql("SELECT count(*)::int, sum(delta)::int AS total FROM pgbench_history");
    expect(count).toBeGreaterThan(100);
    const history = await rowsOf("history");
    expect([history.length, history.reduce((sum, { delta }) => sum + Number(delta), 0)]).toEqual([count, total]);
    for (const [table, [key, balance]] of Object.entries(BALANCES)) {
      const rows = await rowsOf(table);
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
  SOAK_TIMEOUT_MS,
);
