import { expect, test } from "vitest";
import { logs } from "../support/agents.js";
import { createRig, eventually, KEYED_TABLE, reload, SOURCES, upTo } from "../support/rig.js";

const rowsOf = (table: string, ids: number[]) => `INSERT INTO ${table} VALUES ${ids.map((id) => `(${id}, '')`)}`;
const snapshotOf = async (rig) => (await rig.subscriptionStatus()).snapshot;

async function underWay(setup: string, { serverUrl = process.env.POSTGRES_URL, tables = ["t"] } = {}) {
  const rig = await createRig(`${KEYED_TABLE}; ${rowsOf("t", upTo(40))}; ${setup}`, { serverUrl });
  const connections = { db: { url: rig.database.url, snapshots: { chunkRows: 5, rowsPerSecond: 20 } } };
  const configure = (names: string[]) =>
    rig.configure({ connections, subscriptions: { main: rig.subscription({ snapshot: true }, names) } });
  configure(tables);
  const agent = await rig.run();
  await eventually(() => expect(rig.ids()).toContain(5));
  return { rig, agent, configure };
}

test.each(SOURCES)("on %s, a snapshot outlasts a moment in which its table is away", async (_name, serverUrl) => {
  const { rig, agent } = await underWay("SELECT 1", { serverUrl });
  await rig.sql("ALTER TABLE t RENAME TO away");
  await logs(agent, "waits for the table");
  await rig.sql("ALTER TABLE away RENAME TO t");
  await eventually(() => expect([...new Set(rig.ids())]).toEqual(upTo(40)));
});

test("a table that takes the name under a snapshot is not read before the log has it", async () => {
  const { rig, agent } = await underWay(`CREATE TABLE next (LIKE t INCLUDING ALL); ${rowsOf("next", [101, 102])}`);
  await rig.sql("ALTER TABLE t RENAME TO former; ALTER TABLE next RENAME TO t");
  await logs(agent, "waits for the table");
  await rig.sql("DELETE FROM t WHERE id = 101");
  await eventually(() => expect(rig.ids().filter((id) => id > 100)).toEqual([102]));
  await eventually(async () => expect(await snapshotOf(rig)).toMatchObject({ state: "done", tables: 1 }));
});

test("a table that leaves the subscription leaves its snapshot", async () => {
  const setup = `CREATE TABLE u (LIKE t INCLUDING ALL); ${rowsOf("u", [101])}`;
  const { rig, agent, configure } = await underWay(setup, { tables: ["t", "u"] });
  configure(["u"]);
  await reload(agent);
  await logs(agent, "no longer has public.t");
  await eventually(async () => expect(await snapshotOf(rig)).toMatchObject({ state: "done", tables: 1, rows: 1 }));
});

test("status says so while a new table waits for its writers", async () => {
  const rig = await createRig();
  rig.configure({ subscriptions: { main: rig.subscription({}, ["*"]) } });
  await rig.once();
  await rig.sql("CREATE TABLE fresh (id int PRIMARY KEY)");
  await rig.sql("BEGIN; INSERT INTO fresh VALUES (1)", "slow");
  await rig.project.succeed("snapshot", "main", "--table", "t");
  rig.project.start("run");
  await eventually(async () => expect((await snapshotOf(rig)).reason).toContain("wait for open transactions"));
  expect((await rig.readerStatus()).problems).toEqual([expect.stringContaining("wait for open transactions")]);
  await rig.sql("COMMIT", "slow");
  await eventually(() => expect(rig.events()).toEqual(["snapshot 1"]));
  expect((await rig.readerStatus()).problems).toEqual([]);
});

test("a key that breaks its domain's later check is read all the same", async () => {
  const rig = await createRig(`CREATE DOMAIN code AS int; CREATE TABLE t (id code PRIMARY KEY, note text);
    ${rowsOf("t", upTo(5))}; ALTER DOMAIN code ADD CHECK (VALUE > 9) NOT VALID`);
  const connections = { db: { url: rig.database.url, snapshots: { chunkRows: 2 } } };
  rig.configure({ connections, subscriptions: { main: rig.subscription({ snapshot: true }) } });
  await rig.once();
  expect(rig.ids()).toEqual(upTo(5));
});

test("a snapshot gives only the rows and columns that a DBA's publication does", async () => {
  const rig = await createRig(`${KEYED_TABLE}; ${rowsOf("t", upTo(5))};
    CREATE PUBLICATION theirs FOR TABLE t (id) WHERE (id % 2 = 1)`);
  const connections = { db: { url: rig.database.url, publication: "theirs", snapshots: { chunkRows: 2 } } };
  rig.configure({ connections, subscriptions: { main: rig.subscription({ snapshot: true }) } });
  await rig.once();
  expect(rig.changes().map((change) => change.new)).toEqual([{ id: 1 }, { id: 3 }, { id: 5 }]);
  await rig.sql("ALTER PUBLICATION theirs SET TABLE t WHERE (id % 2 = 1), TABLES IN SCHEMA public");
  await rig.project.succeed("snapshot", "main");
  await rig.once();
  expect(rig.ids().slice(3)).toEqual(upTo(5));
});
