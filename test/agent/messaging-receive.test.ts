import { cpSync, readFileSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES, send } from "../support/buses.js";
import { inFullRun } from "../support/matrix.js";
import { messagingRig } from "../support/messaging.js";
import { drainQueue, withChannel } from "../support/rabbit.js";
import { eventually, failure, SOURCES, upTo } from "../support/rig.js";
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
    await eventually(async () => expect(await waitingIn(queue)).toBe(38 - 11));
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
    { id: "bad-header", body: "", properties: { key: Buffer.from([255]) } },
    { id: "odd", body: "", properties: { raw: Buffer.from([255]), JMSXGroupID: { toString: 1 } } },
    { id: "last", body: "é" },
  ]);
  await rig.sql(`SELECT repcast.msgrecv('amqp?queue=${queue}')`);
  await rig.once();
  const rows = await rig.sql("SELECT id, body, bytes, reason FROM repcast.messages");
  expect(rows).toHaveLength(5);
  expect(rows).toContainEqual({ id: "zero", body: null, bytes: Buffer.from("a\0b"), reason: null });
  expect(rows).toContainEqual(
    expect.objectContaining({ id: "bad-header", reason: expect.stringMatching(/not UTF-8/) }),
  );
  expect(rows).toContainEqual({ id: "odd", body: "", bytes: null, reason: null });
  expect(rows).toContainEqual({ id: "last", body: "é", bytes: null, reason: null });
  expect(await waitingIn(queue)).toBe(0);
});

test("what arrives just after drop_queue stays on the bus", async () => {
  const rig = await messagingRig({ amqp: BUSES.amqp });
  const queue = uniqueName("dropped");
  const agent = await rig.serve();
  await rig.sql(`SELECT repcast.create_queue('amqp?queue=${queue}')`);
  await eventually(async () => expect(await rig.value("SELECT is_listening FROM repcast.queues")).toBe(true));
  await withChannel(BUSES.amqp, async (channel) => {
    await rig.sql(`SELECT repcast.drop_queue('amqp?queue=${queue}')`);
    channel.sendToQueue(queue, Buffer.from("late"));
    await eventually(async () =>
      expect(await channel.checkQueue(queue)).toMatchObject({ consumerCount: 0, messageCount: 1 }),
    );
  });
  await agent.stop();
});

describe("a queue that discards a message on its second return", () => {
  async function fragileQueue(count: number) {
    const rig = await messagingRig({ amqp: BUSES.amqp });
    const queue = uniqueName("fragile");
    const settings = { arguments: { "x-queue-type": "quorum", "x-delivery-limit": 1 } };
    await withChannel(BUSES.amqp, (channel) => channel.assertQueue(queue, settings));
    const bodies = upTo(count).map(String);
    await send(
      { connection: "amqp", queue },
      bodies.map((body) => ({ body })),
    );
    await rig.once();
    await rig.sql(`SELECT repcast.create_queue('amqp?queue=${queue}')`);
    const take = async (most: number) =>
      (await rig.sql(`SELECT body FROM repcast.msgrecv_batch('amqp?queue=${queue}', max_count => ${most})`)).map(
        ({ body }) => body,
      );
    return { rig, bodies, take };
  }

  test("loses none while the database refuses deposits", async () => {
    const { rig, bodies, take } = await fragileQueue(150);
    await rig.sql(`CREATE SEQUENCE attempts;
      CREATE FUNCTION refuse() RETURNS trigger LANGUAGE plpgsql AS
        'BEGIN IF nextval(''public.attempts'') <= 3 THEN RAISE disk_full; END IF; RETURN NEW; END';
      CREATE TRIGGER refuse BEFORE INSERT ON repcast_private.messages FOR EACH ROW EXECUTE FUNCTION refuse()`);
    expect((await rig.once()).stderr).toContain("disk_full");
    expect(await take(1000)).toEqual(bodies);
  });

  slowTest("loses none to runs that each find room for only one", async () => {
    const { rig, bodies, take } = await fragileQueue(120);
    rig.configure({ prefetch: 50 });
    const received = [];
    for (const most of [1, 1, 1, 1, 1, 1, 100, 100, 100]) {
      await rig.once();
      received.push(...(await take(most)));
    }
    expect(received).toEqual(bodies);
  });
});

slowTest.each(Object.keys(BUSES))(
  "two databases that take turns at a queue of %s never get the same message",
  async (bus) => {
    const rigs = [await messagingRig({ bus: BUSES[bus] }), await messagingRig({ bus: BUSES[bus] })];
    const endpoint = `'bus?queue=${uniqueName("shared")}'`;
    for (const rig of rigs) rig.configure({ prefetch: 25 });
    for (const rig of rigs) await rig.once();
    await rigs[0].sql(`SELECT repcast.msgsend(n::text, ${endpoint}) FROM generate_series(1, 80) n`);
    const received = [];
    for (const rig of [...rigs, ...rigs, ...rigs]) {
      await rig.sql(`SELECT repcast.create_queue(${endpoint})`);
      await rig.once();
      const rows = await rig.sql(`SELECT body::int FROM repcast.msgrecv_batch(${endpoint})`);
      expect(rows.length).toBeLessThan(25 + 3);
      received.push(...rows.map(({ body }) => body));
    }
    expect(received.sort((one, other) => one - other)).toEqual(upTo(80));
  },
);

slowTest("a feed that can never work says how to end it, and holds up no other", async () => {
  const rig = await messagingRig({ amqp: BUSES.amqp });
  const queue = uniqueName("fine");
  await rig.once();
  await rig.sql(
    `SELECT repcast.msgrecv('amqp?queue=amq.x'), repcast.msgrecv('amqp?queue=${queue}'), repcast.msgsend('a', 'amqp?queue=${queue}')`,
  );
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /End this feed with repcast.drop_queue/));
  expect(await rig.value(`SELECT repcast.msgrecv('amqp?queue=${queue}')`)).toBe("a");
  await rig.sql("SELECT repcast.drop_queue('amqp?queue=amq.x')");
  await rig.once();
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
