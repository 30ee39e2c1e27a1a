import { readdirSync, readFileSync, rmSync, statSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { startProxy } from "../support/proxy.js";
import { createRig, eventually, KEYED_TABLE, upTo, viaPort } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const MEGABYTE = 2 ** 20;
const insertRows = (rig, from: number, to: number) =>
  rig.sql(`INSERT INTO t SELECT generate_series(${from}, ${to}), repeat('x', 1000)`);

/** `stuck` can write nothing until it is freed, because a file stands where its folder belongs. */
async function rigWithStuckSubscription(queue: object, server = {}) {
  const rig = await createRig(KEYED_TABLE, server);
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
    const server = await startPostgres({ settings: { wal_sender_timeout: "3s" } });
    onTestFinished(() => server.stop());
    const { rig, free } = await rigWithStuckSubscription({ maxSize: "1MB" }, { serverUrl: server.url });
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

  test("detaches the subscription at fault if asked to, until its gap is accepted", async () => {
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
      stderr: expect.stringContaining("repcast accept-gap stuck"),
    });
    await rig.project.succeed("accept-gap", "stuck", "--snapshot");
    await insertRows(rig, 5001, 5001);
    await rig.once();
    // The snapshot is larger than the queue, and still detaches nobody.
    expect(rig.ids("later/out.jsonl")).toEqual([5001, ...upTo(5001)]);
    expect(rig.ids()).toEqual(upTo(5001));
  });
});

test.each(["pause", ...inFullRun("detach")])(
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

describe("detach leaves alone", () => {
  const gaps = async (rig) =>
    (await rig.status()).subscriptions.filter(({ reason }) => reason?.includes("gap")).map(({ name }) => name);

  slowTest("a subscription that keeps up, while the detached one's backlog is being freed", async () => {
    const { rig } = await rigWithStuckSubscription({ maxSize: "10MB", whenFull: "detach" });
    await rig.run();
    for (const from of [1, 40_001]) {
      await insertRows(rig, from, from + 39_999);
      await eventually(async () => expect((await rig.subscriptionStatus()).delivered).toBe(from + 39_999), 60_000);
    }
    expect(await gaps(rig)).toEqual(["stuck"]);
  });

  test("everyone, when it is the exceptions log that fills the queue", async () => {
    const rig = await createRig();
    const main = rig.subscription({ onError: "skip", properties: { gone: "{{new.gone}}" } });
    rig.configure({ queue: { maxSize: "1MB", whenFull: "detach" }, subscriptions: { main } });
    await rig.sql("ALTER TABLE t ADD gone int");
    await rig.run();
    await rig.sql("ALTER TABLE t DROP gone");
    for (const id of upTo(15)) {
      await rig.sql(`INSERT INTO t VALUES (${id}, repeat('x', 100000))`);
      await rig.released();
    }
    await eventually(async () =>
      expect(await rig.subscriptionStatus()).toMatchObject({ exceptions: 15, state: "running" }),
    );
  });

  test("a subscription whose broker is down, while nothing is meant for it", async () => {
    const rig = await createRig(`${KEYED_TABLE}; CREATE TABLE quiet (id int PRIMARY KEY)`);
    const proxy = await startProxy(Number(new URL(process.env.AMQP_URL).port));
    onTestFinished(() => proxy.close());
    proxy.stall();
    const quiet = rig.subscription({ to: { connection: "rabbit", queue: "unused" } }, ["quiet"]);
    const connections = { rabbit: viaPort(process.env.AMQP_URL, proxy.port) };
    rig.configure({
      queue: { maxSize: "2MB", whenFull: "detach" },
      connections,
      subscriptions: { main: rig.subscription(), quiet },
    });
    await rig.run();
    for (let from = 1; from < 4000; from += 100) {
      await insertRows(rig, from, from + 99);
      await rig.released();
    }
    await eventually(async () => expect((await rig.subscriptionStatus("quiet")).backlog).toBe(0));
    expect(await gaps(rig)).toEqual([]);
  });
});

slowTest(
  "what is left of a pruned transaction is counted by tail as missed, and is not where earliest starts",
  async () => {
    const rig = await createRig();
    const queue = { maxSize: "2MB" };
    rig.configure({ queue });
    await rig.once();
    await insertRows(rig, 0, 0);
    await rig.once();
    const tail = rig.project.start("tail", "--json");
    await eventually(() => expect(tail.output.stdout).toContain("\n"));
    await insertRows(rig, 1, 10_000);
    await insertRows(rig, 10_001, 10_001);
    await rig.once();
    await eventually(() => {
      const missed = [...tail.output.stderr.matchAll(/^\d+/gm)].reduce((sum, [count]) => sum + Number(count), 0);
      expect(missed).toBeGreaterThan(0);
      expect(missed + tail.output.stdout.split("\n").length - 1).toBe(10_002);
    });
    const early = rig.subscription({ to: "early", start: "earliest" });
    rig.configure({
      queue,
      connections: { early: "file:early.jsonl" },
      subscriptions: { main: rig.subscription(), early },
    });
    await rig.once();
    expect(rig.ids("early.jsonl")).toEqual([10_001]);
  },
);

slowTest("run --once gives up on a queue that can store nothing, however often it reads the same changes", async () => {
  const rig = await createRig(KEYED_TABLE, { asShipped: true });
  await rig.once();
  rig.project.write(
    "fault.mjs",
    `import { LogWriter } from ${JSON.stringify(new URL("../../dist/src/queue/log-writer.js", import.meta.url))};
     LogWriter.prototype.write = () => { throw new Error("the disk fails"); };`,
  );
  rig.project.env.NODE_OPTIONS = "--import ./fault.mjs";
  await insertRows(rig, 1, 10);
  expect(await rig.repcast("run", "--once", "--timeout", "20s")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("no progress"),
  });
});

slowTest("a single value of 50 MB arrives intact", async () => {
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

slowTest("history goes after retain, and a backlog never does", async () => {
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
