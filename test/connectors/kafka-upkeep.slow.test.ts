import { randomUUID } from "node:crypto";
import kafkajs from "kafkajs";
import { afterAll, beforeAll, expect, onTestFinished, test, vi } from "vitest";
import { type Server, startKafka } from "../../tools/servers/index.js";
import { readTopic } from "../support/kcat.js";
import { failureOf, messages, writeAll } from "./conformance.js";
import { adminOf, expectCommitted, mark, subscriptionOn } from "./kafka-support.js";

const PROMPT_UPKEEP = ["log.cleaner.backoff.ms=100", "transaction.abort.timed.out.transaction.cleanup.interval.ms=200"];
const HASTY = { options: { transactions: { timeout: "3s" } } };
const fresh = () => ({ topic: randomUUID() });

let broker: Server;

beforeAll(async () => {
  broker = await startKafka({ settings: PROMPT_UPKEEP });
});
afterAll(() => broker?.stop());

async function compactEagerly(name: string) {
  const admin = adminOf(broker.url);
  onTestFinished(() => admin.disconnect());
  await admin.connect();
  const config = { "cleanup.policy": "compact", "segment.ms": "100", "delete.retention.ms": "100" };
  const configEntries = Object.entries({ ...config, "min.cleanable.dirty.ratio": "0" }).map(([name, value]) => ({
    name,
    value,
  }));
  await admin.alterConfigs({ resources: [{ type: kafkajs.ConfigResourceTypes.TOPIC, name, configEntries }] });
}

test("a mark is found during compaction and after it, and an aborted one never", async () => {
  const { topic } = fresh();
  const [orders, busy, idle] = [1, 2, 3].map(() => subscriptionOn(broker.url, topic));
  const [agent, neighbour] = [await orders.startProxied(), await busy.start()];
  await compactEagerly(topic);
  for (let turn = 1; turn <= 200; turn++) await agent.journal.commit(mark(`${turn}`, turn < 50 ? "early" : "late"));
  await writeAll(agent.connector, messages(fresh(), 1));
  await agent.commitWith(agent.proxy.cut, mark("aborted", "aborted"));

  let stored = [];
  // Enough turns for the markers to go too, which takes the cleaner several passes.
  for (let turn = 0; turn < 30 || stored.length > 2; turn++) {
    const { connector, found } = await orders.start();
    expect(found).toEqual(mark("200", "late"));
    await connector.close();
    for (let commits = 0; commits < 10; commits++) await neighbour.journal.commit(mark(`${turn}`));
    stored = (await readTopic(broker.url, topic)).filter(({ key }) => key.endsWith(orders.onceKey));
  }
  expect(stored.map(({ body }) => body)).toEqual(["late", "200"]);
  expect((await idle.start()).found).toBeUndefined();
});

test("a recovery waits until the transaction of a subscription that is gone has timed out", async () => {
  const { topic } = fresh();
  const [orders, gone] = [subscriptionOn(broker.url, topic), subscriptionOn(broker.url, topic, HASTY)];
  const [agent, dying, onBlocked] = [await orders.start(), await gone.startProxied(), vi.fn()];
  const address = fresh();
  await dying.connector.sizeLimit(address);
  await writeAll(dying.connector, messages(address, 1));
  await dying.commitWith(dying.proxy.cut, mark("open"));
  await agent.journal.commit(mark("hidden"));
  expect((await orders.start({ onBlocked })).found).toEqual(mark("hidden"));
  expect(onBlocked).toHaveBeenLastCalledWith(null);
});

test("a transaction that outlasts transactions.timeout is aborted, and its commit says why", async () => {
  const [orders, address] = [subscriptionOn(broker.url, fresh().topic, HASTY), fresh()];
  const [{ connector, journal }, later] = [await orders.start(), messages(address, 1)];
  await writeAll(connector, messages(address, 2));
  await writeAll(await orders.open({ onceKey: undefined }), later);
  await expectCommitted(broker.url, address, later);
  const failure = await failureOf(journal.commit(mark("late")));
  expect(failure).toMatchObject({
    kind: "transient",
    message: expect.stringMatching(/timed out.*transactions\.timeout/),
  });
  expect((await orders.start()).found).toBeUndefined();
});
