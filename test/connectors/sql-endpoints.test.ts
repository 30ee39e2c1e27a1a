/** What SQL sends and receives, with an independent client on the other side. Java's view is in jms.test.ts. */
import { mkdtemp, readFile, rm } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import amqp, { listener as amqpListener } from "../../connectors/amqp/index.js";
import file from "../../connectors/file/index.js";
import jms, { listener as jmsListener } from "../../connectors/jms/index.js";
import kafka, { listener as kafkaListener } from "../../connectors/kafka/index.js";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES, send } from "../support/buses.js";
import { readTopic } from "../support/kcat.js";
import { drainQueue, withChannel } from "../support/rabbit.js";
import { slowTest } from "../support/slow.js";
import { writeAll } from "./conformance.js";
import { expectCommitted, mark, scratchTopics } from "./kafka-support.js";
import { messageTo, openEndpoint, startTap, TYPED, tapContext } from "./sql-endpoint.js";

async function firstOf(tap) {
  await vi.waitFor(() => expect(tap.arrivals).not.toEqual([]), { timeout: 30_000, interval: 10 });
  const [arrival] = tap.arrivals;
  return { ...arrival, properties: Object.fromEntries(arrival.properties.map(([name, value]) => [name, `${value}`])) };
}

describe("AMQP", () => {
  const url = BUSES.amqp;

  test("a client sees native types and the basic properties, and a topic's key is its routing key", () =>
    withChannel(url, async (channel) => {
      const connector = await openEndpoint(amqp, url);
      const topic = uniqueName("sql");
      expect(await writeAll(connector, [messageTo(amqp, { topic })])).toEqual([]);
      await channel.assertExchange(topic, "topic", { durable: true });
      const { queue } = await channel.assertQueue("", { exclusive: true });
      await channel.bindQueue(queue, topic, "eu.*");
      const batch = ["us.ny", "eu.pl"].map((key) => messageTo(amqp, { topic }, { ...TYPED, key }));
      expect(await writeAll(connector, batch)).toEqual([]);
      expect((await channel.get(queue)).properties).toMatchObject({
        messageId: batch[1].id,
        headers: {
          digits: "12",
          few: 7,
          least: -(2 ** 63),
          price: -1.25,
          no: false,
          JMSXGroupID: "żółć",
          key: "eu.pl",
        },
        ...{ priority: 7, expiration: "600000", correlationId: "order-7", replyTo: "replies", type: "Order" },
      });
      await channel.deleteExchange(topic);
    }));

  test("a reply reaches a client's exclusive queue, and is dropped once the broker's name for it is gone", () =>
    withChannel(url, async (channel) => {
      const connector = await openEndpoint(amqp, url);
      for (const name of ["", uniqueName("sql")]) {
        const { queue } = await channel.assertQueue(name, { exclusive: true });
        expect(await writeAll(connector, [messageTo(amqp, { queue }, { body: "reply" })])).toEqual([]);
        expect(String((await channel.get(queue)).content)).toBe("reply");
      }
      expect(await writeAll(connector, [messageTo(amqp, { queue: "amq.gen-gone" })])).toEqual([
        { index: 0, reason: expect.stringContaining("does not exist"), dropped: true },
      ]);
    }));

  test("a deleted queue is made again, and headers that would close the channel are refused", async () => {
    const connector = await openEndpoint(amqp, url);
    const queue = uniqueName("sql");
    await writeAll(connector, [messageTo(amqp, { queue })]);
    await withChannel(url, (channel) => channel.deleteQueue(queue));
    const headers = [{ priority: 300 }, { timeToLiveMs: -1 }, { correlation: "c".repeat(256) }, { timeToLiveMs: 0 }];
    const batch = headers.map((each) => messageTo(amqp, { queue }, { headers: each }));
    expect((await writeAll(connector, batch)).map(({ reason }) => reason.split(" ")[1])).toEqual([
      "priority",
      "time",
      "correlation",
    ]);
    expect((await drainQueue(url, queue)).map(({ id }) => id)).toEqual([batch[3].id]);
  });

  test("a tap reads integers of every width, past fields of other types", async () => {
    const queue = uniqueName("sql");
    const tap = await startTap(amqpListener, tapContext(amqp, url, { place: { queue } }));
    const others = { list: [1, "a"], table: { n: 1 }, none: null, half: { "!": "float", value: 0.5 } };
    const integers = { byte: -1, short: -300, int: 70_000, unsigned: { "!": "uint32", value: 2 ** 32 - 1 } };
    await withChannel(url, async (channel) => {
      channel.sendToQueue(queue, Buffer.from("a"), { contentEncoding: "utf-8", headers: { ...others, ...integers } });
      await channel.checkQueue(queue);
    });
    const { properties, types } = await firstOf(tap);
    expect(properties).toEqual({
      ...{ list: '[1,"a"]', table: '{"n":1}', half: "0.5" },
      ...{ byte: "-1", short: "-300", int: "70000", unsigned: "4294967295" },
    });
    expect(types).toEqual({ half: "double", byte: "integer", short: "integer", int: "integer", unsigned: "integer" });
  });
});

