import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, test } from "vitest";
import amqp from "../../connectors/amqp/index.js";
import { startProxy } from "../support/proxy.js";
import { drainQueue, withChannel } from "../support/rabbit.js";
import { conformance, failureOf, message, messages, writeAll } from "./conformance.js";
import { openForTest } from "./opening.js";

const url = process.env.AMQP_URL as string;
const freshName = () => `amqp-test.${randomUUID()}`;
const idsOf = (list) => list.map(({ id }) => id);
const settings = (written, options = {}) => ({
  name: "rabbit",
  url: written,
  options: amqp.options.parse(options),
  folder: ".",
  timeoutMs: 30_000,
});

const open = (target, context = {}) => openForTest(amqp, { name: "rabbit", url, target, ...context });

const exists = (queue) =>
  withChannel(url, (channel) => channel.checkQueue(queue)).then(
    () => true,
    (error) => (error.code === 404 ? false : Promise.reject(error)),
  );

/** A topic exchange that routes `bound.*` to a queue of the same name. */
async function boundExchange() {
  const name = freshName();
  await withChannel(url, async (channel) => {
    await channel.assertExchange(name, "topic");
    await channel.assertQueue(name);
    await channel.bindQueue(name, name, "bound.*");
  });
  return name;
}

conformance("AMQP", {
  freshAddress: () => ({ queue: freshName() }),
  open({ address, port, password, ...context }) {
    const changed = Object.assign(new URL(url), port && { port }, password && { password });
    return open(address, { ...context, url: changed.href, options: { maxMessageSize: "1MB" } });
  },
  read: async ({ queue }) =>
    (await drainQueue(url, queue)).map(({ id, headers: { key = null, ...properties }, body }) => ({
      id,
      key,
      properties,
      body,
    })),
  exists: ({ queue }) => exists(queue),
  startProxy: () => startProxy(Number(new URL(url).port)),
  hasAddresses: true,
  hasSizeLimit: true,
});

describe("an AMQP queue", () => {
  test("is created durable, and gets persistent messages with their content type", async () => {
    const queue = freshName();
    await (await open({ queue })).write([message({ queue }, { contentType: "application/xml" })]);
    // Declaring a queue otherwise than it is would fail.
    await withChannel(url, (channel) => channel.assertQueue(queue, { durable: true }));
    expect(await drainQueue(url, queue)).toMatchObject([{ persistent: true, contentType: "application/xml" }]);
  });

  test("is created with its arguments, and then used as it is by a target that has none", async () => {
    const queue = freshName();
    const quorum = { arguments: { "x-queue-type": "quorum", "x-max-length": 100 } };
    const batch = messages({ queue }, 6);
    await (await open({ queue, create: quorum })).write(batch.slice(0, 3));
    await (await open({ queue })).write(batch.slice(3));
    await withChannel(url, (channel) => channel.assertQueue(queue, quorum));
    expect(idsOf(await drainQueue(url, queue))).toEqual(idsOf(batch));
  });

  test("with arguments that the broker does not accept is a setup error", async () => {
    const queue = freshName();
    const connector = await open({ queue, create: { arguments: { "x-max-length": "many" } } });
    const failure = await failureOf(connector.write([message({ queue })]));
    expect(failure).toMatchObject({ kind: "setup", problem: expect.stringContaining("x-max-length") });
  });

  test("that was deleted while connected is created again, and its neighbour gets no repeat", async () => {
    const [queue, other] = [freshName(), freshName()];
    const connector = await open({ queue });
    await connector.write([message({ queue })]);
    await withChannel(url, (channel) => channel.deleteQueue(queue));
    const batch = [queue, other, queue].map((name) => message({ queue: name }));
    expect(await connector.write(batch)).toEqual({ settled: 3, refusals: [] });
    expect(idsOf(await drainQueue(url, queue))).toEqual([batch[0].id, batch[2].id]);
    expect(idsOf(await drainQueue(url, other))).toEqual([batch[1].id]);
  });

  test("that is missing under create: false fails verify and write, and stays missing", async () => {
    const queue = freshName();
    const connector = await open({ queue, create: false });
    expect((await failureOf(connector.verify({ queue }))).kind).toBe("setup");
    expect((await failureOf(connector.write([message({ queue })]))).message).toContain(`${queue} does not exist`);
    expect(await exists(queue)).toBe(false);
  });

  test("that is missing under create: false and onUnroutable: drop has its messages dropped", async () => {
    const queue = freshName();
    const connector = await open({ queue, create: false, onUnroutable: "drop" });
    expect((await connector.write([message({ queue })])).refusals).toMatchObject([{ index: 0, dropped: true }]);
  });

  test("that is full rejects the write, though a later message is confirmed", async () => {
    const [queue, other] = [freshName(), freshName()];
    const limits = { "x-max-length": 1, "x-overflow": "reject-publish" };
    const connector = await open({ queue, create: { arguments: limits } });
    const failure = await failureOf(connector.write([...messages({ queue }, 3), message({ queue: other })]));
    expect(failure).toMatchObject({ kind: "transient", problem: expect.stringContaining("nack") });
  });
});

