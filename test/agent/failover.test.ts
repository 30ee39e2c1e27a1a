import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { CHURNED_TABLE, Churn, fill } from "../../tools/ordeal/churn.js";
import { foldAgainst } from "../../tools/ordeal/fold.js";
import {
  startMariadb,
  startMariadbReplica,
  startMysql,
  startMysqlReplica,
  startPostgres,
  startPostgresStandby,
} from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { createRig, eventually } from "../support/rig.js";

const ROWS = 300;
const PAIRS = [
  ["PostgreSQL", () => startPostgres({ version: "18" }), startPostgresStandby],
  ...inFullRun(
    ["MySQL", () => startMysql(), startMysqlReplica],
    ["MariaDB", () => startMariadb(), startMariadbReplica],
  ),
];

/** An agent whose URL names the standby first, and then the primary. */
async function rigOnPair(startPrimary, startStandby) {
  const primary = await startPrimary();
  onTestFinished(() => primary.stop());
  const standby = await startStandby(primary);
  onTestFinished(() => standby.stop());
  const rig = await createRig(CHURNED_TABLE, { serverUrl: primary.url, outlivesServer: true });
  const promoted = rig.database.at(standby.url);
  onTestFinished(() => promoted.disconnect());
  await standby.caughtUp();
  rig.configure({ connections: { db: rig.database.url.replace("@", `@127.0.0.1:${standby.port},`) } });
  const agent = await rig.run();
  await fill(rig.database, ROWS);
  await standby.slotSynced?.(rig.slot);
  return { rig, agent, primary, standby, promoted };
}

async function expectMore(rig, count: number) {
  const before = rig.messages().length;
  await eventually(() => expect(rig.messages().length).toBeGreaterThan(before + count));
}

test.each(PAIRS)("%s: a standby that is promoted under writes is followed with no gap", async (name, ...starts) => {
  const { rig, agent, primary, standby, promoted } = await rigOnPair(...starts);
  if (name === "PostgreSQL") {
    expect((await rig.project.succeed("check")).stdout).toContain("SET synchronized_standby_slots");
    await rig.sql("ALTER SYSTEM SET synchronized_standby_slots = 'standby'");
    await rig.sql("SELECT pg_reload_conf()");
    expect((await rig.project.succeed("check")).stdout).not.toContain("synchronized_standby_slots");
  }
  const churn = new Churn(rig.database, ROWS);
  await expectMore(rig, 200);
  if (name !== "PostgreSQL") {
    // Nothing can hold a binlog reader behind a replica, so writes are refused first, as in a planned switchover.
    await rig.sql(name === "MySQL" ? "SET GLOBAL super_read_only = ON" : "FLUSH TABLES WITH READ LOCK");
    await standby.caughtUp();
  }
  await primary.crash();
  await expect(churn.stop()).rejects.toThrow();
  await standby.promote();
  await promoted.query(
    "UPDATE t SET version = version + 1 WHERE id % 16 = 0; INSERT INTO t VALUES (1000000001, 0, '')",
  );
  await eventually(() => expect(rig.ids().at(-1)).toBe("1000000001"), 60_000);
  expect((await foldAgainst(promoted, join(rig.project.folder, "out.jsonl"))).differences).toEqual([]);
  expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(rig.messages().length);
  // The former primary comes back writable, and first in the URL.
  await agent.stop();
  await primary.start();
  rig.configure({ connections: { db: promoted.url.replace("@", `@127.0.0.1:${primary.port},`) } });
  await promoted.query("INSERT INTO t VALUES (1000000002, 0, '')");
  await rig.once();
  expect(rig.ids().at(-1)).toBe("1000000002");
  if (name === "PostgreSQL") return;
  const former = rig.database.at(primary.url);
  await former.query("INSERT INTO t VALUES (1000000003, 0, '')").finally(() => former.disconnect());
  expect((await rig.repcast("check")).stdout).toMatch(
    /take writes, and each lacks.*Make the former primary read-only/s,
  );
});

test.each(PAIRS)("%s: a promoted standby that is behind the queue is a gap", async (_name, ...starts) => {
  const { rig, agent, primary, standby, promoted } = await rigOnPair(...starts);
  await standby.caughtUp();
  await standby.cutOff();
  await rig.sql("INSERT INTO t VALUES (1, 0, 'only on the old primary')");
  await eventually(() => expect(rig.ids().at(-1)).toBe("1"));
  await primary.crash();
  await standby.promote();
  // Its log soon reaches further than the old primary's did.
  for (const id of [2, 3, 4]) await promoted.query(`INSERT INTO t VALUES (${id}, 0, repeat('x', 100))`);
  expect(await agent.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("accept-gap") });
  await rig.project.succeed("accept-gap", "db", "--snapshot");
  await promoted.query("INSERT INTO t VALUES (5, 0, '')");
  await rig.once();
  const { differences } = await foldAgainst(promoted, join(rig.project.folder, "out.jsonl"));
  expect(differences).toEqual(["1 is only in the messages"]);
  expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(rig.messages().length);
});
