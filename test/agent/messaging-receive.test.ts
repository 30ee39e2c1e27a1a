import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES, send } from "../support/buses.js";
import { inFullRun } from "../support/matrix.js";
import { messagingRig } from "../support/messaging.js";
import { drainQueue, withChannel } from "../support/rabbit.js";
import { eventually, SOURCES, upTo } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const EXAMPLE = new URL("../../examples/price-feed", import.meta.url).pathname;

const waitingIn = (queue: string) =>
  withChannel(BUSES.amqp, async (channel) => (await channel.checkQueue(queue)).messageCount);

test("what SQL sends through each broker comes back whole, from a queue and from a topic", async () => {
  const rig = await messagingRig(BUSES);
  await rig.serve();
  const properties = '{"id": "mine", "big": 9007199254740993, "paid": true, "ratio": 2.0}';
  const roundTrip = async (bus: string) => {
    const [queue, topic] = [`${bus}?queue=${uniqueName("q")}`, `${bus}?topic=${uniqueName("t")}`];
    const sql = (text: string) => rig.sql(text, bus);
    await sql(
      `SELECT repcast.msgadmin('register', '${bus}', '${topic}', 'paid', durable => true), repcast.msgsubscribe('${bus}')`,
    );
    const [{ id }] = await sql(`SELECT repcast.msgsend('\\x00ff'::bytea, '${queue}', '${properties}', priority => 7,
      correlation => 'c', reply_to => '${bus}?queue=answers', key => 'k') AS id`);
    expect(
      await sql(`SELECT id, bytes, properties::text, priority, correlation, reply_to, key
      FROM repcast.msgrecv_batch('${queue}', timeout => '30s')`),
    ).toEqual([
      {
        id,
        bytes: Buffer.from([0, 255]),
        properties,
        priority: 7,
        correlation: "c",
        reply_to: `${bus}?queue=answers`,
        key: "k",
      },
    ]);
    const listening = `SELECT FROM repcast.subscriptions WHERE name = '${bus}' AND is_listening`;
    await eventually(async () => expect(await sql(listening)).toHaveLength(1));
    await sql(
      `SELECT repcast.msgpublish('no', '${topic}', '{"paid": false}'), repcast.msgpublish('yes ü', '${bus}', '{"paid": true}')`,
    );
    expect(await sql(`SELECT repcast.msgconsume('${bus}', timeout => '30s') AS body`)).toEqual([{ body: "yes ü" }]);
    await sql(`SELECT repcast.msgadmin('remove', '${bus}')`);
  };
  await Promise.all(Object.keys(BUSES).map(roundTrip));
  const queueFeeds = Array(3).fill({ name: expect.stringContaining("?queue="), state: "running", waiting: 0 });
  await eventually(async () => expect(await rig.feeds()).toMatchObject(queueFeeds));
  expect(await rig.sql("SELECT FROM repcast_private.feeds WHERE is_removed")).toEqual([]);
});

describe.each([SOURCES[0], SOURCES[1], ...inFullRun(SOURCES[2])])("into %s", (source, serverUrl) => {
  test("no more than the prefetch waits in the database, and a repeat is dropped", async () => {
    const rig = await messagingRig({ amqp: BUSES.amqp }, { serverUrl });
    rig.configure({ prefetch: 10 });
    const queue = uniqueName("prefetch");
    await withChannel(BUSES.amqp, (channel) => channel.assertQueue(queue));
    const messages = upTo(30).map((number) => ({ id: `m${number}`, body: `it's \\ ${number} 😀` }));
    await send({ connection: "amqp", queue }, [...messages.slice(0, 20), ...messages.slice(12)]);
    await rig.serve();
    const receive = async () =>
      rig.value(
        source === "PostgreSQL"
          ? `SELECT repcast.msgrecv('amqp?queue=${queue}', timeout => '20s')`
          : `CALL repcast.msgrecv('$amqp?queue=${queue}', NULL, 20, @body); SELECT @body`,
      );
    const received = [await receive()];
    await eventually(async () => expect(await rig.feeds()).toMatchObject([{ state: "paused", waiting: 10 }]));
    // One is received, ten wait in the table, and five in the agent.
    await eventually(async () => expect(await waitingIn(queue)).toBe(38 - 16));
    expect((await rig.project.succeed("status")).stdout).toMatch(new RegExp(`queue=${queue} +paused +10`));
    while (received.length < messages.length) received.push(await receive());
    expect(received.map(String)).toEqual(messages.map(({ body }) => body));
  });
});

