import { randomUUID } from "node:crypto";
import kafkajs from "kafkajs";
import { afterAll, beforeAll, expect, onTestFinished, vi } from "vitest";
import kafka from "../../connectors/kafka/index.js";
import { readTopic } from "../support/kcat.js";
import { startProxy } from "../support/proxy.js";
import { message } from "./conformance.js";
import { openForTest } from "./opening.js";

export const idsOf = (batch) => batch.map(({ id }) => id);
export const mark = (progress: string, snapshots = "{}") => ({ progress, snapshots });
export const keyed = (address, count: number) =>
  Array.from({ length: count }, (_, id) => message(address, { key: `{"id":${id}}` }));

export const adminOf = (url: string) =>
  new kafkajs.Kafka({ brokers: url.replace("kafka://", "").split(","), logLevel: kafkajs.logLevel.NOTHING }).admin();

/** Names for topics on a shared broker, which are deleted after the file's tests. */
export function scratchTopics(url: string) {
  const admin = adminOf(url);
  const prefix = `connector-${randomUUID()}`;
  beforeAll(() => admin.connect());
  afterAll(async () => {
    await admin.deleteTopics({ topics: (await admin.listTopics()).filter((topic) => topic.startsWith(prefix)) });
    await admin.disconnect();
  });
  return { admin, freshAddress: () => ({ topic: `${prefix}-${randomUUID()}` }) };
}

/** A broker tells its clients where it is, so the proxy has to put its own port there. */
export function advertisingProxy(url: string, onAnswer = (_chunk: Buffer) => {}) {
  const { hostname, port } = new URL(url);
  const advertised = Buffer.concat([Buffer.from(hostname), Buffer.from([0, 0, Number(port) >> 8, Number(port) & 255])]);
  return startProxy(Number(port), {
    rewriteAnswer(chunk, proxyPort) {
      const at = chunk.indexOf(advertised);
      if (at >= 0) chunk.writeInt32BE(proxyPort, at + hostname.length);
      onAnswer(chunk);
      return chunk;
    },
  });
}

/** One exactly-once subscription on a single broker, which any number of agents may run. */
export function subscriptionOn(url: string, checkpointTopic: string, { options = {}, target = {} } = {}) {
  const onceKey = `repcast.żółć 語.${randomUUID()}`;
  const open = (context = {}) =>
    openForTest(kafka, { name: "bus", url, onceKey, options: { checkpointTopic, ...options }, target, ...context });

  async function start(context = {}) {
    const connector = await open(context);
    return { connector, journal: connector.journal, found: await connector.journal.recover() };
  }

  async function startProxied() {
    let atNextMark: (() => void) | undefined;
    const proxy = await advertisingProxy(url, (chunk) => {
      if (!atNextMark || !chunk.includes(checkpointTopic)) return;
      // Once the answer is on its way, and before the connector can have read it.
      process.nextTick(atNextMark);
      atNextMark = undefined;
    });
    onTestFinished(() => proxy.close());
    const agent = await start({ url: `kafka://127.0.0.1:${proxy.port}` });

    /** In a transaction that has messages: `fault` strikes between the storing of the mark and the request to commit. */
    async function commitWith(fault: () => void, committed) {
      const struck = new Promise<void>((resolve) => {
        atNextMark = () => resolve(fault());
      });
      const outcome = agent.journal.commit(committed).catch((error) => error);
      await struck;
      return { outcome };
    }
    return { ...agent, proxy, commitWith };
  }

  return { onceKey, open, start, startProxied };
}

/** The ids of each key, in order. */
export function idsByKey(list: readonly { key: string; id: string }[]) {
  const ids = new Map<string, string[]>();
  for (const { key, id } of list) ids.set(key, [...(ids.get(key) ?? []), id]);
  return ids;
}

/** What a `read_committed` consumer sees, which is kcat's default. */
export async function committedIn(url: string, { topic }) {
  return (await readTopic(url, topic)).map(({ key, headers: { id } }) => ({ key, id }));
}

/** The topic comes to hold those of `sent` that are for it: each once, in the order of its key, and nothing else. */
export async function expectCommitted(url: string, address, sent) {
  const expected = idsByKey(sent.filter((one) => one.address.topic === address.topic));
  // A partition hears of a commit a moment after the producer does.
  await vi.waitFor(async () => expect(idsByKey(await committedIn(url, address))).toEqual(expected), 20_000);
}
