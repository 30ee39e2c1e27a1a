import { execFile } from "node:child_process";
import { promisify } from "node:util";
import { expect, test } from "vitest";
import { postgresProgram, sysbenchProgram } from "../../tools/servers/index.js";
import { createReplica, linesOf } from "../support/replicas.js";
import { createRig } from "../support/rig.js";
import { SOAK_SECONDS, SOAK_TIMEOUT_MS, whileKilling } from "../support/soak.js";

const KINDS = ["PostgreSQL", "MySQL", "MariaDB", "DuckDB"];

async function pgbench(rig) {
  const run = async (...args: string[]) =>
    promisify(execFile)(await postgresProgram("pgbench"), [...args, rig.database.url]);
  await run("--initialize", "--quiet");
  await rig.sql("ALTER TABLE pgbench_history REPLICA IDENTITY FULL");
  return {
    load: (seconds: number) => run("--client=4", "--no-vacuum", `--time=${seconds}`),
    queries: [
      "SELECT aid, bid, abalance FROM pgbench_accounts",
      "SELECT tid, bid, tbalance FROM pgbench_tellers",
      "SELECT bid, bbalance FROM pgbench_branches",
      "SELECT tid, bid, aid, delta FROM pgbench_history",
    ],
  };
}

async function sysbench(rig) {
  const { hostname, port, username, password } = new URL(rig.database.url);
  const { program, args, env } = await sysbenchProgram();
  const login = Object.entries({ host: hostname, port, user: username, password, db: rig.database.name }).map(
    ([key, value]) => `--mysql-${key}=${value}`,
  );
  const run = (...more: string[]) =>
    promisify(execFile)(program, [...args, "oltp_write_only", ...login, "--tables=2", "--table-size=10000", ...more], {
      env: { ...process.env, ...env },
    });
  await run("prepare");
  return {
    load: (seconds: number) => run("--threads=4", `--time=${seconds}`, "run"),
    queries: ["SELECT id, k, c, pad FROM sbtest1", "SELECT id, k, c, pad FROM sbtest2"],
  };
}

test.each([
  ["PostgreSQL", process.env.POSTGRES_URL, pgbench],
  ["MySQL", process.env.MYSQL_URL, sysbench],
  ["MariaDB", process.env.MARIADB_URL, sysbench],
])(
  "every kind of replica equals %s after a snapshot under load and kills, and verify takes lag for no difference",
  async (name, serverUrl, prepare) => {
    const replicas = await Promise.all(KINDS.map(createReplica));
    const rig = await createRig("SELECT 1", { serverUrl });
    const { load, queries } = await prepare(rig);
    const from = { connection: "db", tables: ["*"] };
    rig.configure({
      connections: Object.fromEntries(KINDS.map((kind, index) => [kind, replicas[index].url])),
      subscriptions: Object.fromEntries(KINDS.map((kind) => [kind, { from, snapshot: true, to: kind }])),
    });
    // A row without a key that is written during its snapshot may come twice.
    if (name === "PostgreSQL") await rig.once();
    await whileKilling(rig, () => load(SOAK_SECONDS));

    const agent = await rig.run();
    const [live] = await Promise.all([rig.project.succeed("verify", "PostgreSQL"), load(8)]);
    console.info(live.stdout);
    await agent.stop();
    await rig.once();

    for (const [index, kind] of KINDS.entries()) {
      expect((await rig.project.succeed("verify", kind)).stdout).toMatch(/^(\S+: \d+ rows?, equal\n)+$/);
      for (const sql of queries)
        expect(await replicas[index].lines(sql), kind).toEqual(await linesOf(rig.database, sql));
    }
  },
  2 * SOAK_TIMEOUT_MS,
);
