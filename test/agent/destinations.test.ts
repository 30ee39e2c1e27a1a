import { describe, expect, onTestFinished, test } from "vitest";
import { manageArtemis, receiveJms } from "../support/jms-consumer.js";
import { kcat, readTopic } from "../support/kcat.js";
import { startProxy } from "../support/proxy.js";
import { drainQueue, withChannel } from "../support/rabbit.js";
import { createRig, eventually, upTo, viaPort } from "../support/rig.js";

const { AMQP_URL, KAFKA_URL, JMS_URL } = process.env;
const idsOf = (messages) => messages.map(({ body }) => JSON.parse(body).key.id);
const readRabbit = (queue) => drainQueue(AMQP_URL, queue);
const readArtemis = (queue) => receiveJms(JMS_URL, { queue });

describe.each([
  ["RabbitMQ", AMQP_URL, readRabbit],
  ["Artemis", JMS_URL, readArtemis],
])("a queue of %s", (_name, url, read) => {
  async function rigFor(connection: object) {
    const rig = await createRig();
    const queue = rig.database.name;
    const configure = (more = {}) =>
      rig.configure({
        connections: { out: connection },
        subscriptions: { main: rig.subscription({ to: { connection: "out", queue }, ...more }) },
      });
    configure();
    return { rig, configure, drain: () => read(queue) };
  }

  test("suspends at a message that is too large, or sets it aside, and loses no neighbour", async () => {
    const { rig, configure, drain } = await rigFor({ url, maxMessageSize: "20KB" });
    const named = /public\.t \{"id":2\}: .* has 30\d{3} bytes, and the limit is 20480/;
    const agent = await rig.run();
    await rig.sql("INSERT INTO t VALUES (1, 'a'), (2, repeat('x', 30000)), (3, 'c')");
    await eventually(async () => expect((await rig.subscriptionStatus()).state).toBe("suspended"));
    await agent.stop();
    expect((await rig.subscriptionStatus()).lastError.message).toMatch(named);
    expect(idsOf(await drain())).toEqual([1]);

    configure({ onError: "skip" });
    const { stderr } = await rig.once();
    expect(stderr.replaceAll('\\"', '"')).toMatch(named);
    expect(idsOf(await drain())).toEqual([3]);
    expect(await rig.subscriptionStatus()).toMatchObject({ delivered: 2, exceptions: 1, backlog: 0 });
  });

  test("gets each key's changes in order, and repeats that are identical, when an answer is cut off", async () => {
    const proxy = await startProxy(Number(new URL(url).port));
    onTestFinished(() => proxy.close());
    const { rig, drain } = await rigFor({ url: viaPort(url, proxy.port) });
    const delivered = (count) => eventually(async () => expect((await rig.subscriptionStatus()).delivered).toBe(count));
    await rig.run();
    await rig.sql("INSERT INTO t SELECT generate_series(1, 3), '0'");
    await delivered(3);
    proxy.cutBeforeAnswer();
    await rig.sql("UPDATE t SET note = note::int + 1;".repeat(20));
    await delivered(63);

    const messages = (await drain()).map(({ id, body }) => ({ id, body }));
    const firsts = messages.filter(({ id }, index) => messages.findIndex((other) => other.id === id) === index);
    expect(messages.length).toBeGreaterThan(63);
    for (const message of messages) expect(firsts).toContainEqual(message);
    const rows = firsts.map(({ body }) => JSON.parse(body).new);
    for (const key of upTo(3)) {
      expect(rows.filter(({ id }) => id === key).map(({ note }) => Number(note))).toEqual([0, ...upTo(20)]);
    }
  });
});

test("a row's value stays text in a property, and cannot lead out of its place in an address", async () => {
  const awkward = ["eu\nBCC: x", "eu.payroll", "*", "#", "../eu", "eu::payroll", "x".repeat(300)];
  const notes = ["eu", ...awkward, "x".repeat(70_000), "x".repeat(1_100_000), "eu"];
  const rig = await createRig();
  const { name } = rig.database;
  const [templated, fixed, reached] = [`${name}.{{new.note}}`, `${name}.fixed`, `${name}.eu`];
  await withChannel(AMQP_URL, async (channel) => {
    await channel.assertExchange(name, "topic");
    for (const pattern of ["#", "*.payroll"]) {
      await channel.assertQueue(`${name}.${pattern}`);
      await channel.bindQueue(`${name}.${pattern}`, name, pattern);
    }
  });
  const to = (connection, address, properties = {}) =>
    rig.subscription({ to: { connection, ...address }, properties, onError: "skip" });
  const note = { note: "{{new.note}}" };
  const create = { partitions: 1 };
  rig.configure({
    connections: { kafka: KAFKA_URL, rabbit: AMQP_URL, artemis: JMS_URL },
    subscriptions: {
      kafkaTopic: to("kafka", { topic: templated, create }),
      kafkaProperty: to("kafka", { topic: fixed, create }, note),
      rabbitQueue: to("rabbit", { queue: templated }),
      rabbitKey: to("rabbit", { exchange: name, routingKey: "{{new.note}}" }),
      rabbitProperty: to("rabbit", { queue: fixed }, note),
      artemisQueue: to("artemis", { queue: templated }),
      artemisProperty: to("artemis", { queue: fixed }, note),
    },
  });
  await rig.once();
  await rig.sql(`INSERT INTO t VALUES ${notes.map((text, index) => `(${index}, '${text}')`)}`);
  await rig.once();

  const readKafka = (topic) => readTopic(KAFKA_URL, topic);
  const plainRows = [0, notes.length - 1];
  for (const read of [readKafka, readRabbit, readArtemis]) expect(idsOf(await read(reached))).toEqual(plainRows);
  expect(idsOf(await readRabbit(`${name}.#`))).toEqual(plainRows);
  expect(await readRabbit(`${name}.*.payroll`)).toEqual([]);
  await expect(readRabbit(`${reached}.payroll`)).rejects.toMatchObject({ code: 404 });
  const ours = (names) => names.filter((one) => one.includes(name)).sort();
  expect(ours(await manageArtemis(JMS_URL, "broker", "getAddressNames"))).toEqual([reached, fixed]);
  for await (const line of kcat(KAFKA_URL, ["-L", "-J"])) {
    expect(ours(JSON.parse(line).topics.map(({ topic }) => topic))).toEqual([reached, fixed]);
  }

  const notesIn = (messages) => messages.map(({ headers, properties = headers }) => properties.note);
  const shorterThan = (length) => notes.filter((text) => text.length < length);
  expect(notesIn(await readKafka(fixed))).toEqual(shorterThan(1_000_000));
  expect(notesIn(await readRabbit(fixed))).toEqual(shorterThan(65_536));
  expect(notesIn(await readArtemis(fixed))).toEqual(shorterThan(65_536));
  const { subscriptions } = await rig.status();
  expect(Object.fromEntries(subscriptions.map((one) => [one.name, one.exceptions]))).toEqual({
    kafkaTopic: 9,
    kafkaProperty: 1,
    rabbitQueue: 9,
    rabbitKey: 9,
    rabbitProperty: 2,
    artemisQueue: 9,
    artemisProperty: 2,
  });
});
