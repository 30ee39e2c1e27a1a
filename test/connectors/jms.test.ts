import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test, vi } from "vitest";
import jms from "../../connectors/jms/index.js";
import { manageArtemis, receiveJms, subscribeDurably } from "../support/jms-consumer.js";
import { startProxy } from "../support/proxy.js";
import { conformance, failureOf, message, messages, writeAll } from "./conformance.js";
import { openForTest } from "./opening.js";
import { messageTo, openEndpoint, TYPED } from "./sql-endpoint.js";

const url = process.env.JMS_URL as string;
const freshName = () => `jms-test.${randomUUID()}`;
const idsOf = (list) => list.map(({ id }) => id);
const settings = (written, options = {}) => ({
  name: "artemis",
  url: written,
  options: jms.options.parse(options),
  folder: ".",
  timeoutMs: 30_000,
});
const configure = (match, addressSettings) =>
  manageArtemis(url, "broker", "addAddressSettings", match, JSON.stringify(addressSettings));

const open = (target, context = {}) => openForTest(jms, { name: "artemis", url, target, ...context });

conformance("JMS", {
  freshAddress: () => ({ queue: freshName() }),
  open({ address, port, password, ...context }) {
    const changed = Object.assign(new URL(url), port && { port }, password && { username: "someone", password });
    return open(address, { ...context, url: changed.href, options: { maxMessageSize: "1MB" } });
  },
  read: async ({ queue }) =>
    (await receiveJms(url, { queue })).map(({ id, properties: { key = null, ...properties }, body }) => ({
      id,
      key,
      properties,
      body,
    })),
  exists: async ({ queue }) => (await manageArtemis(url, "broker", "getAddressNames")).includes(queue),
  startProxy: () => startProxy(Number(new URL(url).port)),
  hasAddresses: true,
  hasSizeLimit: true,
});

describe("a Java JMS consumer", () => {
  test("gets persistent TextMessages from a durable anycast queue", async () => {
    const queue = freshName();
    const sent = message({ queue }, { body: "<resultset/>", contentType: "application/xml" });
    await (await open({ queue })).write([sent]);
    expect(await manageArtemis(url, `address.${queue}`, "getRoutingTypes")).toEqual(["ANYCAST"]);
    expect(await manageArtemis(url, `queue.${queue}`, "isDurable")).toBe(true);
    expect(await receiveJms(url, { queue })).toEqual([
      {
        type: "TextMessage",
        id: sent.id,
        properties: { ...sent.properties, key: sent.key },
        body: "<resultset/>",
        priority: 4,
        timestamp: expect.any(Number),
        expiration: 0,
        persistent: true,
      },
    ]);
  });

  test("gets a topic's messages on each durable subscription, as its selector chooses", async () => {
    const topic = freshName();
    const connector = await open({ topic });
    await connector.write([message({ topic }, { id: "before anyone subscribed" })]);
    expect(await manageArtemis(url, `address.${topic}`, "getRoutingTypes")).toEqual(["MULTICAST"]);
    const all = { topic, durableName: randomUUID() };
    const some = { topic, durableName: randomUUID(), selector: "op = 'update' AND table = 'public.orders'" };
    for (const subscription of [all, some]) await subscribeDurably(url, subscription);
    const batch = ["insert", "update"].flatMap((op) =>
      ["public.orders", "public.items"].map((table) => message({ topic }, { properties: { op, table } })),
    );
    await connector.write(batch);
    expect(await receiveJms(url, all)).toMatchObject(batch.map(({ id }) => ({ id, type: "TextMessage" })));
    expect(idsOf(await receiveJms(url, some))).toEqual([batch[2].id]);
  });

  test("selects from a queue on op and table, and leaves the rest", async () => {
    const queue = freshName();
    const batch = ["insert", "delete"].map((op) => message({ queue }, { properties: { op, table: "public.orders" } }));
    await (await open({ queue })).write(batch);
    const selector = "op = 'delete' AND table LIKE 'public.%'";
    expect(idsOf(await receiveJms(url, { queue, selector }))).toEqual([batch[1].id]);
    expect(idsOf(await receiveJms(url, { queue }))).toEqual([batch[0].id]);
  });

  test("gets the higher priority first", async () => {
    const queue = freshName();
    for (const priority of [0, 9]) await (await open({ queue, priority })).write([message({ queue })]);
    expect(await receiveJms(url, { queue })).toMatchObject([{ priority: 9 }, { priority: 0 }]);
  });

  test("sees the time to live as the expiration, and no message that has outlived it", async () => {
    const queue = freshName();
    for (const timeToLive of ["1ms", "1h"]) await (await open({ queue, timeToLive })).write([message({ queue })]);
    const received = await receiveJms(url, { queue });
    expect(received.map(({ expiration, timestamp }) => expiration - timestamp)).toEqual([3_600_000]);
  });

  test("gets a burst of 10,000 messages in order", async () => {
    const queue = freshName();
    const batch = messages({ queue }, 10_000, 200);
    expect(await (await open({ queue })).write(batch)).toEqual({ settled: 10_000, refusals: [] });
    expect(idsOf(await receiveJms(url, { queue }))).toEqual(idsOf(batch));
  });
});