describe("an AMQP exchange", () => {
  test.each([
    [true, "topic"],
    [{ type: "fanout" }, "fanout"],
  ])("under create: %j is created as a durable %s exchange", async (create, type) => {
    const exchange = freshName();
    await (await open({ exchange, create })).write([message({ exchange, routingKey: "a" })]);
    await withChannel(url, (channel) => channel.checkExchange(exchange));
    const declared = withChannel(url, (channel) => channel.assertExchange(exchange, type, { durable: true }));
    expect(await declared).toEqual({ exchange });
  });

  test("of an unknown type is a setup error", async () => {
    const exchange = freshName();
    const connector = await open({ exchange, create: { type: "topical" } });
    expect((await failureOf(connector.write([message({ exchange, routingKey: "a" })]))).kind).toBe("setup");
  });

  test("refuses exactly the messages that reach no queue, and names the remedy", async () => {
    const exchange = await boundExchange();
    const isLost = (index) => index % 7 === 3;
    const batch = Array.from({ length: 3000 }, (_, index) =>
      message({ exchange, routingKey: isLost(index) ? "unbound.a" : "bound.a" }),
    );
    const refusals = await writeAll(await open({ exchange }), batch);
    expect(refusals.map(({ index }) => index)).toEqual([...batch.keys()].filter(isLost));
    expect(refusals[0]).toEqual({ index: 3, reason: expect.stringMatching(/unbound\.a.*onUnroutable: drop/) });
    expect(idsOf(await drainQueue(url, exchange))).toEqual(idsOf(batch.filter((_, index) => !isLost(index))));
  });

  test("sends nothing more once it knows that a message is unroutable", async () => {
    const exchange = await boundExchange();
    const batch = ["unbound.a", "bound.a"].map((routingKey) => message({ exchange, routingKey }));
    expect(await (await open({ exchange })).write(batch)).toMatchObject({ settled: 1, refusals: [{ index: 0 }] });
    expect(await drainQueue(url, exchange)).toEqual([]);
  });

  test("reports an unroutable message as dropped under onUnroutable: drop", async () => {
    const exchange = await boundExchange();
    const batch = ["bound.a", "unbound.a"].map((routingKey) => message({ exchange, routingKey }));
    const receipt = await (await open({ exchange, onUnroutable: "drop" })).write(batch);
    expect(receipt).toMatchObject({ settled: 2, refusals: [{ index: 1, dropped: true }] });
  });

  test("that was deleted while connected fails the write", async () => {
    const exchange = await boundExchange();
    const connector = await open({ exchange });
    const batch = [message({ exchange, routingKey: "bound.a" })];
    await connector.write(batch);
    await withChannel(url, (channel) => channel.deleteExchange(exchange));
    expect(await failureOf(connector.write(batch))).toMatchObject({
      kind: "transient",
      problem: expect.stringContaining("no exchange"),
    });
  });
});

