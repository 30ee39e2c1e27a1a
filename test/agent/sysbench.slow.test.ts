import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, onTestFinished, test } from "vitest";
import { startMariadb, startMysql, sysbenchProgram } from "../../tools/servers/index.js";
import { readTopic } from "../support/kcat.js";
import { readResultset } from "../support/resultset.js";
import { createRig } from "../support/rig.js";
import { firstDeliveries, SOAK_SECONDS, SOAK_TIMEOUT_MS, whileKilling } from "../support/soak.js";

const TABLES = ["sbtest1", "sbtest2"];

test.each([
  ["MySQL", () => startMysql()],
  ["MySQL without GTIDs", () => startMysql({ settings: { gtid_mode: "OFF" } })],
  ["MariaDB", () => startMariadb()],
])(
  "the tables folded from Kafka equal sysbench's on %s, though the agent is killed along the way",
  async (flavour, start) => {
    const server = await start();
    onTestFinished(() => server.stop());
    const rig = await createRig("DO 0", { serverUrl: server.url });
    const { name, url } = rig.database;
    const { hostname, port, username, password } = new URL(url);
    const { program, args, env } = await sysbenchProgram();
    const login = Object.entries({ host: hostname, port, user: username, password, db: name }).map(
      ([key, value]) => `--mysql-${key}=${value}`,
    );
    const sysbench = (...more: string[]) =>
      promisify(execFile)(program, [...args, "oltp_write_only", ...login, "--tables=2", "--table-size=2000", ...more], {
        env: { ...process.env, ...env },
      });
    const to = { connection: "out", topic: `${name}.{{table}}`, create: { partitions: 3 } };
    rig.configure({
      connections: { out: process.env.KAFKA_URL },
      subscriptions: { main: rig.subscription({ format: "resultset", to }, ["*"]) },
    });

    await whileKilling(rig, async () => {
      await sysbench("prepare");
      await sysbench("--threads=4", `--time=${SOAK_SECONDS}`, "run");
    });

    let changes = 0;
    for (const table of TABLES) {
      const folded = new Map();
      for (const body of firstDeliveries(await readTopic(process.env.KAFKA_URL, `${name}.${table}`))) {
        const { old, new: row } = readResultset(body);
        // Each change must find the row as the one before left it, so none can be lost or out of order.
        expect(folded.get(old.id ?? row.id) ?? {}).toEqual(old);
        folded.delete(old.id);
        if (row.id) folded.set(row.id, row);
        changes++;
      }
      const rows = await rig.sql(`SELECT CAST(id AS char) AS id, CAST(k AS char) AS k, c, pad FROM ${table}`);
      expect(Object.fromEntries(folded)).toEqual(Object.fromEntries(rows.map((row) => [row.id, row])));
    }
    expect(changes).toBeGreaterThan(4100);
    console.info(`${flavour}: ${changes} changes`);
  },
  SOAK_TIMEOUT_MS,
);
