import { randomBytes } from "node:crypto";
import kafkajs from "kafkajs";
import { describe, expect, test, vi } from "vitest";
import { kcat, readTopic } from "../support/kcat.js";
import { expectSetupError, failureOf, message, messages, writeAll } from "./conformance.js";
import { committedIn, expectCommitted, keyed, mark, scratchTopics, subscriptionOn } from "./kafka-support.js";

const url = process.env.KAFKA_URL;
const { admin, freshAddress } = scratchTopics(url);
const { topic: checkpoints } = freshAddress();
const subscription = (settings = {}) => subscriptionOn(url, checkpoints, settings);
const FENCED = { kind: "transient", message: expect.stringMatching(/is fenced.*transactions\.timeout/) };

async function deliver({ connector, journal }, batch, committed) {
  expect(await writeAll(connector, batch)).toEqual([]);
  await journal.commit(committed);
}

const produce = (topic: string, lines: string, ...args: string[]) =>
  kcat(url, ["-P", "-t", topic, "-p", "0", "-K", "|", "-Z", ...args], lines).next();

describe("transactions", () => {
  test.each(["none", "gzip"])("several writes become visible at their commit (compression %s)", async (compression) => {
    const orders = subscription({ options: { compression }, target: { create: { partitions: 3 } } });
    const [agent, one, other] = [await orders.start(), freshAddress(), freshAddress()];
    expect(agent.found).toBeUndefined();
    const batch = [...keyed(one, 50), ...messages(other, 30, 100_000), ...keyed(one, 50)];
    await writeAll(agent.connector, batch);
    expect(await committedIn(url, one)).toEqual([]);
    await agent.journal.commit(mark("1", "é語😀"));
    for (const address of [one, other]) await expectCommitted(url, address, batch);
    expect((await orders.start()).found).toEqual(mark("1", "é語😀"));
  });

  test("commits follow each other at once, with messages or without", async () => {
    const [orders, address] = [subscription(), freshAddress()];
    const agent = await orders.start();
    const batches = Array.from({ length: 20 }, (_, turn) => messages(address, turn % 3));
    for (const batch of batches) await deliver(agent, batch, mark("earlier"));
    await agent.journal.commit(mark("last"));
    expect((await orders.start()).found).toEqual(mark("last"));
    await expectCommitted(url, address, batches.flat());
  });

  test("a refused message leaves the transaction usable", async () => {
    const target = { create: { config: { "max.message.bytes": "5000", "cleanup.policy": "compact" } } };
    const [agent, address] = [await subscription({ target }).start(), freshAddress()];
    const unfit = [...messages(address, 1, 6000), message(address, { key: null }), message({ topic: checkpoints })];
    const batch = keyed(address, 4);
    expect(await writeAll(agent.connector, batch.toSpliced(2, 0, ...unfit))).toMatchObject([
      { index: 2, reason: expect.stringContaining("max.message.bytes") },
      { index: 3, reason: expect.stringContaining("no key") },
      { index: 4, reason: expect.stringContaining("kept for checkpoints") },
    ]);
    await agent.journal.commit(mark("1"));
    await expectCommitted(url, address, batch);
  });

  test("close aborts what is open, so that it holds no consumer up", async () => {
    const [closing, other, address] = [await subscription().start(), await subscription().start(), freshAddress()];
    const later = messages(address, 2);
    await writeAll(closing.connector, messages(address, 2));
    await deliver(other, later, mark("1"));
    await closing.connector.close();
    await expectCommitted(url, address, later);
  });

  test("close returns although the broker never answers the abort", async () => {
    const { connector, proxy } = await subscription().startProxied();
    await writeAll(connector, messages(freshAddress(), 1));
    proxy.stall();
    await connector.close();
    await proxy.accept();
    await vi.waitFor(() => expect(proxy.connections()).toBe(0), 10_000);
  });

  test("a timeout above the broker's limit is a set-up error that names both settings", async () => {
    const impatient = subscription({ options: { transactions: { timeout: "1d" } } });
    await expectSetupError(impatient.start(), /transactions\.timeout.*transaction\.max\.timeout\.ms/);
  });
});