describe("an AMQP connection", () => {
  test.each([
    ["a long queue name", { address: { queue: "é".repeat(128) } }, /256 bytes/],
    ["an empty queue name", { address: { queue: "" } }, /empty/],
    ["a line break in a queue name", { address: { queue: "a\nb" } }, /control character/],
    ["a long routing key", { address: { exchange: "amq.topic", routingKey: "k".repeat(256) } }, /routing key/],
    ["a long id", { id: "i".repeat(256) }, /the id/],
    ["a long property name", { properties: { ["p".repeat(256)]: "a" } }, /property's name/],
    ["a long key", { key: "k".repeat(70_000) }, /headers/],
    ["a header that routes", { properties: { BCC: "elsewhere" } }, /BCC/],
  ])("refuses %s, sends nothing after it, and goes on working", async (_name, fields, reason) => {
    const queue = freshName();
    const connector = await open({ queue });
    const batch = [message({ queue }), message({ queue }, fields), message({ queue })];
    expect(await connector.write(batch)).toEqual({
      settled: 2,
      refusals: [{ index: 1, reason: expect.stringMatching(reason) }],
    });
    await connector.write(batch.slice(2));
    expect(idsOf(await drainQueue(url, queue))).toEqual([batch[0].id, batch[2].id]);
  });

  test("carries headers that fill the client's buffer to the last byte", async () => {
    const queue = freshName();
    const connector = await open({ queue });
    const withHeader = (bytes) => [message({ queue }, { key: null, properties: { p: "x".repeat(bytes) } })];
    expect((await connector.write(withHeader(65_526))).refusals).toHaveLength(1);
    expect((await connector.write(withHeader(65_525))).refusals).toEqual([]);
    expect((await drainQueue(url, queue))[0].headers.p).toHaveLength(65_525);
  });

  test("stays open on heartbeats while idle for longer than its timeout", async () => {
    const queue = freshName();
    const connector = await open({ queue }, { timeoutMs: 4000 });
    await sleep(7000);
    expect(await connector.write([message({ queue })])).toEqual({ settled: 1, refusals: [] });
  });
});

describe("AMQP settings", () => {
  test.each([
    [{}],
    [{ queue: "a", exchange: "b" }],
    [{ queue: "a", routingKey: "b" }],
    [{ queue: "a", create: { type: "quorum" } }],
  ])("reject the target %j", (to) => {
    expect(amqp.target.safeParse(to).success).toBe(false);
  });

  test.each([
    ["amqp://"],
    ["amqp://user:hunter2/x@host"],
    ["amqp://user:12/hunter2@host"],
    ["amqp://user:hunter2%@host"],
    ["amqp://user:hunter2@host?heartbeat=0"],
    ["amqps://user:hunter2@host", { tls: false }],
    ["amqps://user:hunter2@host", { tls: { ca: "missing.pem" } }],
  ])("reject %s %j without showing the password", async (written, options = {}) => {
    const failure = await failureOf((async () => amqp.validate(settings(written, options)))());
    expect(failure.kind).toBe("configuration");
    expect(failure.message).not.toContain("hunter2");
  });

  test("route by source and table unless a routing key is given", () => {
    const templates = (to, per) => amqp.addressTemplates(amqp.target.parse(to), per);
    expect(templates({ exchange: "e" }, "change").routingKey).toBe("{{source}}.{{schema}}.{{table}}");
    expect(templates({ exchange: "e" }, "transaction").routingKey).toBe("{{source}}");
    expect(templates({ exchange: "e", routingKey: "" }, "change")).toEqual({ exchange: "e", routingKey: "" });
  });
});
