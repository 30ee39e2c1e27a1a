import { rmSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { logs, rigOfAgents } from "../support/agents.js";
import { eventually, failure, KEYED_TABLE } from "../support/rig.js";

const ONCE = ["run", "--once", "--timeout", "2s"];
const WITH_PUBLICATION = `${KEYED_TABLE}; CREATE PUBLICATION theirs FOR TABLE t`;

test("a gap that stops the active agent stops its standby too", async () => {
  const { rig, start, command, insert } = await rigOfAgents();
  const active = start("a");
  await logs(active, "reading the log");
  const standby = start("b");
  await logs(standby, "waits as a standby");
  expect(await command("b", "snapshot", "main")).toMatchObject(failure(1, /is a standby/));
  await rig.sql(`ALTER PUBLICATION ${rig.slot} DROP TABLE t`);
  await insert(1);
  await logs(active, "keeping the lock");
  expect(standby.output.stderr).not.toContain("taking over");
  await active.stop();
  expect(await standby.ended).toMatchObject(
    failure(1, /another agent has stopped, because somebody stopped publishing/),
  );
  expect((await command("b", "accept-gap", "db", "--snapshot")).code).toBe(0);
  expect((await command("b", ...ONCE)).code).toBe(0);
  expect(rig.events("b.jsonl")).toEqual(["snapshot 1"]);
  expect((await command("c", ...ONCE)).code).toBe(0);
});

test("an agent with an empty folder knows a slot that was dropped from one that was never made", async () => {
  const { rig, command } = await rigOfAgents();
  await command("a", ...ONCE);
  await rig.sql(`SELECT pg_drop_replication_slot('${rig.slot}')`);
  expect(await command("b", ...ONCE)).toMatchObject(failure(1, /is gone.*accept-gap/));
  expect((await command("b", "accept-gap", "db")).code).toBe(0);
  expect((await command("b", ...ONCE)).code).toBe(0);
});

describe("an agent that was stopped for the whole of another's turn", () => {
  async function afterUnseenTurn(...settings) {
    const agents = await rigOfAgents(process.env.POSTGRES_URL, ...settings);
    const { rig, start, command, insert } = agents;
    await command("a", ...ONCE);
    await insert(1);
    expect((await start("a", { args: ONCE, isStuck: true }).ended).code).toBe(1);
    await rig.sql("DELETE FROM t");
    await command("b", ...ONCE);
    expect(rig.events("b.jsonl")).toEqual(["insert 1", "delete 1"]);
    await insert(2);
    return agents;
  }

  test("goes on from the slot, without its stale backlog", async () => {
    const { rig, command } = await afterUnseenTurn();
    expect((await command("a", ...ONCE)).code).toBe(0);
    expect(rig.events("a.jsonl")).toEqual(["insert 2"]);
  });

  test("asks first, if the publication is a DBA's", async () => {
    const { rig, command } = await afterUnseenTurn(WITH_PUBLICATION, { publication: "theirs" });
    expect(await command("a", "run")).toMatchObject(failure(1, /another agent had the source while this one/));
    expect((await command("a", "accept-gap", "db")).stdout).toContain("1 queued change that another agent may have");
    await command("a", ...ONCE);
    expect(rig.events("a.jsonl")).toEqual(["insert 2"]);
  });
});

test("a lone agent whose slot was made again still delivers what it has queued", async () => {
  const { rig, start, command, insert } = await rigOfAgents();
  await command("a", ...ONCE);
  await insert(1);
  await start("a", { args: ONCE, isStuck: true }).ended;
  await rig.sql(`SELECT pg_drop_replication_slot('${rig.slot}')`);
  await rig.sql(`SELECT pg_create_logical_replication_slot('${rig.slot}', 'pgoutput')`);
  await insert(2);
  expect(await command("a", ...ONCE)).toMatchObject(failure(1, /past the queue's/));
  await command("a", "accept-gap", "db");
  await command("a", ...ONCE);
  expect(rig.events("a.jsonl")).toEqual(["insert 1", "insert 2"]);
});

test("the first rows of a new table are sent by whichever agent gets to it, and then by no other", async () => {
  const { rig, path, configure, start, command } = await rigOfAgents();
  configure(rig.subscription({}, ["*"]));
  await command("a", ...ONCE);
  await rig.sql("CREATE TABLE fresh (id int PRIMARY KEY); INSERT INTO fresh VALUES (1)");
  expect((await start("a", { args: ONCE, isStuck: true }).ended).code).toBe(1);
  rmSync(path("a"), { recursive: true });
  // Its first try ends between taking over and setting up.
  configure(rig.subscription({ where: "nope = 1" }, ["*"]));
  expect((await command("b", "run")).code).toBe(2);
  configure(rig.subscription({}, ["*"]));
  const second = start("b");
  const label = "SELECT description FROM pg_description WHERE description LIKE 'Repcast%'";
  await eventually(() => expect(rig.events("b.jsonl")).toEqual(["snapshot 1"]));
  await eventually(async () => expect((await rig.sql(label))[0].description).not.toContain("added"));
  await second.stop();
  expect((await command("c", ...ONCE)).code).toBe(0);
  expect(rig.events("c.jsonl")).toEqual([]);
});

test("a standby shows a mistake at once, and later puts up with what the active agent did", async () => {
  const { rig, configure, start, command, insert } = await rigOfAgents();
  configure(rig.subscription({}, ["*"]));
  const active = start("a");
  await logs(active, "reading the log");
  const standby = start("b");
  await logs(standby, "waits as a standby");
  configure(rig.subscription({ where: "nope = 1" }));
  expect(await command("c", "run")).toMatchObject(failure(2, /nope/));
  await rig.sql("CREATE TABLE keyless (n int)");
  await active.stop();
  await insert(1);
  await eventually(() => expect(rig.events("b.jsonl")).toEqual(["insert 1"]));
  await logs(standby, "keyless has no replica identity");
});

test("a start that the slot has passed is refused", async () => {
  const options = { publication: "theirs", start: "0/1000" };
  const { rig, command } = await rigOfAgents(process.env.POSTGRES_URL, WITH_PUBLICATION, options);
  await rig.sql(`SELECT pg_create_logical_replication_slot('${rig.slot}', 'pgoutput')`);
  expect(await command("a", ...ONCE)).toMatchObject(failure(1, /start is 0\/1000, but the slot/));
});
