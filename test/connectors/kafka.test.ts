import { execFile } from "node:child_process";
import { once } from "node:events";
import { createServer } from "node:net";
import { promisify } from "node:util";
import kafkajs from "kafkajs";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import kafka from "../../connectors/kafka/index.js";
import { kcatProgram } from "../../tools/servers/index.js";
import { kcat, readTopic } from "../support/kcat.js";
import { conformance, failureOf, message, messages, writeAll } from "./conformance.js";
import { advertisingProxy, idsOf, keyed, scratchTopics } from "./kafka-support.js";
import { openForTest } from "./opening.js";

const url = process.env.KAFKA_URL;
const { host } = new URL(url);
const { admin, freshAddress } = scratchTopics(url);

const open = (context = {}) => openForTest(kafka, { name: "bus", url, ...context });

const idsIn = async ({ topic }) => (await readTopic(url, topic)).map(({ headers }) => headers.id);

const harness = (options) => ({
  freshAddress,
  open: ({ signal, timeoutMs, port: proxyPort, password }) =>
    open({
      signal,
      timeoutMs,
      options,
      url: proxyPort ? `kafka://${password ? `me:${password}@` : ""}127.0.0.1:${proxyPort}` : url,
    }),
  read: async ({ topic }) =>
    (await readTopic(url, topic)).map(({ key, body, headers: { id, ...properties } }) => ({
      id,
      key,
      properties,
      body,
    })),
  exists: async ({ topic }) => (await admin.listTopics()).includes(topic),
  hasAddresses: true,
  hasSizeLimit: true,
});

conformance("Kafka", { ...harness({}), startProxy: () => advertisingProxy(url) });
conformance("Kafka with gzip", harness({ compression: "gzip" }));

describe("partitions", () => {
  test("a key goes where the Java client's partitioner puts it", async () => {
    const connector = await open({ target: { create: { partitions: 7 } } });
    const address = freshAddress();
    const keys = Array.from({ length: 400 }, (_, length) => `${length}${"aé語😀x".repeat(length)}`);
    await writeAll(
      connector,
      keys.map((key) => message(address, { key, body: "ours" })),
    );
    const args = ["-P", "-t", address.topic, "-K", "|", "-X", "partitioner=murmur2_random"];
    await kcat(url, args, keys.map((key) => `${key}|theirs\n`).join("")).next();
    const stored = await readTopic(url, address.topic);
    const placesOf = (writer) => new Map(stored.filter(({ body }) => body === writer).map((m) => [m.key, m.partition]));
    expect(placesOf("ours").size).toBe(keys.length);
    expect(placesOf("ours")).toEqual(placesOf("theirs"));
  });

  test("the messages of one table that have no key share a partition, across connections", async () => {
    const address = freshAddress();
    const tables = ["a", "b", "c", "d", "e", "f"];
    const batch = [1, 2, 3, 4].flatMap(() =>
      tables.map((table) => message(address, { key: null, properties: { table } })),
    );
    await writeAll(await open({ target: { create: { partitions: 5 } } }), batch.slice(0, 9));
    await writeAll(await open(), batch.slice(9));
    const stored = await readTopic(url, address.topic);
    expect(new Set(stored.map(({ partition }) => partition)).size).toBeGreaterThan(1);
    expect(new Set(stored.map(({ partition, headers }) => `${partition}${headers.table}`)).size).toBe(tables.length);
    expect(stored.filter(({ headers }) => headers.table === "a").map(({ headers }) => headers.id)).toEqual(
      idsOf(batch.filter(({ properties }) => properties.table === "a")),
    );
  });

  test("once they have all been written to, one write serves several topics and partitions", async () => {
    const connector = await open({ target: { create: { partitions: 4 } } });
    const addresses = [freshAddress(), freshAddress()];
    const mixed = () => addresses.flatMap((address) => keyed(address, 100));
    await writeAll(connector, mixed());
    expect(await connector.write(mixed())).toEqual({ settled: 200, refusals: [] });
    for (const address of addresses) expect(new Set(await idsIn(address)).size).toBe(200);
  });

  test("added partitions are used after five minutes, and the old ones lose nothing", async () => {
    const [connector, address] = [await open(), freshAddress()];
    await writeAll(connector, keyed(address, 20));
    await admin.createPartitions({ topicPartitions: [{ topic: address.topic, count: 3 }] });
    await vi.waitFor(async () => expect(await admin.fetchTopicOffsets(address.topic)).toHaveLength(3), 20_000);
    const now = performance.now.bind(performance);
    const clock = vi.spyOn(performance, "now").mockImplementation(() => now() + 301_000);
    await writeAll(connector, keyed(address, 20)).finally(() => clock.mockRestore());
    const stored = await readTopic(url, address.topic);
    expect(stored).toHaveLength(40);
    expect(new Set(stored.map(({ partition }) => partition)).size).toBe(3);
  });
});

