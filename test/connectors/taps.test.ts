import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import amqp, { listener as amqpListener } from "../../connectors/amqp/index.js";
import jms, { listener as jmsListener } from "../../connectors/jms/index.js";
import kafka, { listener as kafkaListener } from "../../connectors/kafka/index.js";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES } from "../support/buses.js";
import { slowTest } from "../support/slow.js";
import { writeAll } from "./conformance.js";
import { messageTo, openEndpoint, startTap, TYPED, tapContext } from "./sql-endpoint.js";

const KINDS = [
  { bus: "amqp", kind: amqp, listener: amqpListener, reserved: [{ queue: "amq.mine" }, { topic: "amq.topic" }] },
  {
    bus: "jms",
    kind: jms,
    listener: jmsListener,
    reserved: [{ queue: "activemq.management" }, { topic: "jms.queue.a" }],
  },
  { bus: "kafka", kind: kafka, listener: kafkaListener, reserved: [{ queue: "repcast-checkpoints" }] },
];

const eventually = (check: () => void) => vi.waitFor(check, { timeout: 30_000, interval: 10 });
const numbers = (from: number, to: number) => Array.from({ length: to - from }, (_, index) => `${from + index}`);

describe.each(KINDS)("$bus", ({ bus, kind, listener, reserved }) => {
  const url = BUSES[bus];
  const contextOf = (place, tap = {}) => tapContext(kind, url, { place, ...tap });

  function start(place, tap = {}, position = "") {
    if (place.topic) onTestFinished(() => listener.untap(contextOf(place, tap)));
    return startTap(listener, contextOf(place, tap), position);
  }

  async function sender(place) {
    const connector = await openEndpoint(kind, url);
    return async (...bodies: string[]) => {
      const batch = bodies.map((body) => messageTo(kind, place, { body }));
      expect(await writeAll(connector, batch)).toEqual([]);
    };
  }

  test("what SQL sends to a queue and a topic in one batch comes back the same", async () => {
    const [queue, topic] = [{ queue: uniqueName("tap") }, { topic: uniqueName("tap") }];
    const names = ["key", "id", "CC", "JMSXGroupID_", "_AMQ_DUPL_ID", "repcast-body", "repcast_key", "repcast-types"];
    const awkward = {
      properties: Object.fromEntries(names.map((name, at) => [name, `${at}`])),
      types: { id: "integer" },
    };
    const variants = [
      { body: "plain ż" },
      { body: "" },
      { ...TYPED, key: "k.1" },
      { ...TYPED, body: "x".repeat(300_000) },
      { headers: { priority: 0, replyTo: { topic: "answers" }, timeToLiveMs: 60 * 86_400_000 } },
      { headers: { priority: 4, replyTo: { connection: "other", topic: "answers" } } },
      { isBinary: true, body: Buffer.from("passes for text").toString("base64") },
      { isBinary: true, body: "AP8=", contentType: "application/octet-stream" },
      awkward,
      { ...awkward, key: "real" },
    ];
    const taps = [await start(queue), await start(topic)];
    const batch = variants.flatMap((fields) => [queue, topic].map((place) => messageTo(kind, place, fields)));
    expect(await writeAll(await openEndpoint(kind, url), batch)).toEqual([]);

    for (const [side, tap] of taps.entries()) {
      await eventually(() => expect(tap.arrivals).toHaveLength(variants.length));
      for (const { id, key, body, isBinary = false, properties, types, headers } of batch.filter(
        (_, at) => at % 2 === side,
      )) {
        const got = tap.arrivals.find((arrival) => arrival.id === id);
        expect({
          key: got.key?.toString() ?? null,
          body: Buffer.from(got.body).toString(isBinary ? "base64" : "utf8"),
          isBinary: got.isBytes,
          properties: Object.fromEntries(got.properties.map(([name, value]) => [name, String(value)])),
          types: got.types,
          headers: got.headers,
        }).toEqual({ key, body, isBinary, properties, types, headers });
      }
      tap.release();
    }
  });

  test("a reserved name is refused, and its neighbours are sent", async () => {
    const connector = await openEndpoint(kind, url);
    const good = { queue: uniqueName("tap") };
    const batch = [good, ...reserved, good].map((place) => messageTo(kind, place));
    expect(await writeAll(connector, batch)).toEqual(
      reserved.map((_, at) => ({ index: at + 1, reason: expect.stringContaining("Choose another") })),
    );
    for (const place of reserved)
      await expect(listener.tap(contextOf(place))).rejects.toMatchObject({ kind: "configuration" });
  });

  test("a queue's tap begins with what waits, keeps to its window, and gets again what it has not released", async () => {
    const place = { queue: uniqueName("tap") };
    await (await sender(place))(...numbers(0, 8));
    const first = await start(place, { window: 3 });
    await eventually(() => expect(first.arrivals.length).toBeGreaterThanOrEqual(3));
    await sleep(100);
    expect(first.bodies()).toEqual(numbers(0, 3));
    const { position } = first;
    first.release();
    await eventually(() => expect(first.bodies()).toEqual(numbers(0, 6)));
    await first.close();

    const second = await start(place, {}, position);
    await eventually(() => expect(second.bodies().toSorted()).toEqual(numbers(3, 8)));
    second.release();
  });

  test("each tap of a topic begins when it listens, and only a durable one keeps messages, until it is removed", async () => {
    const place = { topic: uniqueName("tap") };
    const send = await sender(place);
    const settings = [
      { subscription: "kept" },
      { subscription: "removed" },
      { subscription: "brief", isDurable: false },
    ];
    await send("before");
    const first = await Promise.all(settings.map((tap) => start(place, tap)));
    await send("first");
    for (const tap of first) {
      await eventually(() => expect(tap.bodies()).toEqual(["first"]));
      tap.release();
      await tap.close();
    }
    // RabbitMQ refuses a message while it is deleting a queue that would get it. The core would try again too.
    await vi.waitFor(async () => (await sender(place))("between"), { timeout: 30_000 });
    await listener.untap(contextOf(place, settings[1]));

    const positions = [first[0].position, "", first[2].position];
    const second = await Promise.all(settings.map((tap, at) => start(place, tap, positions[at])));
    await send("second");
    // Only the message that was tried again may repeat.
    const isRepeat = (body, at) => body === "between" && at > 0;
    const [kept, ...fresh] = second;
    await eventually(() =>
      expect([kept.bodies().filter((body, at) => !isRepeat(body, at)), ...fresh.map((tap) => tap.bodies())]).toEqual([
        ["between", "second"],
        ["second"],
        ["second"],
      ]),
    );
  });

  slowTest("the taps of one queue share its messages", async () => {
    const place = { queue: uniqueName("tap") };
    const send = await sender(place);
    const taps = await Promise.all(["a", "b"].map((subscription) => start(place, { subscription, window: 5 })));
    const releasing = setInterval(() => {
      for (const tap of taps) tap.release();
    }, 5);
    onTestFinished(() => clearInterval(releasing));
    await send(...numbers(0, 200));
    await Promise.all(taps.map(({ listening }) => listening.catchUp()));
    await eventually(() => expect(taps.flatMap((tap) => tap.bodies()).toSorted()).toEqual(numbers(0, 200).toSorted()));
  });

  slowTest("a queue and a topic of one name, and names of the greatest length, can be tapped", async () => {
    const name = uniqueName("tap").padEnd(200, "x");
    const places = [{ queue: name }, { topic: name }];
    const connector = await openEndpoint(kind, url);
    // Artemis gives an address a second routing type only for a sender.
    for (const place of places) await connector.sizeLimit(messageTo(kind, place).address);
    const taps = [await start(places[0]), await start(places[1], { subscription: "s".repeat(120) })];
    const batch = ["queue", "topic"].map((body, at) => messageTo(kind, places[at], { body }));
    expect(await writeAll(connector, batch)).toEqual([]);
    const both = ["queue", "topic"];
    const expected = bus === "kafka" ? [both, both] : [["queue"], ["topic"]];
    await eventually(() => expect(taps.map((tap) => tap.bodies())).toEqual(expected));
  });
});