describe("a JMS address", () => {
  test.each([
    ["orders.{{new.region}}", "orders.eu::payroll"],
    ["orders.{{new.region}}", "orders.#"],
    ["orders.{{new.region}}", "orders.*"],
    ["orders.{{new.region}}", "orders.eu,payroll"],
    ["orders.{{new.region}}", "orders.eu?purgeOnNoConsumers=true"],
    ["orders.?region!new?", "orders.eu?purgeOnNoConsumers=true"],
    ["orders.{{#if new.region}}{{new.region}}{{/if}}", "orders.#"],
    ["orders.{{new.region}}", "orders.a\nb"],
    ["orders.{{new.region}}", `orders.${"x".repeat(300)}`],
    ["orders::{{new.region}}", "orders::eu::payroll"],
    ["{{new.region}}", "topic://payroll"],
    ["{{new.region}}", ""],
    ["{{schema}}.{{table}}", "activemq.notifications"],
    ["jms.{{schema}}.{{table}}", "jms.topic.payroll"],
  ])("from %s is refused as %j, and nothing overtakes it", async (template, queue) => {
    const receipt = await (await open({ queue: template })).write([
      message({ queue }),
      message({ queue: freshName() }),
    ]);
    expect(receipt).toEqual({ settled: 1, refusals: [{ index: 0, reason: expect.stringContaining("address") }] });
  });

  test("may name a queue of an address when the template itself does", async () => {
    const [address, name] = [freshName(), freshName()];
    const batch = messages({ queue: `${address}::${name}` }, 2);
    expect(await writeAll(await open({ queue: `${address}::{{table}}` }), batch)).toEqual([]);
    expect(idsOf(await receiveJms(url, batch[0].address))).toEqual(idsOf(batch));
  });

  test("that the broker will not create is a setup error", async () => {
    const queue = freshName();
    await configure(queue, { autoCreateAddresses: false, autoCreateQueues: false });
    const failure = await failureOf((await open({ queue })).write([message({ queue })]));
    expect(failure).toMatchObject({ kind: "setup", remedy: expect.stringContaining("Create it") });
  });

  test("whose queue was deleted while connected gets a new one", async () => {
    const queue = freshName();
    const connector = await open({ queue });
    await connector.write([message({ queue })]);
    await manageArtemis(url, "broker", "destroyQueue", queue);
    const batch = messages({ queue }, 2);
    await connector.write(batch);
    expect(idsOf(await receiveJms(url, { queue }))).toEqual(idsOf(batch));
  });

  test("that is full and fails producers rejects the write", async () => {
    const queue = freshName();
    await configure(queue, { addressFullMessagePolicy: "FAIL", maxSizeBytes: 10_000, pageSizeBytes: 1000 });
    const failure = await failureOf(writeAll(await open({ queue }), messages({ queue }, 100, 1000)));
    expect(failure).toMatchObject({ kind: "transient", problem: expect.stringContaining("full") });
  });

  test("that gives no credit is blocked, not timed out, until there is room", async () => {
    const [queue, onBlocked] = [freshName(), vi.fn()];
    await configure(queue, { addressFullMessagePolicy: "BLOCK", maxSizeBytes: 100_000, pageSizeBytes: 1000 });
    const batch = messages({ queue }, 2500);
    const write = (await open({ queue }, { onBlocked, timeoutMs: 3000 })).write(batch);
    await vi.waitFor(() => expect(onBlocked).toHaveBeenLastCalledWith(expect.stringContaining("no credit")), 20_000);
    expect(await Promise.race([write, sleep(4000, "waiting")])).toBe("waiting");
    const received = [];
    await vi.waitFor(async () => {
      received.push(...(await receiveJms(url, { queue })));
      expect(received.length).toBe(batch.length);
    }, 60_000);
    expect(idsOf(received)).toEqual(idsOf(batch));
    expect(await write).toEqual({ settled: batch.length, refusals: [] });
    expect(onBlocked).toHaveBeenLastCalledWith(null);
  });
});

