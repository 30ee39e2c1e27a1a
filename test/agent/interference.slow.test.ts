// What other people do to the database while Repcast depends on it.
import { describe, expect, test } from "vitest";
import { startPostgres } from "../../tools/servers/index.js";
import { createRig, KEYED_TABLE } from "../support/rig.js";
import { serverForSuite } from "../support/suite-server.js";

const TWO_TABLES = `${KEYED_TABLE}; CREATE TABLE u (id int PRIMARY KEY)`;

function onVersion(version: string) {
  const server = serverForSuite(() => startPostgres({ version }));
  return (setup = KEYED_TABLE) => createRig(setup, { serverUrl: server.url });
}

describe("on PostgreSQL 18", () => {
  const newRig = onVersion("18");

  test("a lock on one table holds up no other", async () => {
    const rig = await newRig(TWO_TABLES);
    rig.configure({ subscriptions: { main: rig.subscription({}, ["t", "u"]) } });
    await rig.once();
    await rig.sql("BEGIN; LOCK u", "locker");
    await rig.sql("INSERT INTO t VALUES (1)");
    await rig.project.succeed("run", "--once", "--timeout", "10s");
    expect(rig.ids()).toEqual([1]);
  });

  test("a publication that is dropped under the stream is a gap", async () => {
    const rig = await newRig();
    const agent = await rig.run();
    await rig.sql(`DROP PUBLICATION ${rig.slot}`);
    expect(await agent.ended).toMatchObject({ code: 1, stderr: expect.stringMatching(/was dropped.*may be missing/) });
  });

  test("FULL is not advised where a virtual column would make updates fail", async () => {
    const rig = await newRig("CREATE TABLE t (id int PRIMARY KEY, n int, twice int GENERATED ALWAYS AS (n * 2))");
    rig.configure({ subscriptions: { main: rig.subscription({ where: "n > 0" }) } });
    const { stdout } = await rig.repcast("check");
    expect(stdout).toContain("because it has a virtual column");
    expect(stdout).not.toContain("ALTER TABLE");
  });

  test("a database's timeouts and read-only default do not reach the agent", async () => {
    const rig = await newRig(`${KEYED_TABLE}; ALTER DATABASE $DATABASE SET transaction_timeout = '200ms';
      ALTER DATABASE $DATABASE SET default_transaction_read_only = on`);
    await rig.once();
    await rig.sql("INSERT INTO t SELECT generate_series(1, 150000)");
    await rig.once();
    expect((await rig.subscriptionStatus()).delivered).toBe(150_000);
  });
});

describe("on PostgreSQL 14", () => {
  const newRig = onVersion("14");

  test("a sender that is silent while it decodes a table's rewrite is waited for", async () => {
    const rig = await newRig(`${KEYED_TABLE}; CREATE TABLE big AS SELECT generate_series(1, 2000000) AS n`);
    rig.configure({ connections: { db: { url: rig.database.url, timeout: "1s" } } });
    await rig.once();
    await rig.sql("ALTER TABLE big ALTER n TYPE bigint");
    await rig.sql("INSERT INTO t VALUES (1)");
    await rig.once();
    expect(rig.ids()).toEqual([1]);
  });

  test("a key with a generated column is never sent in part", async () => {
    const rig = await newRig(
      "CREATE TABLE t (id int, n int, g int GENERATED ALWAYS AS (n) STORED, PRIMARY KEY (id, g))",
    );
    expect(await rig.repcast("run")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("generated column in its key"),
    });
    rig.configure({ subscriptions: { main: rig.subscription({ operations: ["insert"] }) } });
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (1, 2)");
    await rig.once();
    expect(rig.messages()).toMatchObject([{ key: null }]);
  });
});

test.each(["SET (publish = 'insert')", "DROP TABLE t"])(
  "%s on Repcast's publication is a gap, with the way on",
  async (change) => {
    const rig = await createRig();
    await rig.once();
    await rig.sql(`ALTER PUBLICATION ${rig.slot} ${change}`);
    const { code, stdout } = await rig.repcast("check");
    expect([code, stdout]).toEqual([1, expect.stringMatching(/stopped publishing.*\n.*accept-gap/)]);
    await rig.project.succeed("accept-gap", "db");
    await rig.sql("INSERT INTO t VALUES (1); DELETE FROM t");
    await rig.once();
    expect(rig.ids()).toEqual([1, 1]);
  },
);

test.each([{}, { publication: "both" }])(
  "a second agent with its own slot and %j leaves the first one's tables",
  async (shared) => {
    const rig = await createRig(TWO_TABLES);
    const runAs = (name: string, table: string) => {
      const db = { url: rig.database.url, ...shared, ...(name === "second" && { slot: rig.database.name }) };
      rig.configure({ data: name, connections: { db }, subscriptions: { main: rig.subscription({}, [table]) } });
      return rig.once();
    };
    await runAs("first", "t");
    await runAs("second", "u");
    await runAs("second", "u");
    await rig.sql("INSERT INTO t VALUES (1); INSERT INTO u VALUES (2)");
    await runAs("first", "t");
    await runAs("second", "u");
    expect(rig.ids()).toEqual([1, 2]);
  },
);

describe("with a DBA's publication", () => {
  async function rigWith(setup: string, settings: object, tables: string[]) {
    const rig = await createRig(setup);
    const subscribe = (names: string[]) =>
      rig.configure({
        connections: { db: { url: rig.database.url, publication: "theirs" } },
        subscriptions: { main: rig.subscription(settings, names) },
      });
    subscribe(tables);
    return { rig, subscribe };
  }

  test("check never advises what would make updates fail", async () => {
    const { rig } = await rigWith("CREATE TABLE t (n int); CREATE PUBLICATION theirs", { operations: ["insert"] }, [
      "t",
    ]);
    const { code, stdout } = await rig.repcast("check");
    expect([code, stdout]).toEqual([1, expect.not.stringContaining("ADD TABLE")]);
  });

  test("check's advice publishes a partitioned table", async () => {
    const setup = "CREATE TABLE t (id int PRIMARY KEY) PARTITION BY LIST (id); CREATE TABLE p PARTITION OF t DEFAULT";
    const { rig } = await rigWith(`${setup}; CREATE PUBLICATION theirs FOR ALL TABLES`, {}, ["t"]);
    await rig.sql(/ALTER PUBLICATION .*?;/.exec((await rig.repcast("check")).stdout)[0]);
    expect((await rig.repcast("check")).code).toBe(0);
  });

  test("no half arrives of a transaction that was open when the DBA added its table", async () => {
    const { rig, subscribe } = await rigWith(`${TWO_TABLES}; CREATE PUBLICATION theirs FOR TABLE t`, {}, ["t"]);
    await rig.once();
    await rig.sql("BEGIN; INSERT INTO u VALUES (1)", "writer");
    await rig.sql("ALTER PUBLICATION theirs ADD TABLE u");
    await rig.sql("INSERT INTO u VALUES (2); COMMIT", "writer");
    subscribe(["t", "u"]);
    await rig.once();
    await rig.sql("INSERT INTO u VALUES (3)");
    await rig.once();
    expect(rig.ids()).toEqual([3]);
  });
});
