import kafkajs from "kafkajs";
import { describe, expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES, placeOn, send } from "../support/buses.js";
import { createReplica, linesOf } from "../support/replicas.js";
import { createRig, eventually, failure } from "../support/rig.js";
import { slowTest } from "../support/slow.js";
import { statementsFor } from "./values-check.js";
import { SET_UP, SPECIMENS } from "./values-postgres-types.js";

const KINDS = Object.keys(BUSES);
const BYTES = Buffer.from([0, 255, 10, 128]);
const row = (id: number, table = "t") =>
  JSON.stringify({ op: "insert", table, key: { id }, new: { id, note: "x'); DROP TABLE t; --" } });

async function rigWith(subscriptions: object, connections = {}, setup = undefined) {
  const rig = await createRig(setup);
  rig.configure({ connections: { ...BUSES, ...connections }, subscriptions });
  await rig.once();
  return rig;
}

test("messages pass through every bus with their ids, properties and bytes, and a repeat is dropped after a restart too", async () => {
  const [first, second, third, last] = ["amqp", "kafka", "jms", "amqp"].map(placeOn);
  const rig = await rigWith({
    one: { from: first, to: second, properties: { via: "{{source}}" } },
    two: { from: second, to: third },
    three: { from: third, to: last },
    main: { from: last, to: "out" },
  });
  const text = { id: "a", body: "<é/>", properties: { colour: "red", key: "k" } };
  await send(first, [text, text, { id: "b", body: BYTES }]);
  const agent = await rig.run();
  await eventually(() => expect(rig.messages()).toHaveLength(2));
  await agent.stop();
  await send(last, [text, { id: "a", body: "another with its id" }, { body: "no id" }, { body: "no id" }]);
  await rig.once();
  expect(rig.messages()).toMatchObject([
    { id: "a", key: "k", body: "<é/>", properties: { colour: "red", via: "amqp" } },
    { id: "b", key: null, body: BYTES.toString("base64"), encoding: "base64" },
    ...["another with its id", "no id", "no id"].map((body) => ({ body })),
  ]);
  expect(await rig.tail("main")).toMatchObject(rig.messages());
});

test("bad messages go to the exceptions log with their reasons, and the rest are applied", async () => {
  const [replica, place] = [await createReplica("PostgreSQL"), placeOn("amqp")];
  const main = (tables: string[]) => ({
    main: { from: { ...place, format: "json", tables, exclude: ["noise"] }, to: "replica" },
  });
  const rig = await rigWith(main(["t"]), { replica: replica.url });
  await send(
    place,
    [row(1), "{", BYTES, row(2, "other"), row(3, "noise"), row(4)].map((body) => ({ body })),
  );
  await rig.once();
  expect(await replica.lines("SELECT * FROM t")).toEqual(["1 x'); DROP TABLE t; --", "4 x'); DROP TABLE t; --"]);
  expect((await rig.project.succeed("exceptions", "list")).stdout).toMatch(
    /is not JSON.*is not UTF-8.*"public.other", which is not among/s,
  );
  expect((await rig.project.succeed("exceptions", "show", "3")).stdout).toContain("DROP TABLE");
  rig.configure({ connections: { ...BUSES, replica: replica.url }, subscriptions: main(["t", "other"]) });
  await rig.project.succeed("exceptions", "retry", "3", "--force");
  await rig.once();
  expect(await replica.lines("SELECT id FROM other")).toEqual(["2"]);
});

test("PostgreSQL's values survive dbstream on every bus, and PostgreSQL again", async () => {
  const [format, buses] = ["dbstream", KINDS];
  const tables = Object.entries(SPECIMENS);
  const creates = tables.map(
    ([name, all]) =>
      `CREATE TABLE ${name} (id int PRIMARY KEY, version int, ${all.map(({ type }, index) => `c${index} ${type}`)})`,
  );
  const setup = [SET_UP, ...creates].join(";");
  const routes = await Promise.all(
    buses.map(async (bus) => ({ bus, place: placeOn(bus), replica: await createReplica("PostgreSQL") })),
  );
  for (const { replica } of routes) await replica.query(setup);
  const subscriptions = routes.flatMap(({ bus, place }) => [
    [`to-${bus}`, { from: { connection: "db", tables: ["*"] }, format, to: place }],
    [`from-${bus}`, { from: { ...place, format, tables: ["*"] }, to: `behind-${bus}` }],
  ]);
  const connections = routes.map(({ bus, replica }) => [`behind-${bus}`, replica.url]);
  const rig = await rigWith(Object.fromEntries(subscriptions), Object.fromEntries(connections), setup);
  const agent = await rig.run();
  for (const step of ["insert", "update"]) {
    for (const [name, specimens] of tables)
      await rig.sql(`${statementsFor(name, specimens)[step]}; DELETE FROM ${name} WHERE id = 77`);
    for (const [name, specimens] of tables) {
      const sql = `SELECT version, ${specimens.map((_, index) => `concat(num_nulls(c${index}), c${index}) AS c${index}`)} FROM ${name} ORDER BY id`;
      const expected = await rig.sql(sql);
      for (const { replica } of routes)
        await eventually(async () => expect(await replica.query(sql), agent.output.stderr).toEqual(expected));
    }
  }
});