describe("an outcome that the producer never learns", () => {
  /** An agent behind a proxy, with one transaction committed and a second written. */
  async function midway() {
    const [orders, address] = [subscription(), freshAddress()];
    const agent = await orders.startProxied();
    const [first, second] = [messages(address, 2), messages(address, 3)];
    await deliver(agent, first, mark("1", "old"));
    await writeAll(agent.connector, second);

    /** Goes on as the core does, from the mark that it finds, and checks that each message has arrived once. */
    async function finish({ found, ...successor }) {
      const third = messages(address, 1);
      await deliver(successor, found.progress === "1" ? [...second, ...third] : third, mark("3"));
      await expectCommitted(url, address, [...first, ...second, ...third]);
      return found;
    }
    return { ...agent, orders, address, finish };
  }

  test("a write that was stored and not confirmed is aborted", async () => {
    const { connector, proxy, orders, address, finish } = await midway();
    proxy.cutBeforeAnswer();
    expect((await failureOf(connector.write(messages(address, 2)))).kind).toBe("transient");
    expect(await finish(await orders.start())).toEqual(mark("1", "old"));
  });

  test("a commit whose answer is cut is found", async () => {
    const { proxy, commitWith, orders, finish } = await midway();
    const { outcome } = await commitWith(proxy.cutBeforeAnswer, mark("2", "new"));
    expect(await outcome).toMatchObject({ kind: "transient" });
    expect(await finish(await orders.start())).toEqual(mark("2", "new"));
  });

  test("a commit whose request is cut is not, though its mark is in the log", async () => {
    const { proxy, commitWith, orders, finish } = await midway();
    const { outcome } = await commitWith(proxy.cut, mark("2", "new"));
    expect(await outcome).toMatchObject({ kind: "transient" });
    expect(await finish(await orders.start())).toEqual(mark("1", "old"));
  });

  test("a commit whose request arrives after a successor has recovered is fenced", async () => {
    const { proxy, commitWith, orders, finish } = await midway();
    const { outcome } = await commitWith(proxy.stall, mark("2", "new"));
    const successor = await orders.start();
    await proxy.accept();
    expect(await outcome).toMatchObject(FENCED);
    expect(await finish(successor)).toEqual(mark("1", "old"));
  });
});

describe("a stale agent", () => {
  const write = ({ connector }, address) => connector.write(messages(address, 1));
  const commit = ({ journal }) => journal.commit(mark("stale"));

  test.each([
    ["a write that begins a transaction", 0, write],
    ["a write within one", 2, write],
    ["a commit without messages", 0, commit],
    ["a commit with messages", 2, commit],
  ])("is fenced in %s, and harms neither the log nor its successor", async (_step, uncommitted, step) => {
    const [orders, address] = [subscription(), freshAddress()];
    const stale = await orders.start();
    await writeAll(stale.connector, messages(address, uncommitted));
    const [successor, batch] = [await orders.start(), messages(address, 2)];
    await writeAll(successor.connector, batch);
    expect(await failureOf(step(stale, address))).toMatchObject(FENCED);
    await successor.journal.commit(mark("fresh"));
    await expectCommitted(url, address, batch);
    expect((await orders.start()).found).toEqual(mark("fresh"));
  });

  test("is not made by a check beside a running agent", async () => {
    const [orders, address] = [subscription(), freshAddress()];
    const [agent, batch] = [await orders.start(), messages(address, 2)];
    await writeAll(agent.connector, batch);
    const checking = await orders.open();
    await checking.verify(address);
    await checking.close();
    await agent.journal.commit(mark("1"));
    await expectCommitted(url, address, batch);
  });

  test("is told apart by to.transactionalId, which also names the mark", async () => {
    const [orders, other] = [subscription(), subscription()];
    const [agent, apart] = [await orders.start(), await orders.start({ target: { transactionalId: other.onceKey } })];
    await agent.journal.commit(mark("ours"));
    await apart.journal.commit(mark("theirs"));
    expect([(await orders.start()).found, (await other.start()).found]).toEqual([mark("ours"), mark("theirs")]);
  });
});

