import { describe, expect, test } from "vitest";
import { createRig, eventually, failure, KEYED_TABLE } from "../support/rig.js";

const TWO_TABLES = `${KEYED_TABLE}; CREATE TABLE u (id int PRIMARY KEY)`;

describe("a table whose updates cannot be published", () => {
  test.each([
    ["no key", "CREATE TABLE bad (id int)"],
    ["REPLICA IDENTITY NOTHING", "CREATE TABLE bad (id int PRIMARY KEY); ALTER TABLE bad REPLICA IDENTITY NOTHING"],
    ["a deferrable key", "CREATE TABLE bad (id int PRIMARY KEY DEFERRABLE)"],
  ])("for %s is refused with a fix that works, and stays writable", async (_, table) => {
    const rig = await createRig(`${KEYED_TABLE}; ${table}; INSERT INTO bad VALUES (1), (2)`);
    rig.configure({ subscriptions: { main: rig.subscription({}, ["*"]) } });
    const refusal = await rig.repcast("run", "--once");
    expect(refusal).toMatchObject(failure(1, /public\.bad has no replica identity.*operations: \[insert\]/));
    expect(await rig.footprint()).toEqual([]);
    await rig.sql("UPDATE bad SET id = 3 WHERE id = 1");
    await rig.sql(/ALTER TABLE .*?;/.exec(refusal.stderr)[0]);
    await rig.once();
    await rig.sql("DELETE FROM bad WHERE id = 3");
    await rig.once();
    expect(rig.changes()).toMatchObject([{ op: "delete", table: "bad", old: { id: 3 } }]);
  });

  test("stays writable if it is created, or inherits, under a running wildcard", async () => {
    const rig = await createRig(`${KEYED_TABLE}; CREATE TABLE heir () INHERITS (t)`);
    rig.configure({
      subscriptions: { main: { ...rig.subscription(), from: { connection: "db", tables: ["*"], exclude: ["heir"] } } },
    });
    await rig.run();
    await rig.sql("CREATE TABLE late (id int)");
    for (const table of ["late", "heir"]) {
      expect(
        await rig.sql(`INSERT INTO ${table} VALUES (1); UPDATE ${table} SET id = 2; DELETE FROM ${table} RETURNING id`),
      ).toEqual([{ id: 2 }]);
    }
  });
});

test.each([
  [{ where: "note = 'a'" }, ["t"], 1, /repcast.yaml:\d+: where needs the old value of note.*REPLICA IDENTITY FULL/],
  [{ when: "new.note <> old.note" }, ["t"], 1, /when needs the old value of note.*REPLICA IDENTITY FULL/],
  [{}, ["tt"], 2, /repcast.yaml:\d+: there is no table public.tt. Did you mean public.t\?/],
  [{}, ["mixed"], 2, /Did you mean public.\\"Mixed\\"\?/],
  [
    { from: { connection: "db", tables: ["*"], exclude: ["Mixed", "fast"] } },
    [],
    2,
    /:\d+: .*Did you mean public.\\"Mixed/,
  ],
  [{}, ["parts"], 1, /public.loose is unlogged/],
  [{}, ["deferred"], 1, /a new partition would have no replica identity/],
  [{}, ["v"], 2, /public.v is a view/],
  [{}, ["fast"], 1, /unlogged.*SET LOGGED/],
  [{ where: "nte = 'a'" }, ["t"], 2, /repcast.yaml:\d+: where: public.t has no column nte. Did you mean note\?/],
  [{ columns: { mask: ["nte"] } }, ["t"], 2, /repcast.yaml:\d+: public.t has no column nte. Did you mean note\?/],
  [{ properties: { a: "{{new.nte}}" } }, ["t"], 2, /repcast.yaml:\d+.*nte.*Did you mean note\?/],
])("%j on %j is refused before the source is touched", async (settings, tables, code, pattern) => {
  const rig = await createRig(`${KEYED_TABLE}; CREATE VIEW v AS TABLE t; CREATE TABLE "Mixed" (id int PRIMARY KEY);
    CREATE UNLOGGED TABLE fast (id int PRIMARY KEY); CREATE TABLE parts (id int PRIMARY KEY) PARTITION BY LIST (id);
    CREATE UNLOGGED TABLE loose PARTITION OF parts DEFAULT;
    CREATE TABLE deferred (id int PRIMARY KEY DEFERRABLE) PARTITION BY LIST (id)`);
  rig.configure({ subscriptions: { main: rig.subscription(settings, tables) } });
  expect(await rig.repcast("run")).toMatchObject(failure(code, pattern));
  expect(await rig.footprint()).toEqual([]);
});