slowTest.each(
  ["json", "resultset"].flatMap((format) => ["PostgreSQL", "MySQL", "DuckDB"].map((kind) => [format, kind])),
)("values without types in %s take those of their columns in %s", async (format, kind) => {
  const [replica, place] = [await createReplica(kind), placeOn("amqp")];
  const columns = (binary: string) =>
    `(id bigint PRIMARY KEY, price decimal(8, 2), raw ${binary}, day date, ok boolean, doc json, note text)`;
  await replica.query(`CREATE TABLE t ${columns(kind === "PostgreSQL" ? "bytea" : "blob")}`);
  const from = { connection: "db", tables: ["t"] };
  const subscriptions = {
    there: { from, format, to: place },
    back: { from: { ...place, format, tables: ["t"] }, to: "replica" },
    compared: { from, to: "replica" },
  };
  const rig = await rigWith(subscriptions, { replica: replica.url }, `CREATE TABLE t ${columns("bytea")}`);
  await rig.project.succeed("suspend", "compared");
  await rig.sql(`INSERT INTO t VALUES (9007199254740993, 1.5, '\\x00ff', '2031-02-03', true, '"a"', ''), (2, NULL, NULL, NULL, NULL, NULL, NULL),
      (3, 2, '', NULL, false, '{"a": [1]}', 'x'), (4, 0, '', NULL, false, '1', 'y'); UPDATE t SET price = 7 WHERE id = 2; DELETE FROM t WHERE id = 4`);
  await rig.repcast("run", "--once");
  await rig.repcast("run", "--once");
  expect((await rig.repcast("verify", "compared")).stdout).toBe("public.t: 3 rows, equal\n");
});

describe.each(KINDS)("%s", (bus) => {
  slowTest("gives each change once to a replica, though the agent is killed again and again", async () => {
    const [replica, place] = [await createReplica("PostgreSQL"), placeOn(bus)];
    const subscriptions = {
      there: { from: { connection: "db", tables: ["log"] }, operations: ["insert"], format: "dbstream", to: place },
      back: { from: { ...place, format: "dbstream", tables: ["log"] }, to: "replica" },
    };
    // Without a key, a repeat would be one more row.
    const rig = await rigWith(subscriptions, { replica: replica.url }, "CREATE TABLE log (n int)");
    for (let round = 0; round < 8; round++) {
      await rig.sql(`INSERT INTO log SELECT generate_series(${round * 4000 + 1}, ${(round + 1) * 4000})`);
      const agent = await rig.run();
      await new Promise((resolve) => setTimeout(resolve, 200 + 90 * round));
      await agent.stop("SIGKILL");
    }
    await rig.once();
    await rig.once();
    const sql = "SELECT count(*) AS n, count(DISTINCT n) AS m FROM log";
    expect(await replica.lines(sql)).toEqual(await linesOf(rig.database, sql));
  });
});

slowTest(
  "a JMS topic keeps what its selector takes while the agent is stopped, and a bad selector is a mistake",
  async () => {
    const place = { connection: "jms", topic: uniqueName("inbound") };
    const rig = await rigWith({ main: { from: { ...place, selector: "colour = 'red'" }, to: "out" } });
    await send(
      place,
      ["red", "blue", "red"].map((colour, index) => ({ body: `${index}`, properties: { colour, size: index } })),
    );
    await rig.once();
    await rig.once();
    expect(rig.messages()).toMatchObject([{ body: "0" }, { body: "2", properties: { size: "2" } }]);
    rig.configure({
      connections: BUSES,
      subscriptions: { main: { from: { ...place, selector: "colour = = 1" }, to: "out" } },
    });
    expect(await rig.repcast("run", "--once")).toMatchObject(failure(2, /Correct from.selector/));
  },
);

slowTest("Kafka's batches are read in every compression, and one that unfolds too far is set aside", async () => {
  const place = placeOn("kafka");
  const rig = await rigWith({ main: { from: place, to: "out" } });
  const codecs = ["gzip", "snappy", "lz4", "zstd"];
  const huge = {
    topic: place.topic,
    compression: kafkajs.CompressionTypes.GZIP,
    messages: [{ value: Buffer.alloc(101 * 2 ** 20) }],
  };
  const producer = new kafkajs.Kafka({ brokers: [new URL(BUSES.kafka).host], logLevel: 0 }).producer();
  await producer.connect();
  await producer.send(huge).finally(() => producer.disconnect());
  for (const codec of codecs) await send(place, [{ body: codec.repeat(30_000) }], "-X", `compression.codec=${codec}`);
  await rig.once();
  expect(rig.messages().map(({ body }) => body)).toEqual(codecs.map((codec) => codec.repeat(30_000)));
  expect((await rig.project.succeed("exceptions", "list")).stdout).toMatch(/offsets 0 to 0 .* within 100MB/);
});

slowTest("a topic that has lost unread messages is a gap until that is accepted", async () => {
  const place = placeOn("kafka");
  const rig = await rigWith({ main: { from: place, to: "out" } });
  await send(place, [{ body: "lost" }, { body: "kept" }]);
  const admin = new kafkajs.Kafka({ brokers: [new URL(BUSES.kafka).host], logLevel: 0 }).admin();
  await admin.fetchTopicOffsets(place.topic);
  await admin
    .deleteTopicRecords({ topic: place.topic, partitions: [{ partition: 0, offset: "1" }] })
    .finally(() => admin.disconnect());
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /no longer has offset 0 of partition 0/));
  await rig.project.succeed("accept-gap", `kafka?topic=${place.topic}`);
  await rig.once();
  expect(rig.messages()).toMatchObject([{ body: "kept" }]);
});