describe("marks", () => {
  test("are found behind aborted ones, megabytes of other keys, and partitions added since", async () => {
    const { topic } = freshAddress();
    const orders = subscriptionOn(url, topic);
    const others = Array.from({ length: 6000 }, (_, index) => `progress:${index}|${"x".repeat(300)}\n`).join("");
    const agent = await orders.startProxied();
    const snapshots = randomBytes(2_000_000).toString("hex");
    await agent.journal.commit(mark("1", snapshots));
    await produce(topic, others);
    await agent.journal.commit(mark("2", snapshots));
    await writeAll(agent.connector, messages(freshAddress(), 1));
    await agent.commitWith(agent.proxy.cut, mark("aborted", "aborted"));
    await produce(topic, others, "-z", "gzip");
    await admin.createPartitions({ topicPartitions: [{ topic, count: 5 }] });
    const { found } = await orders.start();
    expect([found.progress, found.snapshots === snapshots]).toEqual(["2", true]);
  });

  test("store the snapshots only when they differ from what was committed or recovered", async () => {
    const orders = subscription();
    const first = await orders.start();
    for (const one of [mark("1", ""), mark("2", ""), mark("3", "b")]) await first.journal.commit(one);
    const second = await orders.start();
    for (const one of [mark("4", "b"), mark("5", "")]) await second.journal.commit(one);
    expect((await orders.start()).found).toEqual(mark("5", ""));
    const stored = (await readTopic(url, checkpoints)).filter(({ key }) => key === `snapshots:${orders.onceKey}`);
    expect(stored.map(({ body }) => body)).toEqual(["", "b", ""]);
  });

  test("are waited for behind another subscription's open transaction, and the wait is told", async () => {
    const { topic } = freshAddress();
    const [orders, other] = [subscriptionOn(url, topic), subscriptionOn(url, topic)];
    const [agent, stuck] = [await orders.start(), await other.startProxied()];
    await agent.journal.commit(mark("visible"));
    await writeAll(stuck.connector, messages(freshAddress(), 1));
    await stuck.commitWith(stuck.proxy.cut, mark("open"));
    await agent.journal.commit(mark("hidden"));

    const [onBlocked, impatience] = [vi.fn(), new AbortController()];
    const givingUp = failureOf(orders.start({ onBlocked: () => impatience.abort(), signal: impatience.signal }));
    expect((await givingUp).kind).toBe("transient");
    const starting = orders.start({ onBlocked });
    await vi.waitFor(() => expect(onBlocked).toHaveBeenCalled(), 20_000);
    expect((await other.start()).found).toBeUndefined();
    expect((await starting).found).toEqual(mark("hidden"));
    expect(onBlocked.mock.calls).toEqual([[expect.stringContaining(topic)], [null]]);
  });

  test("are forgotten after a tombstone, and half a mark is an error", async () => {
    const orders = subscription();
    await (await orders.start()).journal.commit(mark("1"));
    await produce(checkpoints, `snapshots:${orders.onceKey}|\n`);
    expect(await failureOf(orders.start())).toMatchObject({ kind: "integrity" });
    await produce(checkpoints, `progress:${orders.onceKey}|\n`);
    expect((await orders.start()).found).toBeUndefined();
  });

  test("that the topic cannot take are a set-up error", async () => {
    const { journal } = await subscription().start();
    await expectSetupError(journal.commit(mark("1", "x".repeat(9 * 2 ** 20))), /checkpoint takes.*max\.message\.bytes/);
  });
});

describe("the checkpoint topic", () => {
  const exists = async (topic: string) => (await admin.listTopics()).includes(topic);

  test("is created by recover and not by verify, with settings of its own", async () => {
    const { topic } = freshAddress();
    const target = { create: { partitions: 4, config: { "min.insync.replicas": "1", "retention.ms": "5" } } };
    const connector = await subscriptionOn(url, topic, { target }).open();
    await connector.verify(freshAddress());
    expect(await exists(topic)).toBe(false);
    await connector.journal.recover();
    const resources = [{ type: kafkajs.ConfigResourceTypes.TOPIC, name: topic }];
    const [{ configEntries }] = (await admin.describeConfigs({ resources, includeSynonyms: false })).resources;
    const own = configEntries.filter(({ configSource }) => configSource === kafkajs.ConfigSource.TOPIC_CONFIG);
    const config = Object.fromEntries(own.map(({ configName, configValue }) => [configName, configValue]));
    expect(config).toMatchObject({ "cleanup.policy": "compact", "min.insync.replicas": "1" });
    expect(config).not.toHaveProperty(["retention.ms"]);
    expect(await admin.fetchTopicOffsets(topic)).toHaveLength(1);
  });

  test.each([
    ["is missing", undefined, /checkpoints: the Kafka topic .* does not exist. Create it/],
    ["is not compacted", {}, /cleanup\.policy=delete.*--add-config cleanup\.policy=compact/],
    ["also deletes", { "cleanup.policy": "compact,delete" }, /cleanup\.policy=compact,delete/],
    ["is compressed", { "cleanup.policy": "compact", "compression.type": "zstd" }, /zstd.*compression\.type=producer/],
  ])("is refused, by verify too, if it %s under create: false", async (_flaw, config, explanation) => {
    const [{ topic }, address] = [freshAddress(), freshAddress()];
    const creator = await subscription({ target: { create: { config } } }).open();
    for (const one of config ? [address, { topic }] : [address]) await creator.sizeLimit(one);
    const connector = await subscriptionOn(url, topic, { target: { create: false } }).open();
    await expectSetupError(connector.verify(address), explanation);
    await expectSetupError(connector.journal.recover(), explanation);
  });

  test("takes no messages from an at-least-once subscription, which has no journal", async () => {
    const connector = await subscription().open({ onceKey: undefined });
    expect(connector.journal).toBeUndefined();
    expect(await writeAll(connector, [message({ topic: checkpoints })])).toMatchObject([{ index: 0 }]);
    expect((await failureOf(connector.verify({ topic: checkpoints }))).kind).toBe("configuration");
  });
});
