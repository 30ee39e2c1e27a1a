import { expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../tools/servers/index.js";
import { startProxy } from "../support/proxy.js";
import { createRig, eventually, KEYED_TABLE, viaPort } from "../support/rig.js";
import { serverForSuite } from "../support/suite-server.js";

// These tests restart the server, change its settings and need its log to themselves.
const server = serverForSuite(() => startPostgres({ settings: { autovacuum: "off" } }));
const privateRig = (setup = KEYED_TABLE) => createRig(setup, { serverUrl: server.url });

test("the log is released while only other tables and other databases are busy", async () => {
  const rig = await privateRig(`${KEYED_TABLE}; CREATE TABLE busy (n int)`);
  const neighbour = await privateRig();
  await rig.run();
  await rig.sql("INSERT INTO busy SELECT generate_series(1, 20000)");
  await rig.released();
  await neighbour.sql("INSERT INTO t SELECT generate_series(1, 20000)");
  await rig.released();
  expect(rig.messages()).toEqual([]);
});

test("PostgreSQL shuts down with the agent attached, and the agent resumes when it is back", async () => {
  const rig = await privateRig(`${KEYED_TABLE}; CREATE TABLE busy (n int)`);
  await rig.run();
  await rig.sql("INSERT INTO t VALUES (1); INSERT INTO busy VALUES (1)");
  await rig.database.disconnect();
  await server.halt();
  await eventually(async () => expect(await rig.readerStatus()).toMatchObject({ state: "retrying", lagSeconds: null }));
  await server.start();
  await rig.sql("INSERT INTO t VALUES (2)");
  await eventually(() => expect(rig.ids()).toEqual([1, 2]));
  await eventually(async () => expect((await rig.readerStatus()).state).toBe("running"));
});

test("a connection that goes silent without closing is noticed and replaced", async () => {
  const rig = await privateRig();
  const proxy = await startProxy(server.port);
  onTestFinished(() => proxy.close());
  rig.configure({ connections: { db: { url: viaPort(rig.database.url, proxy.port), timeout: "2s" } } });
  const agent = await rig.run();
  proxy.stall();
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(() => expect(agent.output.stderr).toMatch(/(was silent for|timed out after) 2s/));
  await eventually(async () => expect((await rig.readerStatus()).state).toBe("retrying"));
  expect(rig.ids()).toEqual([]);
  await proxy.accept();
  await eventually(() => expect(rig.ids()).toEqual([1]));
});

test("a transaction whose commit record directly follows an acknowledged one is not lost", async () => {
  const rig = await privateRig();
  const confirmed = async () => (await rig.sql("SELECT confirmed_flush_lsn AS lsn FROM pg_replication_slots"))[0].lsn;
  let wereAdjacent = false;
  // Now and then the server writes a record of its own between the two.
  for (let id = 1; id < 10 && !wereAdjacent; id += 2) {
    const agent = await rig.run();
    await rig.sql(`BEGIN; INSERT INTO t VALUES (${id})`, "first");
    await rig.sql(`BEGIN; INSERT INTO t VALUES (${id + 1})`, "second");
    await rig.sql("COMMIT", "first");
    await rig.released();
    await agent.stop();
    const acknowledged = await confirmed();
    await rig.sql("COMMIT", "second");
    await rig.once();
    expect(rig.ids().slice(-2)).toEqual([id, id + 1]);
    wereAdjacent = rig.changes().at(-1).position === acknowledged;
  }
  expect(wereAdjacent).toBe(true);
});

async function setSynchronousStandbys(rig, names: string) {
  await rig.sql(`ALTER SYSTEM SET synchronous_standby_names = '${names}'`);
  await rig.sql("SELECT pg_reload_conf()");
  await eventually(async () =>
    expect(await rig.sql("SHOW synchronous_standby_names")).toEqual([{ synchronous_standby_names: names }]),
  );
}

test.each(["*", "ANY 1 (other, RepCast)"])("synchronous_standby_names = %s is refused, with the fix", async (names) => {
  const rig = await privateRig();
  onTestFinished(() => setSynchronousStandbys(rig, ""));
  await setSynchronousStandbys(rig, names);
  const { code, stderr } = await rig.repcast("run");
  expect(code).toBe(1);
  expect(stderr).toMatch(/commits would wait on Repcast.*ALTER SYSTEM SET synchronous_standby_names/);
  expect(await rig.footprint()).toEqual([]);
});

test("an agent that comes to match synchronous_standby_names lets go until it no longer does", async () => {
  const rig = await privateRig();
  await rig.run();
  onTestFinished(() => setSynchronousStandbys(rig, ""));
  await setSynchronousStandbys(rig, "*");
  await eventually(async () => expect((await rig.readerStatus()).lastError.message).toContain("commits would wait"));
  expect(await rig.sql("SELECT pid FROM pg_stat_replication")).toEqual([]);
  await setSynchronousStandbys(rig, "");
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(() => expect(rig.ids()).toEqual([1]));
});

test("a synchronous standby that is down does not hold up the agent's own writes", async () => {
  const rig = await privateRig();
  await rig.once();
  await rig.sql("INSERT INTO t VALUES (1)");
  onTestFinished(() => setSynchronousStandbys(rig, ""));
  await setSynchronousStandbys(rig, "absent");
  await rig.once();
  expect(rig.ids()).toEqual([1]);
});

test("a slot that max_slot_wal_keep_size has invalidated is a gap", async () => {
  const rig = await privateRig();
  await rig.once();
  onTestFinished(async () => {
    await rig.sql("ALTER SYSTEM RESET max_slot_wal_keep_size");
    await rig.sql("SELECT pg_reload_conf()");
  });
  await rig.sql("ALTER SYSTEM SET max_slot_wal_keep_size = '1MB'");
  await rig.sql("SELECT pg_reload_conf()");
  await eventually(async () => {
    for (const sql of ["INSERT INTO t SELECT count(*) FROM t", "SELECT pg_switch_wal()", "CHECKPOINT"])
      await rig.sql(sql);
    expect(await rig.sql("SELECT wal_status FROM pg_replication_slots")).toEqual([{ wal_status: "lost" }]);
  });
  expect(await rig.repcast("run")).toMatchObject({ code: 1, stderr: expect.stringMatching(/invalidated.*accept-gap/) });
  await rig.project.succeed("accept-gap", "db", "--snapshot");
  await rig.once();
  expect(rig.ids()).toEqual((await rig.sql("SELECT id FROM t ORDER BY id")).map(({ id }) => id));
});