slowTest("a message that the database cannot hold stops no other", async () => {
  const databaseOptions = "ENCODING LATIN1 LOCALE 'C' TEMPLATE template0";
  const rig = await messagingRig({ amqp: BUSES.amqp }, { databaseOptions });
  const queue = uniqueName("odd");
  await withChannel(BUSES.amqp, (channel) => channel.assertQueue(queue));
  await rig.once();
  await send({ connection: "amqp", queue }, [
    { id: "zero", body: "a\0b" },
    { id: "foreign", body: "😀", properties: { "😀": "\0" } },
    { id: "bad-header", body: "", properties: { raw: Buffer.from([255]) } },
    { id: "last", body: "é" },
  ]);
  await rig.sql(`SELECT repcast.msgrecv('amqp?queue=${queue}')`);
  await rig.once();
  const rows = await rig.sql("SELECT id, body, bytes, reason FROM repcast.messages");
  expect(rows).toHaveLength(4);
  expect(rows).toContainEqual({ id: "zero", body: null, bytes: Buffer.from("a\0b"), reason: null });
  expect(rows).toContainEqual(
    expect.objectContaining({ id: "bad-header", reason: expect.stringMatching(/not UTF-8/) }),
  );
  expect(rows).toContainEqual({ id: "last", body: "é", bytes: null, reason: null });
  expect(await waitingIn(queue)).toBe(0);
});

test("with no endpoints the agent keeps no log, and still moves what has expired", async () => {
  const rig = await messagingRig({});
  await rig.sql("SELECT repcast.msgsend('late', 'local?queue=work', ttl => '1ms')");
  await rig.once();
  expect(await rig.sql("SELECT endpoint, body FROM repcast.messages")).toEqual([
    { endpoint: "local?queue=exceptions", body: "late" },
  ]);
  expect(await rig.footprint()).toEqual([]);
});

test("the price feed of the examples archives every quote, and announces the large moves", async () => {
  const rig = await messagingRig({});
  const own = uniqueName("price");
  const script = (name: string) => readFileSync(join(EXAMPLE, name), "utf8").replace(/=price\./g, `=${own}.`);
  cpSync(join(EXAMPLE, "repcast.yaml"), join(rig.project.folder, "repcast.yaml"));
  rig.project.env.POSTGRES_URL = rig.database.url;
  await withChannel(BUSES.amqp, async (channel) => {
    await channel.assertExchange(`${own}.moves`, "topic");
    await channel.assertQueue(own);
    await channel.bindQueue(own, `${own}.moves`, "#");
  });
  await rig.serve();
  await rig.database.query(script("market.sql") + script("quotes.sql"));
  await eventually(async () => {
    await rig.sql("CALL archive_prices('200ms')");
    expect(await rig.sql("SELECT FROM price_history WHERE message_id IS NOT NULL")).toHaveLength(6);
  });
  await eventually(async () => expect(await waitingIn(own)).toBe(2));
  expect((await drainQueue(BUSES.amqp, own)).map(({ body, headers }) => [JSON.parse(body), headers.rising])).toEqual([
    [{ symbol: "ACME", from: 102, to: 110.5 }, true],
    [{ symbol: "GLOBEX", from: 40.1, to: 35 }, false],
  ]);
});
