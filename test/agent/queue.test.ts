import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { createRig, eventually, upTo } from "../support/rig.js";

const MEGABYTE = 2 ** 20;
const insertRows = (rig, from: number, to: number) =>
  rig.sql(`INSERT INTO t SELECT generate_series(${from}, ${to}), repeat('x', 1000)`);

/** `stuck` can write nothing until it is freed, because a file stands where its folder belongs. */
async function rigWithStuckSubscription(queue: object) {
  const rig = await createRig();
  rig.project.write("later", "");
  const connections = { db: { url: rig.database.url, timeout: "3s" }, later: "file:later/out.jsonl" };
  rig.configure({
    queue,
    connections,
    subscriptions: { main: rig.subscription(), stuck: rig.subscription({ to: "later" }) },
  });
  return { rig, free: () => rmSync(join(rig.project.folder, "later")) };
}

describe("a full queue", () => {
  test("pauses the reader, names the subscription at fault, and carries on without loss", async () => {
    const { rig, free } = await rigWithStuckSubscription({ maxSize: "1MB" });
    const agent = await rig.run();
    for (let from = 1; from < 10_000; from += 100) await insertRows(rig, from, from + 99);
    await eventually(async () =>
      expect(await rig.readerStatus()).toMatchObject({ state: "paused", reason: expect.stringContaining("stuck") }),
    );
    // It outlasts the connection's timeout, and then lets go of the source.
    const slot = `SELECT active, confirmed_flush_lsn AS lsn FROM pg_replication_slots WHERE slot_name = '${rig.slot}'`;
    await eventually(async () => expect(await rig.sql(slot)).toMatchObject([{ active: false }]));
    const { queue, readers } = await rig.status();
    expect(queue.bytes).toBeLessThan(5 * MEGABYTE);
    expect(readers).toMatchObject([{ state: "paused", lastError: null }]);
    expect(await rig.sql(`SELECT lsn <= '${readers[0].position}' AS ok FROM (${slot}) slot`)).toEqual([{ ok: true }]);
    expect(agent.output.stderr.match(/paused/g)).toHaveLength(1);
    free();
    await eventually(() => expect(rig.ids("later/out.jsonl")).toEqual(upTo(10_000)), 60_000);
    await eventually(() => expect(rig.ids()).toEqual(upTo(10_000)));
  });

  test("detaches the subscription at fault if asked to, until it is dropped", async () => {
    const { rig, free } = await rigWithStuckSubscription({ maxSize: "2MB", whenFull: "detach" });
    const agent = await rig.run();
    for (let from = 1; from < 5000; from += 100) {
      await insertRows(rig, from, from + 99);
      await rig.released();
    }
    await eventually(() => expect(rig.ids()).toEqual(upTo(5000)));
    expect(await rig.subscriptionStatus("stuck")).toMatchObject({
      state: "suspended",
      reason: expect.stringContaining("has a gap"),
    });
    expect((await rig.status()).queue.bytes).toBeLessThan(2.5 * MEGABYTE);
    await agent.stop();
    free();
    expect(await rig.repcast("run", "--once")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("repcast drop stuck"),
    });
    await rig.project.succeed("drop", "stuck");
    await insertRows(rig, 5001, 5001);
    await rig.once();
    expect(rig.ids("later/out.jsonl")).toEqual([5001]);
  });
});

test.each(["pause", "detach"])(
  "a transaction larger than the queue arrives whole and once under %s, even if cut short",
  async (whenFull) => {
    const rig = await createRig();
    rig.configure({ queue: { maxSize: "1MB", whenFull } });
    await rig.once();
    await insertRows(rig, 1, 60_000);
    const agent = rig.project.start("run");
    const path = join(rig.project.folder, "repcast-data", "queue.db");
    await expect.poll(() => statSync(path).size, { interval: 2, timeout: 30_000 }).toBeGreaterThan(4 * MEGABYTE);
    await agent.stop("SIGKILL");
    expect(await rig.subscriptionStatus()).toMatchObject({ backlog: 0, delivered: 0 });
    await rig.once();
    expect(rig.ids()).toEqual(upTo(60_000));
  },
);

test("a single value of 50 MB arrives intact", async () => {
  const rig = await createRig();
  await rig.once();
  await rig.sql(`INSERT INTO t VALUES (1, repeat('abcd<"é', ${50 * 2 ** 17}))`);
  await rig.once();
  expect(rig.changes()[0].new.note === 'abcd<"é'.repeat(50 * 2 ** 17)).toBe(true);
});

test("a new subscription starts now, or at the earliest that the queue holds", async () => {
  const rig = await createRig();
  await rig.once();
  await insertRows(rig, 1, 1);
  await rig.once();
  const subscriptions = {
    main: rig.subscription(),
    now: rig.subscription({ to: "a" }),
    early: rig.subscription({ to: "b", start: "earliest" }),
  };
  rig.configure({ connections: { a: "file:now.jsonl", b: "file:early.jsonl" }, subscriptions });
  await insertRows(rig, 2, 2);
  await rig.once();
  expect([rig.ids("now.jsonl"), rig.ids("early.jsonl")]).toEqual([[2], [1, 2]]);
});

test("history goes after retain, and a backlog never does", async () => {
  const { rig, free } = await rigWithStuckSubscription({ retain: "1s" });
  await rig.run();
  await insertRows(rig, 1, 2000);
  await eventually(async () => expect((await rig.subscriptionStatus()).delivered).toBe(2000));
  await eventually(async () => expect(await rig.tail()).toEqual([]));
  free();
  await eventually(() => expect(rig.ids("later/out.jsonl")).toEqual(upTo(2000)));
  await eventually(async () => expect((await rig.status()).queue.bytes).toBeLessThan(MEGABYTE / 2));
});

test("the data folder is private, takes one agent, and holds no hidden value or password", async () => {
  const rig = await createRig("CREATE TABLE t (id int PRIMARY KEY, shown text, excluded text, masked text)");
  rig.configure({
    subscriptions: { main: rig.subscription({ columns: { exclude: ["excluded"], mask: ["masked"] } }) },
  });
  await rig.run();
  expect(await rig.repcast("run")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("another agent is running"),
  });
  await rig.sql("INSERT INTO t VALUES (1, 'public-value', 'hidden-one', 'hidden-two')");
  await eventually(async () => expect(await rig.tail()).toHaveLength(1));
  const folder = join(rig.project.folder, "repcast-data");
  const paths = readdirSync(folder).map((name) => join(folder, name));
  expect([folder, ...paths].filter((path) => statSync(path).mode & 0o077)).toEqual([]);
  const stored = paths.map((path) => readFileSync(path, "latin1")).join();
  expect(stored).toContain("public-value");
  expect(stored).not.toContain("hidden-");
  expect(stored).not.toContain(rig.database.url);
});
