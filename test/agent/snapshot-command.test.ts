import { expect, test } from "vitest";
import { createRig, eventually, failure, KEYED_TABLE, upTo } from "../support/rig.js";
import { slowTest } from "../support/slow.js";
import { validateXml } from "../support/xsd.js";

const filled = (rows: number) => `${KEYED_TABLE}; INSERT INTO t SELECT generate_series(1, ${rows}), 'x'`;

test("snapshot sends the chosen tables and rows through a running agent, with new ids each time", async () => {
  const rig = await createRig(`${filled(3)}; CREATE TABLE u (id int PRIMARY KEY); INSERT INTO u VALUES (7)`);
  rig.configure({ subscriptions: { main: rig.subscription({}, ["t", "u"]) } });
  await rig.run();
  const { stdout } = await rig.project.succeed("snapshot", "main", "--table", "T", "--where", "id >= 2");
  expect(stdout).toMatch(/Ordered a snapshot of 1 table.*done/s);
  expect(rig.events()).toEqual(["snapshot 2", "snapshot 3"]);
  await rig.project.succeed("snapshot", "main");
  expect(rig.ids()).toEqual([2, 3, 1, 2, 3, 7]);
  expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(6);
});

test("a mistake in the command is named, and orders nothing", async () => {
  const rig = await createRig(filled(1));
  expect(await rig.repcast("snapshot", "main")).toMatchObject(failure(1, /no agent has run.*Start repcast run/));
  await rig.once();
  for (const [args, pattern] of [
    [["mian"], /main/],
    [["main", "--table", "tt"], /main has no table tt/],
    [["main", "--where", "idd = 1"], /idd.*id/],
    [["main", "--where", "id = 1; DROP TABLE t"], /where: unexpected ;/],
    [["main", "--rate", "fast"], /--rate/],
  ]) {
    expect(await rig.repcast("snapshot", ...args)).toMatchObject(failure(2, pattern));
  }
  await rig.once();
  expect(rig.messages()).toEqual([]);
});

test("a throttled snapshot shows in status, and can be cancelled", async () => {
  const rig = await createRig(`${filled(1000)}; ANALYZE t`);
  await rig.run();
  const waiting = rig.project.start("snapshot", "main", "--rate", "10");
  await eventually(() => expect(rig.ids()).toContain(20));
  expect((await rig.project.succeed("status")).stdout).toMatch(/\d%, \d+ of about 1,000 rows, public\.t/);
  expect((await rig.project.succeed("snapshot", "main", "--cancel")).stdout).toContain("Cancelled");
  expect(await waiting.ended).toMatchObject(failure(1, /was cancelled/));
  await rig.sql("INSERT INTO t VALUES (0)");
  await eventually(() => expect(rig.ids().at(-1)).toBe(0));
  expect(rig.ids().slice(0, -1)).toEqual(upTo(rig.ids().length - 1));
  expect(rig.ids().length).toBeLessThan(1000);
});

slowTest("run and snapshot draw a progress bar on a terminal, and nowhere else", async () => {
  const rig = await createRig(`${filled(30)}; ANALYZE t`);
  const connections = { db: { url: rig.database.url, snapshots: { rowsPerSecond: 15 } } };
  rig.configure({ connections, subscriptions: { main: rig.subscription({ snapshot: true }) } });
  rig.project.write("terminal.mjs", "Object.assign(process.stderr, { isTTY: true, hasColors: () => false });");
  rig.project.env.NODE_OPTIONS = "--import ./terminal.mjs";
  const bar = /\r\S+main █+░+ 50%, 15 of about 30 rows/;
  const agent = await rig.run();
  await eventually(() => expect(agent.output.stderr).toMatch(bar));
  await eventually(() => expect(rig.ids()).toHaveLength(30));
  expect((await rig.project.succeed("snapshot", "main")).stderr).toMatch(bar);
  rig.project.env.NODE_OPTIONS = "";
  expect((await rig.project.succeed("snapshot", "main")).stderr).toBe("");
});

test.each(["resultset", "dbstream"])("snapshot rows are valid %s, alone or by the chunk", async (format) => {
  const rig = await createRig(filled(3));
  const subscriptions = {
    main: rig.subscription({ snapshot: true, format }),
    whole: rig.subscription({ snapshot: true, format, per: "transaction", to: "side" }),
  };
  rig.configure({ connections: { side: "file:side.jsonl" }, subscriptions });
  await rig.once();
  const messages = [...rig.messages(), ...rig.messages("side.jsonl")];
  expect(messages.map(({ properties }) => properties.op)).toEqual([...Array(3).fill("snapshot"), "transaction"]);
  const bodies = messages.map(({ body }) => body);
  expect(await validateXml(format, bodies)).toEqual([]);
  const preview = await rig.project.succeed("render", "main", "--op", "snapshot", "--json", "--rows", "1");
  expect(JSON.parse(preview.stdout).properties.op).toBe("snapshot");
});
