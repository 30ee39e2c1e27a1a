import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import { createRig, eventually, KEYED_TABLE, reload, UNLIKE_SOURCES, upTo } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const distinct = (ids: number[]) => [...new Set(ids)].sort((a, b) => a - b);

describe.each(UNLIKE_SOURCES)("on %s", (name, serverUrl) => {
  test("every row arrives of a table that is created under a running pattern", async () => {
    const rig = await createRig(KEYED_TABLE, { serverUrl });
    rig.configure({ subscriptions: { main: rig.subscription({}, ["*"]) } });
    await rig.run();
    await rig.sql("CREATE TABLE fresh (id int PRIMARY KEY); INSERT INTO fresh VALUES (1)");
    // This transaction is open while the agent notices the table.
    await rig.sql("BEGIN; INSERT INTO fresh VALUES (2)", "slow");
    for (const id of upTo(60).slice(3)) {
      await rig.sql(`INSERT INTO fresh VALUES (${id})`);
      await sleep(50);
    }
    await rig.sql("INSERT INTO fresh VALUES (3); COMMIT", "slow");
    await eventually(() => expect(distinct(rig.ids())).toEqual(upTo(60)));
    if (name !== "PostgreSQL") expect(rig.events().filter((event) => event.startsWith("insert"))).toHaveLength(60);
    await rig.sql("DROP TABLE fresh; INSERT INTO t VALUES (61, '')");
    await eventually(() => expect(rig.ids().at(-1)).toBe(61));
  });

  test("a column that is dropped or renamed suspends the subscriptions that name it, until they are mended", async () => {
    const rig = await createRig("CREATE TABLE t (id int PRIMARY KEY, region int, price int)", { serverUrl });
    const configure = (where: string, property: string) =>
      rig.configure({
        connections: { a: "file:a.jsonl", b: "file:b.jsonl" },
        subscriptions: {
          main: rig.subscription(),
          filtered: rig.subscription({ to: "a", where, operations: ["insert"] }),
          templated: rig.subscription({ to: "b", properties: { property } }),
        },
      });
    configure("region = 1", "{{new.price}}");
    const first = await rig.run();
    await rig.sql("ALTER TABLE t RENAME COLUMN region TO area; ALTER TABLE t DROP price; INSERT INTO t VALUES (1, 1)");
    const suspendedFor = (column: string) => ({
      state: "suspended",
      lastError: { message: expect.stringContaining(column) },
    });
    const expectSuspended = () =>
      eventually(async () => {
        expect(await rig.subscriptionStatus("filtered")).toMatchObject(suspendedFor("region"));
        expect(await rig.subscriptionStatus("templated")).toMatchObject(suspendedFor("price"));
      });
    await expectSuspended();
    // A restart must not stop the others either.
    await first.stop();
    const agent = await rig.run();
    await rig.sql("INSERT INTO t VALUES (2, 1)");
    await eventually(() => expect(rig.ids()).toEqual([1, 2]));
    await expectSuspended();
    configure("area = 1", "{{new.id}}");
    expect(await reload(agent)).toContain("reloaded the configuration");
    await eventually(() => expect([...rig.ids("a.jsonl"), ...rig.ids("b.jsonl")]).toEqual([1, 2, 1, 2]));
  });

  test("a hidden column stays hidden under a new name", async () => {
    const rig = await createRig(KEYED_TABLE, { serverUrl });
    rig.configure({ subscriptions: { main: rig.subscription({ columns: { exclude: ["note"] } }) } });
    const agent = await rig.run();
    await rig.sql("ALTER TABLE t RENAME COLUMN note TO remark; INSERT INTO t VALUES (1, 'secret')");
    await eventually(() => expect(rig.ids()).toEqual([1]));
    await agent.stop();
    await rig.sql("INSERT INTO t VALUES (2, 'secret')");
    await rig.repcast("run", "--once");
    expect(rig.changes().map((change) => change.new)).toEqual([{ id: 1 }, { id: 2 }]);
    expect(agent.output.stderr).toContain("may be note under a new name");
  });

  test("a hidden column stays hidden when another takes its name, until the rules vouch for it", async () => {
    const rig = await createRig(KEYED_TABLE, { serverUrl });
    const configure = (rules = {}) =>
      rig.configure({ subscriptions: { main: rig.subscription({ columns: { exclude: ["note"], ...rules } }) } });
    configure();
    await rig.once();
    await rig.sql("ALTER TABLE t RENAME COLUMN note TO old; ALTER TABLE t ADD note text, ADD extra int");
    await rig.sql("INSERT INTO t VALUES (1, 'secret', 'secret', 7)");
    await rig.once();
    configure({ rename: { old: "old" } });
    await rig.sql("INSERT INTO t VALUES (2, 'plain', 'secret', 7)");
    await rig.once();
    expect(rig.changes().map((change) => change.new)).toEqual([
      { id: 1, extra: 7 },
      { id: 2, old: "plain", extra: 7 },
    ]);
  });

  test("a table that takes a subscribed one's name is followed", async () => {
    const rig = await createRig(`${KEYED_TABLE}; CREATE TABLE next (id int PRIMARY KEY)`, { serverUrl });
    await rig.run();
    await rig.sql("ALTER TABLE t RENAME TO former; ALTER TABLE next RENAME TO t; INSERT INTO t VALUES (1)");
    await eventually(() => expect(rig.ids()).toEqual([1]));
    await rig.sql("INSERT INTO former VALUES (9, ''); INSERT INTO t VALUES (2)");
    await eventually(() => expect(distinct(rig.ids())).toEqual([1, 2]));
  });
});

slowTest(
  "a new table that PostgreSQL cannot publish shows in status, holds up nothing, and is sent once mended",
  async () => {
    const rig = await createRig();
    rig.configure({ subscriptions: { main: rig.subscription({}, ["*"]) } });
    await rig.run();
    await rig.sql("CREATE TABLE loose (id int); INSERT INTO loose VALUES (1)");
    const problems = async () => (await rig.readerStatus()).problems;
    await eventually(async () => expect(await problems()).toEqual([expect.stringContaining("loose has no replica")]));
    expect((await rig.repcast("status")).stdout).toContain("loose has no replica");
    await rig.sql("UPDATE loose SET id = 2; INSERT INTO t VALUES (7)");
    await eventually(() => expect(rig.events()).toEqual(["insert 7"]));
    await rig.project.succeed("snapshot", "main");
    await rig.sql("ALTER TABLE loose ADD PRIMARY KEY (id)");
    await eventually(() => expect(rig.events()).toEqual(["insert 7", "snapshot 7", "snapshot 2"]));
    expect(await problems()).toEqual([]);
  },
);