describe("JMS", () => {
  const url = BUSES.jms;

  test("a tap of a topic that is a queue to the broker is a setup error, and leaves nothing to remove", async () => {
    const name = uniqueName("sql");
    await writeAll(await openEndpoint(jms, url), [messageTo(jms, { queue: name })]);
    const context = tapContext(jms, url, { place: { topic: name } });
    await expect(startTap(jmsListener, context)).rejects.toMatchObject({ kind: "setup" });
    await expect(jmsListener.untap(context)).resolves.toBeUndefined();
  });

  test("a tap reads another client's numbers and booleans", async () => {
    const queue = uniqueName("sql");
    const tap = await startTap(jmsListener, tapContext(jms, url, { place: { queue } }));
    const properties = { zero: 0, unsigned: 70_000, long: 2 ** 40, negative: -3, half: 0.5, yes: true, text: "1" };
    await send({ connection: "jms", queue }, [{ id: "m1", body: "a", properties }]);
    const arrival = await firstOf(tap);
    expect(arrival).toMatchObject({ id: "m1", properties: { long: "1099511627776", negative: "-3", zero: "0" } });
    expect(arrival.types).toEqual({
      ...{ zero: "integer", unsigned: "integer", long: "integer", negative: "integer" },
      ...{ half: "double", yes: "boolean" },
    });
  });
});

describe("Kafka", () => {
  const url = BUSES.kafka;
  const { freshAddress } = scratchTopics(url);

  test("types and headers are record headers, and a message without them has none", async () => {
    const { topic } = freshAddress();
    const batch = [messageTo(kafka, { queue: topic }, TYPED), messageTo(kafka, { topic }, { properties: { a: "b" } })];
    expect(await writeAll(await openEndpoint(kafka, url), batch)).toEqual([]);
    expect((await readTopic(url, topic)).map(({ headers }) => headers)).toEqual([
      {
        id: batch[0].id,
        ...TYPED.properties,
        "repcast-types": JSON.stringify(TYPED.types),
        "repcast-priority": "7",
        "repcast-ttl": "600000",
        "repcast-correlation": "order-7",
        "repcast-reply-to": "replies",
        "repcast-type": "Order",
        "repcast-group": "żółć",
      },
      { id: batch[1].id, a: "b" },
    ]);
  });

  test("a topic's tap tells where it begins, gives a record an id, and trusts no header's claims", async () => {
    const { topic } = freshAddress();
    const tap = await startTap(kafkaListener, tapContext(kafka, url, { place: { topic } }));
    await vi.waitFor(() => expect(tap.position).toMatch(/^0:0/));
    const properties = { n: "x", m: "5", "repcast-types": '{"n":"integer","m":"integer"}', "repcast-priority": "high" };
    await send({ connection: "kafka", topic }, [{ body: "a", properties }]);
    const { id, types, headers, ...arrival } = await firstOf(tap);
    expect(id).toMatch(new RegExp(`^${topic}:\\d+:0@`));
    expect([arrival.properties, types, headers]).toEqual([{ n: "x", m: "5" }, { m: "integer" }, undefined]);
  });

  slowTest("a queue's tap goes on from its stored position, where the group was not told of it", async () => {
    const place = { queue: freshAddress().topic };
    const context = tapContext(kafka, url, { place });
    const connector = await openEndpoint(kafka, url);
    await writeAll(connector, [messageTo(kafka, place, { body: "stored" })]);
    const first = await startTap(kafkaListener, context);
    await firstOf(first);
    await first.close();
    await writeAll(connector, [messageTo(kafka, place, { body: "new" })]);
    expect(String((await firstOf(await startTap(kafkaListener, context, first.position))).body)).toBe("new");
  });

  test("a name that collides with another topic's is refused", async () => {
    const { topic } = freshAddress();
    const batch = [".a", "_a", ".a"].map((end) => messageTo(kafka, { topic: topic + end }));
    expect(await writeAll(await openEndpoint(kafka, url), batch)).toEqual([
      { index: 1, reason: expect.stringContaining("collides") },
    ]);
  });

  slowTest("under exactly-once, only what is committed with a mark shows", async () => {
    const address = freshAddress();
    const context = { onceKey: uniqueName("sql"), options: { checkpointTopic: freshAddress().topic } };
    const [kept, lost] = ["kept", "lost"].map((key) => messageTo(kafka, address, { ...TYPED, key }));
    const first = await openEndpoint(kafka, url, context);
    await first.journal.recover();
    await writeAll(first, [kept]);
    await first.journal.commit(mark("1"));
    await writeAll(first, [lost]);
    expect(await (await openEndpoint(kafka, url, context)).journal.recover()).toEqual(mark("1"));
    await expectCommitted(url, address, [kept]);
  });
});

test("a file's line has the types and the headers, also under exactly-once", async () => {
  const folder = await mkdtemp(join(tmpdir(), "repcast-sql-"));
  onTestFinished(() => rm(folder, { recursive: true }));
  const connector = await openEndpoint(file, "file:out.jsonl", { folder, onceKey: "sql" });
  await connector.journal.recover();
  await connector.journal.commit(mark("0"));
  await writeAll(connector, [messageTo(file, {}, TYPED)]);
  await connector.journal.commit(mark("1"));
  expect(JSON.parse(await readFile(join(folder, "out.jsonl"), "utf8"))).toMatchObject(TYPED);
});