describe("a JMS connection", () => {
  test("carries the properties that Artemis routes by internally as text, and they choose no queue", async () => {
    const [queue, other] = [freshName(), freshName()];
    await (await open({ queue: other })).write([message({ queue: other }, { id: "its own" })]);
    const names = ["ROUTE_TO", "SCALEDOWN_TO", "ACK_ROUTE_TO", "ORIG_ADDRESS", "ORIG_QUEUE", "ROUTING_TYPE"];
    const values = [other, String(await manageArtemis(url, `queue.${other}`, "getID"))];
    const batch = names.flatMap((name) =>
      values.map((value) => message({ queue }, { properties: { [`_AMQ_${name}`]: value } })),
    );
    expect(await writeAll(await open({ queue }), batch)).toEqual([]);
    expect(idsOf(await receiveJms(url, { queue }))).toEqual(idsOf(batch));
    expect(idsOf(await receiveJms(url, { queue: other }))).toEqual(["its own"]);
  });

  test("refuses properties that the broker could not store, and carries the largest that it allows", async () => {
    const queue = freshName();
    const batch = [65_000, 70_000].map((bytes) =>
      message({ queue }, { key: "k".repeat(bytes), body: "x".repeat(5e5) }),
    );
    expect(await writeAll(await open({ queue }), batch)).toMatchObject([{ index: 1 }]);
    expect(await receiveJms(url, { queue })).toMatchObject([
      { properties: { key: batch[0].key }, body: batch[0].body },
    ]);
  });
});

describe("JMS settings", () => {
  test.each([
    [{}],
    [{ queue: "a", topic: "b" }],
    [{ queue: "a", priority: 10 }],
    [{ queue: "a", timeToLive: "0s" }],
    [{ queue: "a", timeToLive: "50d" }],
    [{ queue: "a", create: false }],
  ])("reject the target %j", (to) => {
    expect(jms.target.safeParse(to).success).toBe(false);
  });

  test.each([
    ["jms://"],
    ["jms://user:12/hunter2@host"],
    ["jms://user:hunter2%@host"],
    ["jms://:hunter2@host"],
    ["jms://host?password=hunter2"],
    ["jmss://user:hunter2@host", { tls: false }],
    ["jmss://user:hunter2@host", { tls: { ca: "missing.pem" } }],
  ])("reject %s %j without showing the password", async (written, options = {}) => {
    const failure = await failureOf((async () => jms.validate(settings(written, options)))());
    expect(failure.kind).toBe("configuration");
    expect(failure.message).not.toContain("hunter2");
  });
});

test("Java sees the types and headers of a message from SQL, once under exactly-once", async () => {
  const queue = `sql-${randomUUID()}`;
  const toTopic = { headers: { priority: 0, replyTo: { topic: "answers" } } };
  const batch = [TYPED, {}, toTopic].map((fields) => messageTo(jms, { queue }, fields));
  const connector = await openEndpoint(jms, process.env.JMS_URL, { onceKey: "sql" });
  expect(await writeAll(connector, [...batch, ...batch])).toEqual([]);
  const [typed, plain, last, ...repeats] = await receiveJms(process.env.JMS_URL, { queue, inDetail: true });
  expect(typed).toMatchObject({
    priority: 7,
    expiration: typed.timestamp + 600_000,
    properties: { ...TYPED.properties, whole: "2.0" },
    detail: {
      classes: { digits: "String", most: "Long", few: "Long", whole: "Double", no: "Boolean" },
      ...{ correlation: "order-7", replyTo: "ActiveMQQueue[replies]", type: "Order", group: "żółć" },
    },
  });
  expect(plain).toMatchObject({ priority: 4, expiration: 0, persistent: true });
  expect([last.detail.replyTo, repeats]).toEqual(["ActiveMQTopic[answers]", []]);
});
