import { describe, expect, onTestFinished, test } from "vitest";
import { receiveJms, subscribeDurably } from "../support/jms-consumer.js";
import { readTopic } from "../support/kcat.js";
import { startProxy } from "../support/proxy.js";
import { drainQueue, withChannel } from "../support/rabbit.js";
import { readResultset } from "../support/resultset.js";
import { createRig, eventually, KEYED_TABLE, upTo, viaPort } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const { AMQP_URL, KAFKA_URL, JMS_URL } = process.env;
const idsOf = (messages) => messages.map(({ body }) => JSON.parse(body).key.id);

/** `main` goes to RabbitMQ through a proxy, and `copy` to the file. */
async function rigWithProxy(setup = KEYED_TABLE) {
  const rig = await createRig(setup);
  const proxy = await startProxy(Number(new URL(AMQP_URL).port));
  onTestFinished(() => proxy.close());
  const queue = rig.database.name;
  rig.configure({
    connections: { rabbit: viaPort(AMQP_URL, proxy.port) },
    subscriptions: {
      main: rig.subscription({ to: { connection: "rabbit", queue } }),
      copy: rig.subscription({}, ["*"]),
    },
  });
  return { rig, proxy, drain: () => drainQueue(AMQP_URL, queue) };
}

describe("while a broker is down", () => {
  test("the source is released, other subscriptions go on, and the backlog drains in order afterwards", async () => {
    const { rig, proxy, drain } = await rigWithProxy();
    await proxy.refuse();
    const agent = await rig.run();
    for (let from = 1; from < 2000; from += 100)
      await rig.sql(`INSERT INTO t SELECT generate_series(${from}, ${from + 99})`);
    await rig.released();
    await eventually(() => expect(rig.ids()).toEqual(upTo(2000)));
    const status = await rig.subscriptionStatus();
    expect(status).toMatchObject({ state: "retrying", backlog: 2000, delivered: 0 });
    expect(status.lastError.message).toContain("ECONNREFUSED");
    expect(status.lagSeconds).toBeGreaterThan(0);
    expect(await rig.tail("main")).toEqual([]);
    expect(agent.output.stderr.match(/retrying/g)).toHaveLength(1);

    await proxy.accept();
    await eventually(async () =>
      expect(await rig.subscriptionStatus()).toMatchObject({ state: "running", backlog: 0 }),
    );
    expect(idsOf(await rig.tail("main"))).toEqual(upTo(2000));
    expect(idsOf(await drain())).toEqual(upTo(2000));
  });

  test("run --once fails only if something is meant for it, and keeps that", async () => {
    const { rig, proxy, drain } = await rigWithProxy(`${KEYED_TABLE}; CREATE TABLE other (id int PRIMARY KEY)`);
    await proxy.refuse();
    await rig.once();
    await rig.sql("INSERT INTO other VALUES (1)");
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (2)");
    const { code, stderr } = await rig.repcast("run", "--once", "--timeout", "2s");
    expect(code).toBe(1);
    expect(stderr).toContain("undelivered, and kept");
    await proxy.accept();
    await rig.once();
    expect(idsOf(await drain())).toEqual([2]);
  });
});

test("a batch whose answer is cut off is sent again, with the same ids", async () => {
  const { rig, proxy, drain } = await rigWithProxy();
  await rig.run();
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(async () => expect((await rig.subscriptionStatus()).delivered).toBe(1));
  proxy.cutBeforeAnswer();
  await rig.sql("INSERT INTO t VALUES (2), (3)");
  await eventually(async () => expect((await rig.subscriptionStatus()).delivered).toBe(3));
  const messages = await drain();
  expect(messages.length).toBeGreaterThan(3);
  expect(idsOf([...new Map(messages.map((message) => [message.id, message])).values()])).toEqual([1, 2, 3]);
});

test("a broker that stops answering shows as blocked, and SIGTERM still ends the agent", async () => {
  const { rig, proxy, drain } = await rigWithProxy();
  const agent = await rig.run();
  await eventually(async () => expect((await rig.subscriptionStatus()).state).toBe("running"));
  proxy.stall();
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(async () => expect((await rig.subscriptionStatus()).state).toBe("blocked"));
  expect((await agent.stop()).code).toBe(0);
  // Its own timeout, 30 s, has not ended the write.
  expect(await rig.subscriptionStatus()).toMatchObject({ state: "stopped", backlog: 1, lastError: null });
  await proxy.accept();
  await rig.once();
  expect(idsOf(await drain())).toContain(1);
});

test("an AMQP message that reaches no queue is not delivered until one is bound", async () => {
  const rig = await createRig();
  const { name } = rig.database;
  rig.configure({
    connections: { out: AMQP_URL },
    subscriptions: { main: rig.subscription({ to: { connection: "out", exchange: name } }) },
  });
  await rig.once();
  await rig.sql("INSERT INTO t VALUES (1)");
  expect(await rig.repcast("run", "--once")).toMatchObject({
    code: 1,
    stderr: expect.stringContaining("onUnroutable"),
  });
  expect(await rig.subscriptionStatus()).toMatchObject({ state: "suspended", backlog: 1, delivered: 0 });
  expect(await rig.tail()).toEqual([]);
  await withChannel(AMQP_URL, async (channel) => {
    await channel.assertQueue(name);
    await channel.bindQueue(name, name, "db.public.t");
  });
  await rig.once();
  expect(idsOf(await drainQueue(AMQP_URL, name))).toEqual([1]);
});

