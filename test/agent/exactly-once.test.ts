import { rmSync } from "node:fs";
import { join } from "node:path";
import Database from "better-sqlite3";
import { describe, expect, test } from "vitest";
import { logs, rigOfAgents } from "../support/agents.js";
import { receiveJms } from "../support/jms-consumer.js";
import { readTopic } from "../support/kcat.js";
import { inFullRun } from "../support/matrix.js";
import { createRig, eventually, KEYED_TABLE, SOURCES, upTo } from "../support/rig.js";

const { KAFKA_URL, JMS_URL } = process.env;
const idsOf = (messages) => messages.map(({ body }) => JSON.parse(body).key.id);
const rows = (ids: number[]) => `INSERT INTO t VALUES ${ids.map((id) => `(${id}, '')`)}`;

/** A test's own checkpoint topic keeps another's killed agent from holding it up. */
const kafkaFor = (name: string) => ({ url: KAFKA_URL, checkpointTopic: `${name}-checkpoints` });

test("a cursor that a crash left behind repeats nothing on Kafka, Artemis or a file, and a replay gets through", async () => {
  const rig = await createRig();
  const { name } = rig.database;
  const once = (to) => rig.subscription({ to, delivery: "exactly-once" });
  const subscriptions = {
    main: once("out"),
    kafka: once({ connection: "bus", topic: name }),
    jms: once({ connection: "artemis", queue: name }),
  };
  rig.configure({ connections: { bus: kafkaFor(name), artemis: JMS_URL }, subscriptions });
  const forgetDeliveries = () =>
    new Database(join(rig.project.folder, "repcast-data/queue.db"))
      .exec("UPDATE cursors SET sequence = 0, delivered = 0; DELETE FROM deliveries")
      .close();
  await rig.project.succeed("check");
  await rig.once();
  await rig.sql(rows([1, 2]));
  await rig.once();
  forgetDeliveries();
  await rig.sql(rows([3]));
  await rig.once();
  expect([idsOf(await rig.tail("kafka")), (await rig.subscriptionStatus()).delivered]).toEqual([[1, 2, 3], 3]);

  for (const one of Object.keys(subscriptions)) await rig.project.succeed("replay", one, "--since", "1h");
  await rig.once();
  forgetDeliveries();
  await rig.sql(rows([4]));
  await rig.once();
  const expected = [1, 2, 3, 1, 2, 3, 4];
  expect(rig.ids()).toEqual(expected);
  expect(idsOf(await receiveJms(JMS_URL, { queue: name, count: expected.length }))).toEqual(expected);
  await eventually(async () => expect(idsOf(await readTopic(KAFKA_URL, name))).toEqual(expected));
});

test("on Kafka, a refusal shows none of its transaction, and tombstones follow deletes and old keys", async () => {
  const rig = await createRig();
  const { name: topic } = rig.database;
  const create = { partitions: 1, config: { "max.message.bytes": 20_000 } };
  const main = rig.subscription({
    to: { connection: "out", topic, create, tombstones: true },
    delivery: "exactly-once",
  });
  rig.configure({ connections: { out: kafkaFor(topic) }, subscriptions: { main } });
  const shown = (messages) =>
    messages.map(({ key, body }) => `${body === null ? "tombstone" : JSON.parse(body).op} ${JSON.parse(key).id}`);
  const holds = (expected) =>
    eventually(async () => expect(shown(await readTopic(KAFKA_URL, topic))).toEqual(expected));
  await rig.once();
  await rig.sql(rows([1]));
  await rig.sql("UPDATE t SET id = 2; INSERT INTO t VALUES (3, repeat('x', 30000)); DELETE FROM t WHERE id = 2");
  expect((await rig.repcast("run", "--once")).code).toBe(1);
  await holds(["insert 1"]);
  await rig.project.succeed("resume", "main", "--skip");
  await rig.once();
  const all = ["insert 1", "delete 1", "tombstone 1", "insert 2", "delete 2", "tombstone 2"];
  await holds(all);
  expect(shown(await rig.tail())).toEqual(all);
});

describe.each([SOURCES[0], ...inFullRun(...SOURCES.slice(1))])(
  "on %s, a standby with another data folder",
  (_, serverUrl) => {
    /** A second subscription is stuck, so the source stays far behind what Kafka has. */
    async function rigOnKafka(options, settings = {}) {
      const agents = await rigOfAgents(serverUrl, KEYED_TABLE);
      const { rig } = agents;
      const { name: topic } = rig.database;
      const main = rig.subscription({ to: { connection: "bus", topic }, delivery: "exactly-once", ...settings });
      const db = { url: `\${SOURCE}`, acknowledge: "delivered", ...options };
      const connections = { db, bus: kafkaFor(topic), out: `file:\${OUT}` };
      rig.configure({ data: `\${AGENT}`, connections, subscriptions: { main, stuck: rig.subscription() } });
      const read = async () => (await readTopic(KAFKA_URL, topic)).map(({ body }) => JSON.parse(body));
      const idsIn = async (op: string) => (await read()).flatMap((change) => (change.op === op ? change.key.id : []));
      return { ...agents, idsIn };
    }

    test("goes on from the checkpoint, in the middle of a snapshot too", async () => {
      const throttled = { snapshots: { chunkRows: 50, rowsPerSecond: 200 } };
      const { rig, path, start, insert, idsIn } = await rigOnKafka(throttled, { snapshot: true });
      await rig.sql(rows(upTo(1000)));
      const active = start("a", { isStuck: true });
      await logs(active, "reading the log");
      for (const id of [-1, -2]) await insert(id);
      await eventually(async () =>
        expect([await idsIn("insert"), (await idsIn("snapshot")).length > 0]).toEqual([[-1, -2], true]),
      );
      await active.stop("SIGKILL");
      expect((await idsIn("snapshot")).length).toBeLessThan(1000);
      rmSync(path("a"), { recursive: true });
      await insert(-3);
      // The second finds the snapshot finished.
      for (const agent of ["b", "c"])
        expect(await start(agent, { args: ["run", "--once"] }).ended).toMatchObject({ code: 0 });
      expect(rig.ids("b.jsonl")).toEqual([-1, -2, -3]);
      expect(await idsIn("insert")).toEqual([-1, -2, -3]);
      expect((await idsIn("snapshot")).filter((id) => id > 0)).toEqual(upTo(1000));
    });

    test("takes over from a frozen agent, which adds nothing when it wakes", async () => {
      const { rig, start, idsIn } = await rigOnKafka({ timeout: "3s" });
      const stale = start("a", { isStuck: true });
      await logs(stale, "reading the log");
      const standby = start("b");
      await logs(standby, "waits as a standby");
      await rig.sql(rows([1]));
      await eventually(async () => expect(await idsIn("insert")).toEqual([1]));
      stale.child.kill("SIGSTOP");
      // These reach its socket, and it will find them there.
      await rig.sql(rows([2, 3]));
      await eventually(async () => expect(await idsIn("insert")).toEqual([1, 2, 3]));
      stale.child.kill("SIGCONT");
      await logs(stale, "waits as a standby");
      await rig.sql(rows([4]));
      await eventually(async () => expect(await idsIn("insert")).toEqual([1, 2, 3, 4]));
    });
  },
);
