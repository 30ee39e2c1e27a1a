import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { CHURNED_TABLE, Churn, fill } from "../../tools/ordeal/churn.js";
import { foldAgainst } from "../../tools/ordeal/fold.js";
import { startProxy } from "../support/proxy.js";
import { createRig, eventually, KEYED_TABLE, reload, UNLIKE_SOURCES, viaPort } from "../support/rig.js";

const TWO_TABLES = `${KEYED_TABLE}; CREATE TABLE u (id int PRIMARY KEY)`;
const SIDE = { side: "file:side.jsonl" };

describe.each(UNLIKE_SOURCES)("on %s, a reload", (_name, serverUrl) => {
  test("adds and removes a subscription and its table, while another loses and repeats nothing", async () => {
    const rig = await createRig(`${CHURNED_TABLE}; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (1)`, {
      serverUrl,
    });
    const agent = await rig.run();
    await fill(rig.database, 200);
    const churn = new Churn(rig.database, 200);
    const added = rig.subscription({ to: "side", snapshot: true }, ["u"]);
    rig.configure({ connections: SIDE, subscriptions: { main: rig.subscription(), added } });
    expect(await reload(agent)).toContain("reloaded the configuration");
    await eventually(() => expect(rig.events("side.jsonl")).toEqual(["snapshot 1"]));
    await rig.sql("INSERT INTO u VALUES (2)");
    await eventually(() => expect(rig.events("side.jsonl")).toEqual(["snapshot 1", "insert 2"]));

    rig.configure();
    expect(await reload(agent)).toContain("reloaded the configuration");
    await eventually(async () => expect((await rig.status()).subscriptions).toMatchObject([{ name: "main" }]));
    await rig.sql("INSERT INTO u VALUES (3)");
    await churn.stop();
    await rig.sql("INSERT INTO t VALUES (1000000001, 0, '')");
    await eventually(() => expect(rig.ids().at(-1)).toBe("1000000001"));
    expect((await foldAgainst(rig.database, join(rig.project.folder, "out.jsonl"))).differences).toEqual([]);
    expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(rig.messages().length);
    expect(rig.ids("side.jsonl")).toEqual([1, 2]);
  });
});

test("a file that cannot run is reported, and the running one goes on undisturbed", async () => {
  const rig = await createRig(`${KEYED_TABLE}; CREATE TABLE keyless (n int)`);
  const agent = await rig.run();
  const withMain = (settings: object, tables?: string[]) => () =>
    rig.configure({ subscriptions: { main: rig.subscription(settings, tables) } });
  const wrongDatabase = Object.assign(new URL(rig.database.url), { pathname: "/nowhere" }).href;
  const delivered = { url: rig.database.url, acknowledge: "delivered" };
  for (const [spoil, cause] of [
    [() => rig.project.write("repcast.yaml", "subscriptions: ["), /repcast\.yaml:1/],
    [() => rig.project.write("repcast.yaml", ""), /repcast\.yaml/],
    [withMain({ fromat: "json" }), /fromat.*format/],
    [withMain({ where: "nope = 1" }), /nope/],
    [withMain({}, ["t", "keyless"]), /keyless has no replica identity/],
    [() => rig.configure({ connections: { db: wrongDatabase } }), /nowhere/],
    [() => rig.configure({ queue: { whenFull: "detach" }, connections: { db: delivered } }), /detach gives up/],
    [() => rig.configure({ data: "elsewhere" }), /data cannot change/],
  ]) {
    spoil();
    const log = await reload(agent);
    expect(log).toMatch(cause);
    expect(log).toContain("was not reloaded");
  }
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(() => expect(rig.ids()).toEqual([1]));
  expect(agent.output.stderr.match(/reading the log/g)).toHaveLength(1);
  expect((await agent.stop()).code).toBe(0);
});

test("a subscription with a backlog leaves only by drop, or under a new name", async () => {
  const rig = await createRig(TWO_TABLES);
  rig.project.write("blocked", "");
  const connections = { ...SIDE, nowhere: "file:blocked/out.jsonl" };
  const [main, stuck] = [rig.subscription(), rig.subscription({ to: "nowhere" })];
  rig.configure({ connections, subscriptions: { main, first: stuck, second: stuck } });
  const agent = await rig.run();
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(() => expect(rig.ids()).toEqual([1]));
  const moved = rig.subscription({ to: "side", renamedFrom: "first" });
  rig.configure({ connections, subscriptions: { main, moved } });
  expect(await reload(agent)).toMatch(/repcast drop second.*was not reloaded/s);
  expect((await rig.project.succeed("drop", "second")).stdout).toContain("with 1 undelivered");
  expect(await reload(agent)).toContain("reloaded the configuration");
  await rig.sql("INSERT INTO t VALUES (2)");
  await eventually(() =>
    expect([rig.ids(), rig.ids("side.jsonl")]).toEqual([
      [1, 2],
      [1, 2],
    ]),
  );
});

test("a table that leaves the subscriptions leaves the publication, and templates are read again", async () => {
  const rig = await createRig(TWO_TABLES);
  const configure = (tables: string[], template: string) => {
    rig.project.write("classes/own/class.yaml", "extends: json");
    rig.project.write("classes/own/insert.hbs", template);
    rig.configure({ functionStrings: "classes", subscriptions: { main: rig.subscription({ format: "own" }, tables) } });
  };
  configure(["t", "u"], "1");
  const agent = await rig.run();
  configure(["t"], "2");
  await reload(agent);
  const published = "SELECT DISTINCT tablename FROM pg_publication_tables";
  await eventually(async () => expect(await rig.sql(published)).toEqual([{ tablename: "t" }]));
  await rig.sql("INSERT INTO u VALUES (1); INSERT INTO t VALUES (1)");
  await eventually(() => expect(rig.changes()).toEqual([2]));
});

test("while the source is out of reach, a destination can change, but a selection cannot go unchecked", async () => {
  const rig = await createRig();
  const proxy = await startProxy(Number(new URL(rig.database.url).port));
  onTestFinished(() => proxy.close());
  const db = viaPort(rig.database.url, proxy.port);
  rig.configure({ connections: { db } });
  const agent = await rig.run();
  await proxy.close();
  rig.configure({ connections: { db }, subscriptions: { main: rig.subscription({ where: "nope = 1" }) } });
  expect(await reload(agent)).toContain("was not reloaded");
  rig.configure({ connections: { db, out: "file:side.jsonl" } });
  expect(await reload(agent)).toContain("reloaded the configuration");
});