describe("the publications", () => {
  test("follow the configuration", async () => {
    const rig = await createRig(TWO_TABLES);
    await rig.once();
    rig.configure({ subscriptions: { main: rig.subscription({}, ["u"]) } });
    await rig.once();
    expect(await rig.sql("SELECT tablename FROM pg_publication_tables")).toEqual([{ tablename: "u" }]);
    await rig.sql("INSERT INTO t VALUES (1); INSERT INTO u VALUES (2)");
    await rig.once();
    expect(rig.ids()).toEqual([2]);
  });

  test("give no half of a transaction that was open when its table was added", async () => {
    const rig = await createRig(TWO_TABLES);
    await rig.once();
    await rig.sql("BEGIN; INSERT INTO u VALUES (1)", "writer");
    rig.configure({ subscriptions: { main: rig.subscription({}, ["t", "u"]) } });
    const agent = rig.project.start("run");
    await eventually(() => expect(agent.output.stderr).toContain("waiting for the transactions"));
    await agent.stop("SIGKILL");
    await rig.sql("INSERT INTO u VALUES (2); INSERT INTO t VALUES (3); COMMIT", "writer");
    await rig.once();
    await rig.sql("INSERT INTO u VALUES (4)");
    await rig.once();
    expect(rig.ids()).toEqual([3, 4]);
  });

  test("lose no insert when a table's updates are wanted too", async () => {
    const rig = await createRig();
    rig.configure({ subscriptions: { main: rig.subscription({ operations: ["insert"] }) } });
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (1)");
    rig.configure();
    await rig.once();
    await rig.sql("DELETE FROM t");
    await rig.once();
    expect(rig.changes().map(({ op }) => op)).toEqual(["insert", "delete"]);
  });

  test("are altered without queueing for a lock for long", async () => {
    const rig = await createRig();
    await rig.sql("BEGIN; LOCK t IN SHARE MODE", "locker");
    const agent = rig.project.start("run");
    await eventually(() => expect(agent.output.stderr).toContain("gives way to other sessions' locks"));
    await rig.sql("COMMIT", "locker");
    await eventually(() => expect(agent.output.stderr).toContain("reading the log"));
  });
});

test("an agent that is killed while its slot is being created takes the slot up again", async () => {
  const rig = await createRig();
  await rig.sql("BEGIN; SELECT txid_current()", "writer");
  const agent = rig.project.start("run");
  await eventually(() => expect(agent.output.stderr).toContain("the new slot waits"));
  await agent.stop("SIGKILL");
  await rig.sql("COMMIT", "writer");
  await rig.once();
  await rig.sql("INSERT INTO t VALUES (1)");
  await rig.once();
  expect(rig.ids()).toEqual([1]);
});

describe("a DBA's own slot and publication", () => {
  test("are read from where the slot stands, and are never altered or dropped", async () => {
    const rig = await createRig(`${TWO_TABLES}; CREATE PUBLICATION "Their's" FOR TABLE t, u`);
    const slot = rig.database.name;
    await rig.sql(`SELECT pg_create_logical_replication_slot('${slot}', 'pgoutput')`);
    await rig.sql("INSERT INTO t VALUES (1); INSERT INTO u VALUES (2)");
    rig.configure({ connections: { db: { url: rig.database.url, slot, publication: "Their's" } } });
    await rig.once();
    expect(rig.ids()).toEqual([1]);
    await rig.project.succeed("teardown", "db");
    expect(await rig.footprint()).toEqual([slot, "Their's"]);
    expect(await rig.sql("SELECT FROM pg_publication_tables")).toHaveLength(2);
  });

  test("are refused where they cannot give what is subscribed", async () => {
    const rig = await createRig(`${TWO_TABLES}; CREATE PUBLICATION theirs FOR TABLE u`);
    const { name: slot, url } = rig.database;
    rig.configure({ connections: { db: { url, publication: "theirs" } } });
    expect(await rig.repcast("run")).toMatchObject(failure(1, /ALTER PUBLICATION .*theirs.* ADD TABLE ONLY public.t;/));
    await rig.sql(`SELECT pg_create_logical_replication_slot('${slot}', 'pgoutput')`);
    rig.configure({ connections: { db: { url, slot } } });
    expect(await rig.repcast("run")).toMatchObject(failure(1, /a slot cannot use a younger one/));
  });
});
