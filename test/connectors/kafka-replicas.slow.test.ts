import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import kafka from "../../connectors/kafka/index.js";
import { type KafkaCluster, startKafkaCluster } from "../../tools/servers/index.js";
import { writeAll } from "./conformance.js";
import { adminOf, committedIn, expectCommitted, idsByKey, keyed, mark } from "./kafka-support.js";
import { openForTest } from "./opening.js";

const PATIENCE = { timeout: 90_000, interval: 200 };
const CREATE = { partitions: 6, replicationFactor: 3, config: { "min.insync.replicas": "2" } };
const [CHECKPOINTS, COORDINATORS] = ["repcast-checkpoints", "__transaction_state"];

let cluster: KafkaCluster;

beforeAll(async () => {
  cluster = await startKafkaCluster();
});
afterAll(() => cluster?.stop());

/** On a new connection each time, since any broker may have died. */
function administer(work) {
  return vi.waitFor(async () => {
    const admin = adminOf(cluster.url);
    await admin.connect();
    return work(admin).finally(() => admin.disconnect());
  }, PATIENCE);
}

const partitionsOf = async (admin, topic: string) =>
  (await admin.fetchTopicMetadata({ topics: [topic] })).topics[0].partitions;

/** Delivers as the core does: after any failure on a new connection, and from the mark if there is one. */
function startDelivery(onceKey?: string) {
  const address = { topic: `replicated-${randomUUID()}` };
  const state = { batches: [], done: 0, failures: 0, isStopping: false };

  async function attempt(signal: AbortSignal) {
    const target = { create: CREATE };
    const connector = await openForTest(kafka, { url: cluster.url, onceKey, target, signal, timeoutMs: 10_000 });
    if (onceKey) {
      const recovered = Number((await connector.journal.recover())?.progress ?? 0);
      expect([state.done, state.done + 1]).toContain(recovered);
      state.done = recovered;
    }
    while (!state.isStopping || state.done < state.batches.length) {
      state.batches[state.done] ??= keyed(address, 30);
      expect(await writeAll(connector, state.batches[state.done])).toEqual([]);
      await connector.journal?.commit(mark(`${state.done + 1}`));
      state.done++;
      await sleep(5);
    }
  }

  async function run() {
    for (;;) {
      const scope = new AbortController();
      const failure = await attempt(scope.signal).catch((error) => error);
      scope.abort();
      if (!failure) return;
      if (failure.kind !== "transient") throw failure;
      state.failures++;
      await sleep(100);
    }
  }

  return { address, state, ended: run() };
}

/** Waits until each partition of the topics has its three replicas in sync. */
const whole = (topics: string[]) =>
  administer(async (admin) => {
    for (const topic of topics) for (const { isr } of await partitionsOf(admin, topic)) expect(isr).toHaveLength(3);
  });

/** Takes each partition away from its leader, and then gives that broker its replica back. */
async function moveLeaders(topics: string[]) {
  for (const topic of topics) {
    const partitions = await administer((admin) => partitionsOf(admin, topic));
    for (const keepsLeader of [false, true]) {
      const partitionAssignment = partitions.map(({ partitionId: partition, leader, replicas }) => ({
        partition,
        replicas: [...replicas.filter((id) => id !== leader), ...(keepsLeader ? [leader] : [])],
      }));
      await administer((admin) => admin.alterPartitionReassignments({ topics: [{ topic, partitionAssignment }] }));
      await administer(async (admin) => expect((await admin.listPartitionReassignments({})).topics).toEqual([]));
    }
  }
}

test("nothing is lost or disordered, and with a journal nothing repeats, while leaders move and brokers die", async () => {
  const [atLeastOnce, exactlyOnce] = [startDelivery(), startDelivery("repcast.shop.shop.orders")];
  const deliveries = [atLeastOnce, exactlyOnce];
  const topics = [...deliveries.map(({ address }) => address.topic), CHECKPOINTS, COORDINATORS];

  async function progress() {
    const goals = deliveries.map(({ state }) => ({ state, goal: state.done + 20 }));
    const reached = vi.waitFor(
      () => goals.map(({ state, goal }) => expect(state.done).toBeGreaterThan(goal)),
      PATIENCE,
    );
    await Promise.race([reached, ...deliveries.map(({ ended }) => ended)]);
  }

  async function expectRecovery(fault: () => Promise<unknown>, struck = deliveries) {
    const before = struck.map(({ state }) => state.failures);
    await fault();
    await progress();
    for (const [at, { state }] of struck.entries()) expect(state.failures).toBeGreaterThan(before[at]);
  }

  await progress();
  await expectRecovery(() => moveLeaders(topics));
  for (const topic of [COORDINATORS, CHECKPOINTS, atLeastOnce.address.topic]) {
    await whole(topics);
    const [{ leader }] = await administer((admin) => partitionsOf(admin, topic));
    const broker = cluster.brokers[leader - 1];
    await expectRecovery(() => broker.crash(), [topic === atLeastOnce.address.topic ? atLeastOnce : exactlyOnce]);
    await broker.start();
  }
  await progress();
  for (const { state } of deliveries) state.isStopping = true;
  await Promise.all(deliveries.map(({ ended }) => ended));

  await expectCommitted(cluster.url, exactlyOnce.address, exactlyOnce.state.batches.flat());
  const firstDeliveries = new Map((await committedIn(cluster.url, atLeastOnce.address)).map((one) => [one.id, one]));
  expect(idsByKey([...firstDeliveries.values()])).toEqual(idsByKey(atLeastOnce.state.batches.flat()));
}, 600_000);
