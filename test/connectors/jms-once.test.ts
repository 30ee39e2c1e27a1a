import { randomUUID } from "node:crypto";
import { describe, expect, onTestFinished, test } from "vitest";
import jms from "../../connectors/jms/index.js";
import { manageArtemis } from "../support/jms-consumer.js";
import { startProxy } from "../support/proxy.js";
import { viaPort } from "../support/rig.js";
import { failureOf, message, messages, writeAll } from "./conformance.js";
import { openForTest } from "./opening.js";

const url = process.env.JMS_URL as string;
const manage = (resource, operation, ...args) => manageArtemis(url, resource, operation, ...args);
const countIn = (queue) => manage(`queue.${queue}`, "getMessageCount");

const open = (target, context = {}) =>
  openForTest(jms, { name: "artemis", url, target, onceKey: "orders", ...context });

/** Writes on a new connection, as the core does after a failure. */
const send = async (batch, context = {}) => writeAll(await open(batch[0].address, context), batch);

async function freshQueue(addressSettings?: object) {
  const queue = `jms-once.${randomUUID()}`;
  if (addressSettings) await manage("broker", "addAddressSettings", queue, JSON.stringify(addressSettings));
  return queue;
}

describe("exactly-once delivery to Artemis", () => {
  const paging = { addressFullMessagePolicy: "PAGE", maxSizeBytes: 1100, pageSizeBytes: 1000 };

  test.each([
    ["small", 10, undefined],
    ["large", 300_000, undefined],
    ["paged", 1000, paging],
    ["large and paged", 300_000, paging],
  ])("counts a repeat of a %s message as delivered, and queues it once", async (_name, bytes, settings) => {
    const queue = await freshQueue(settings);
    const batch = messages({ queue }, 5, bytes);
    await send(batch.slice(0, 4));
    expect(await (await open({ queue })).write(batch)).toEqual({ settled: 5, refusals: [] });
    expect(await countIn(queue)).toBe(5);
    expect(await manage(`address.${queue}`, "isPaging")).toBe(settings === paging);
  });

  test("queues a batch once whose answer was cut off", async () => {
    const [queue, proxy] = [await freshQueue(), await startProxy(Number(new URL(url).port))];
    onTestFinished(() => proxy.close());
    const connector = await open({ queue }, { url: viaPort(url, proxy.port) });
    await connector.write([message({ queue })]);
    const batch = messages({ queue }, 50);
    proxy.cutBeforeAnswer();
    await failureOf(connector.write(batch));
    expect(await countIn(queue)).toBeGreaterThan(1);
    await send(batch);
    expect(await countIn(queue)).toBe(51);
  });

  test("gives each subscription of a topic one copy", async () => {
    const [topic, ...names] = [await freshQueue(), randomUUID(), randomUUID()];
    for (const name of names) {
      await manage("broker", "createQueue", JSON.stringify({ name, address: topic, "routing-type": "MULTICAST" }));
    }
    const batch = messages({ topic }, 3);
    for (const count of [2, 3]) await send(batch.slice(0, count));
    expect(await Promise.all(names.map(countIn))).toEqual([3, 3]);
  });

  test("takes neither a replay, another subscription's message nor one for another address for a repeat", async () => {
    const [queue, other] = [await freshQueue(), await freshQueue()];
    const first = message({ queue });
    const connector = await open({ queue: "{{table}}" });
    await connector.write([first, { ...first, generation: 0 }, { ...first, address: { queue: other } }]);
    expect([await countIn(queue), await countIn(other)]).toEqual([1, 1]);
    await connector.write([1, 1, 2].map((generation) => ({ ...first, generation })));
    expect(await countIn(queue)).toBe(3);
    await send([first], { onceKey: "audit" });
    expect(await countIn(queue)).toBe(4);
  });

  test("is not swayed by a property of the user's named _AMQ_DUPL_ID", async () => {
    const queue = await freshQueue();
    const withProperty = (id, value) => message({ queue }, { id, properties: { _AMQ_DUPL_ID: value } });
    await send([withProperty("1", "a"), withProperty("2", "a")]);
    expect(await countIn(queue)).toBe(2);
    await send([withProperty("1", "b")]);
    expect(await countIn(queue)).toBe(2);
  });

  test("is off without a key", async () => {
    const queue = await freshQueue();
    await send(Array(2).fill(message({ queue })), { onceKey: undefined });
    expect(await countIn(queue)).toBe(2);
  });

  test("repeats a message once the address's cache has forgotten it", async () => {
    const queue = await freshQueue({ idCacheSize: 10 });
    const batch = messages({ queue }, 11);
    await send([...batch, batch[1]]);
    expect(await countIn(queue)).toBe(11);
    await send([batch[0]]);
    expect(await countIn(queue)).toBe(12);
  });

  test("loses and repeats nothing at a full address, whose rejections use up its cache", async () => {
    const full = { addressFullMessagePolicy: "FAIL", maxSizeBytes: 30_000, pageSizeBytes: 1000 };
    const queue = await freshQueue({ ...full, idCacheSize: 30 });
    let [rest, taken, attempts] = [messages({ queue }, 60, 1000), 0, 0];
    while (rest.length > 0 && attempts++ < 10) {
      rest = rest.slice((await (await open({ queue })).write(rest)).settled);
      taken += await manage(`queue.${queue}`, "removeAllMessages");
    }
    expect(attempts).toBeGreaterThan(1);
    expect({ rest, taken }).toEqual({ rest: [], taken: 60 });
  });
});