describe("a Kafka topic that takes 20 KB at a time", () => {
  async function smallTopic(settings = {}) {
    const rig = await createRig();
    const topic = rig.database.name;
    const to = { connection: "out", topic, create: { partitions: 1, config: { "max.message.bytes": 20_000 } } };
    const configure = (more) =>
      rig.configure({ connections: { out: KAFKA_URL }, subscriptions: { main: rig.subscription({ to, ...more }) } });
    configure(settings);
    await rig.once();
    return { rig, configure, read: () => readTopic(KAFKA_URL, topic) };
  }
  const sent = (messages) => messages.map(({ headers, id = headers.id, key, body }) => ({ id, key, body }));

  slowTest("gets many messages that together are far larger", async () => {
    const { rig, read } = await smallTopic();
    await rig.sql("INSERT INTO t SELECT generate_series(1, 500), repeat('x', 3000)");
    await rig.once();
    expect(idsOf(await read())).toEqual(upTo(500));
  });

  test("suspends at one that is too large, or sets it aside, and loses no neighbour", async () => {
    const { rig, configure, read } = await smallTopic();
    await rig.sql("INSERT INTO t VALUES (1, 'a'), (2, repeat('x', 30000)), (3, 'c')");
    const { code, stderr } = await rig.repcast("run", "--once");
    expect(code).toBe(1);
    expect(stderr).toMatch(/public\.t \{\\"id\\":2\}: .*\d.*onError: skip/);
    expect(idsOf(await read())).toEqual([1]);
    configure({ onError: "skip" });
    await rig.once();
    expect(idsOf(await read())).toEqual([1, 3]);
    expect(sent(await rig.tail())).toEqual(sent(await read()));
    expect(await rig.subscriptionStatus()).toMatchObject({ delivered: 2, exceptions: 1, backlog: 0 });
  });

  slowTest("gets a large transaction in numbered parts, which tail shows as they were sent", async () => {
    const { rig, read } = await smallTopic({ per: "transaction" });
    await rig.sql("INSERT INTO t SELECT generate_series(1, 3000), repeat('é', 100)");
    await rig.once();
    const parts = await read();
    expect(parts.flatMap(({ body }) => JSON.parse(body).changes.map(({ key }) => key.id))).toEqual(upTo(3000));
    expect(parts.map(({ headers }) => `${headers.part} ${headers.lastPart}`)).toEqual(
      upTo(parts.length).map((n) => `${n} ${n === parts.length}`),
    );
    expect(sent(await rig.tail())).toEqual(sent(parts));
  });

  test("gets an update of the key as a delete and an insert", async () => {
    const { rig, read } = await smallTopic();
    await rig.sql("INSERT INTO t VALUES (1); UPDATE t SET id = 2");
    await rig.once();
    const messages = await read();
    expect(messages.map(({ headers, key }) => `${headers.op} ${key}`)).toEqual([
      'insert {"id":1}',
      'delete {"id":1}',
      'insert {"id":2}',
    ]);
    expect(sent(await rig.tail())).toEqual(sent(messages));
  });
});

test("a column that disappears suspends the subscription that names it, and no other", async () => {
  const rig = await createRig();
  const named = rig.subscription({ properties: { note: "{{new.note}}" }, to: "second" });
  rig.configure({ connections: { second: "file:second.jsonl" }, subscriptions: { main: rig.subscription(), named } });
  await rig.run();
  await rig.sql("INSERT INTO t VALUES (1, 'a')");
  await rig.sql("ALTER TABLE t DROP note; INSERT INTO t VALUES (2)");
  await eventually(async () =>
    expect(await rig.subscriptionStatus("named")).toMatchObject({ state: "suspended", backlog: 1 }),
  );
  expect((await rig.subscriptionStatus("named")).lastError.message).toContain("note");
  expect(rig.ids("second.jsonl")).toEqual([1]);
  await eventually(() => expect(rig.ids()).toEqual([1, 2]));
});

test("a Java consumer gets TextMessages from a queue and a durable subscription, and selects by op and table", async () => {
  const rig = await createRig(`${KEYED_TABLE}; CREATE TABLE u (id int PRIMARY KEY)`);
  const [queue, topic] = [`${rig.database.name}.queue`, `${rig.database.name}.topic`];
  const to = (address) => rig.subscription({ format: "resultset", to: { connection: "out", ...address } }, ["*"]);
  rig.configure({ connections: { out: JMS_URL }, subscriptions: { toQueue: to({ queue }), toTopic: to({ topic }) } });
  const durable = { topic, durableName: rig.database.name, selector: "op = 'update' AND table = 'public.t'" };
  await subscribeDurably(JMS_URL, durable);
  await rig.once();
  await rig.sql(
    "INSERT INTO t VALUES (1, 'é'); INSERT INTO u VALUES (2); UPDATE u SET id = 3; UPDATE t SET note = '<ü>'",
  );
  await rig.once();

  const queued = await receiveJms(JMS_URL, { queue, count: 4 });
  expect(queued).toMatchObject(
    (await rig.tail("toQueue")).map(({ id, body, properties }) => ({
      id,
      body,
      properties,
      type: "TextMessage",
      persistent: true,
    })),
  );
  const selected = await receiveJms(JMS_URL, { ...durable, waitMs: 1000 });
  expect(selected.map(({ type, body }) => [type, readResultset(body).new])).toEqual([
    ["TextMessage", { id: "1", note: "<ü>" }],
  ]);
});
