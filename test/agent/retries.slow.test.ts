import { existsSync } from "node:fs";
import { join } from "node:path";
import { expect, test } from "vitest";
import { readTopic } from "../support/kcat.js";
import { createRig, eventually, failure, KEYED_TABLE, reload, upTo } from "../support/rig.js";

const { AMQP_URL, KAFKA_URL, MYSQL_URL } = process.env;
const NOWHERE = "amqp://127.0.0.1:1";

/** A running agent with one exception, for a message that is too large. */
async function rigWithException(settings = {}) {
  const rig = await createRig();
  const to = { connection: "out", queue: rig.database.name };
  const configure = (more = {}, url = AMQP_URL) =>
    rig.configure({
      connections: { out: { url, maxMessageSize: "2KB" } },
      subscriptions: { main: rig.subscription({ to, onError: "skip", ...settings, ...more }) },
    });
  configure();
  const agent = await rig.run();
  await rig.sql("INSERT INTO t VALUES (1, repeat('x', 3000))");
  await eventually(async () => expect((await rig.subscriptionStatus()).exceptions).toBe(1));
  return { rig, agent, configure };
}

test("a retry that fails under another id is reported as failed", async () => {
  const { rig, agent, configure } = await rigWithException();
  configure({ per: "transaction" });
  await reload(agent);
  expect(await rig.repcast("exceptions", "retry", "1")).toMatchObject(failure(1, /1 failed again/));
  expect((await rig.subscriptionStatus()).exceptions).toBe(1);
});

test("best effort never drops a retry", async () => {
  const { rig, agent, configure } = await rigWithException({ delivery: "best-effort" });
  await agent.stop();
  configure({}, NOWHERE);
  await rig.project.succeed("exceptions", "retry", "1");
  await rig.once();
  expect(await rig.subscriptionStatus()).toMatchObject({ exceptions: 1, backlog: 0, dropped: 0 });
});

test("a delete and its tombstone that are retried together come once each", async () => {
  const rig = await createRig(`${KEYED_TABLE}; INSERT INTO t VALUES (1)`);
  const { name } = rig.database;
  const configure = (topic: string) => {
    const main = rig.subscription({ to: { connection: "out", topic, tombstones: true }, onError: "skip" });
    rig.configure({ connections: { out: KAFKA_URL }, subscriptions: { main } });
  };
  configure("{{old.id}} cannot be a topic");
  await rig.once();
  await rig.sql("DELETE FROM t");
  await rig.once();
  expect((await rig.project.succeed("exceptions", "retry", "--all")).stdout).toContain("2 exceptions");
  configure(name);
  await rig.once();
  expect((await readTopic(KAFKA_URL, name)).map(({ body }) => body === null)).toEqual([false, true]);
  expect((await rig.subscriptionStatus()).exceptions).toBe(0);
});

test("a detached subscription that is put at best effort does not keep another from being detached", async () => {
  const rig = await createRig();
  const stuck = (settings = {}) => rig.subscription({ to: { connection: "out", queue: "q" }, ...settings });
  const configure = (subscriptions) =>
    rig.configure({ queue: { maxSize: "2MB", whenFull: "detach" }, connections: { out: NOWHERE }, subscriptions });
  async function overfill(name: string, from: number) {
    for (const n of upTo(40)) await rig.sql(`INSERT INTO t VALUES (${from + n}, repeat('x', 100000))`);
    await eventually(async () => expect((await rig.subscriptionStatus(name)).reason).toContain("has a gap"));
  }
  configure({ main: stuck() });
  const agent = await rig.run();
  await overfill("main", 0);
  configure({ main: stuck({ delivery: "best-effort" }), other: stuck() });
  await reload(agent);
  await overfill("other", 100);
  expect(agent.output.stderr.match(/main has a gap/g).length).toBeLessThan(4);
});

test("commands before the first run create nothing, and a file position is refused where there are GTIDs", async () => {
  const rig = await createRig(KEYED_TABLE, { serverUrl: MYSQL_URL });
  expect(await rig.repcast("suspend", "main")).toMatchObject(failure(1, /no agent has run/));
  expect(existsSync(join(rig.project.folder, "repcast-data"))).toBe(false);
  await rig.run();
  await rig.sql("INSERT INTO t VALUES (1, '')");
  await rig.project.succeed("ticket", "--timeout", "30d");
  expect(await rig.repcast("replay", "main", "--since", "binlog.000001:4")).toMatchObject(failure(2, /a GTID/));
});