describe("topics", () => {
  const withConfig = (config, options = {}) => open({ options, target: { create: { config } } });

  test("batches are split to fit the topic's own limit", async () => {
    const [connector, address] = [await withConfig({ "max.message.bytes": "5000" }), freshAddress()];
    const batch = messages(address, 100, 900);
    expect(await connector.sizeLimit(address)).toBeLessThan(5000);
    expect(await writeAll(connector, batch)).toEqual([]);
    expect(await idsIn(address)).toEqual(idsOf(batch));
  });

  test("a raised limit lets a refused message through, and a lowered one loses nothing", async () => {
    const [connector, address] = [await withConfig({ "max.message.bytes": "5000" }), freshAddress()];
    const setLimit = async (value) => {
      const resource = { type: kafkajs.ConfigResourceTypes.TOPIC, name: address.topic };
      await admin.alterConfigs({ resources: [{ ...resource, configEntries: [{ name: "max.message.bytes", value }] }] });
      const another = () => open().then((other) => other.sizeLimit(address));
      await vi.waitFor(async () => expect(await another()).toBe(Number(value) - 512), 20_000);
    };
    const large = messages(address, 1, 6_000_000);
    expect(await writeAll(connector, large)).toMatchObject([
      { reason: expect.stringMatching(/\(5000\).*max.message.bytes/) },
    ]);
    await setLimit("7000000");
    // A broker reports a new limit a moment before it applies it.
    await vi.waitFor(async () => expect(await writeAll(connector, large)).toEqual([]), 20_000);
    await setLimit("3000");
    const small = messages(address, 50, 500);
    expect(await writeAll(connector, small)).toEqual([]);
    expect(await idsIn(address)).toEqual(idsOf([...large, ...small]));
  });

  test("a compacted topic refuses only the message without a key", async () => {
    const [connector, address] = [await withConfig({ "cleanup.policy": "compact" }), freshAddress()];
    const batch = keyed(address, 4);
    const refusals = await writeAll(connector, batch.toSpliced(2, 0, message(address, { key: null })));
    expect(refusals).toMatchObject([{ index: 2, reason: expect.stringContaining("no key") }]);
    expect(await idsIn(address)).toEqual(idsOf(batch));
  });

  test("a tombstone has a null value, and an empty body has not", async () => {
    const [connector, address] = [await withConfig({ "cleanup.policy": "compact" }), freshAddress()];
    const batch = [message(address, { body: "" }), message(address, { body: "", isTombstone: true }), message(address)];
    expect(await writeAll(connector, batch)).toEqual([]);
    expect(await readTopic(url, address.topic)).toMatchObject(
      batch.map(({ id, key, properties }, at) => ({ key, headers: { id, ...properties }, body: ["", null, "a"][at] })),
    );
  });

  test.each(["", "..", "a b", "a\nb", "żółć", "x".repeat(250), "__consumer_offsets", "repcast-checkpoints"])(
    "the name %j is refused, and nothing overtakes its message",
    async (topic) => {
      const connector = await open();
      expect(await connector.write([message({ topic }), message(freshAddress())])).toMatchObject({
        settled: 1,
        refusals: [{ index: 0, reason: expect.stringContaining("to.topic") }],
      });
      expect((await failureOf(connector.verify({ topic }))).kind).toBe("configuration");
    },
  );

  test.each([
    [false, /does not exist. Create it/],
    [{ replicationFactor: 99 }, /replication factor.*to.create/i],
    [{ config: { "no.such": "1" } }, /no\.such.*to.create/],
  ])("create: %j makes a missing topic a set-up error, for verify too", async (create, explanation) => {
    const [connector, address] = [await open({ target: { create } }), freshAddress()];
    const expected = { kind: "setup", message: expect.stringMatching(explanation) };
    expect(await failureOf(connector.verify(address))).toMatchObject(expected);
    expect(await failureOf(connector.write(messages(address, 1)))).toMatchObject(expected);
  });

  test("several subscriptions can create one topic at the same moment", async () => {
    const address = freshAddress();
    const connectors = await Promise.all([open(), open(), open()]);
    await Promise.all(connectors.map((connector) => writeAll(connector, messages(address, 2))));
    expect(await idsIn(address)).toHaveLength(6);
  });

  test("a topic that is deleted fails the write, and the producer is not used again", async () => {
    const [connector, address, other] = [await open(), freshAddress(), freshAddress()];
    await writeAll(connector, [message(address), message(other)]);
    await admin.deleteTopics({ topics: [address.topic] });
    const failure = await vi.waitFor(() => failureOf(connector.write(messages(address, 1))), 20_000);
    expect(failure).toMatchObject({ kind: "transient", message: expect.stringContaining(address.topic) });
    await failureOf(connector.write(messages(other, 1)));
  });

  test("gzip makes what the broker stores smaller", async () => {
    const [connector, address] = [await open({ options: { compression: "gzip" } }), freshAddress()];
    await writeAll(connector, messages(address, 100, 5000));
    const args = [
      "-b",
      host,
      "-C",
      "-e",
      "-t",
      address.topic,
      "-f",
      "",
      "-d",
      "protocol",
      "-X",
      "fetch.wait.max.ms=10",
    ];
    const { stderr } = await promisify(execFile)(await kcatProgram(), args);
    const sizes = [...stderr.matchAll(/Received FetchResponse \(v\d+, (\d+) bytes/g)].map(([, bytes]) => Number(bytes));
    expect(Math.max(...sizes)).toBeGreaterThan(1000);
    expect(Math.max(...sizes)).toBeLessThan(50_000);
  });
});

describe("connections", () => {
  test("a dead or silent broker in the URL does not keep the others from serving", async () => {
    const [dead, silent] = [await advertisingProxy(url), await advertisingProxy(url)];
    onTestFinished(() => silent.close());
    await dead.refuse();
    silent.stall();
    const connector = await open({ url: `kafka://127.0.0.1:${silent.port},127.0.0.1:${dead.port},${host}` });
    expect(await writeAll(connector, messages(freshAddress(), 1))).toEqual([]);
  });

  test.each([
    ["text", Buffer.from("HTTP/1.1 400 Bad Request\r\n\r\n")],
    ["an empty frame", Buffer.alloc(4)],
    ["a negative length", Buffer.alloc(16, 0xff)],
  ])("a server that answers with %s fails the open, and not the process", async (_name, answer) => {
    const server = createServer((socket) => socket.on("error", () => {}).once("data", () => socket.end(answer)));
    await once(server.listen(0, "127.0.0.1"), "listening");
    onTestFinished(() => void server.close());
    expect((await failureOf(open({ url: `kafka://127.0.0.1:${server.address().port}` }))).kind).toBe("transient");
  });

  test("an idle producer arms no timers, prints nothing, and lets the process end once closed", async () => {
    const script = `
      import { createHook } from "node:async_hooks";
      import kafka from ${JSON.stringify(new URL("../../connectors/kafka/index.ts", import.meta.url).href)};
      const settings = { options: kafka.options.parse({}), target: kafka.target.parse({}), timeoutMs: 30000 };
      const open = (url) => kafka.open({ ...settings, url, signal: new AbortController().signal });
      const connector = await open(${JSON.stringify(url)});
      await connector.write(${JSON.stringify(messages(freshAddress(), 1))});
      let timers = 0;
      const idle = new Promise((resolve) => setTimeout(resolve, 300));
      createHook({ init: (_id, type) => type === "Timeout" && timers++ }).enable();
      await idle;
      console.log(timers);
      await connector.close();`;
    const args = ["--import", "tsx", "--input-type=module", "--eval", script];
    expect(await promisify(execFile)(process.execPath, args)).toEqual({ stdout: "0\n", stderr: "" });
  });
});
