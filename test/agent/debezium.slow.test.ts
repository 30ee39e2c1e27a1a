import { expect, onTestFinished, test } from "vitest";
import { startDebeziumJvm } from "../../bench/contenders/debezium/jvm.js";
import { connectorProperties } from "../../bench/contenders/debezium/settings.js";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES } from "../support/buses.js";
import { createReplica } from "../support/replicas.js";
import { createRig, eventually } from "../support/rig.js";

const TABLE = `CREATE TABLE t (id int PRIMARY KEY, big bigint, price numeric(10, 2), free numeric, ratio float8, small float4,
  ok boolean, note text, large text, raw bytea, day date, clock time, at timestamp, rough timestamp(3), zoned timestamptz,
  doc jsonb, token uuid, list int[], words text[], bits bit(10))`;
const VALUES = `-9007199254740993, -12.30, 1234567890123456789.000000001, 0.1, 0.1, true, 'it''s é', '\\x00ff', '1931-02-03',
  '04:05:06.7', '1931-02-03 04:05:06.000007', '2031-02-03 04:05:06.5', '2031-02-03 04:05:06.7+01', '{"a": [1, 2.50]}',
  'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11', '{1,NULL}', '{"a,b","c\\"d"}', '0100000011'`;
const COLUMNS =
  "big, price, free, ratio, small, ok, note, raw, day, clock, at, rough, zoned, doc, token, list, words, bits";
const JSON_CONVERTER = "org.apache.kafka.connect.json.JsonConverter";
const wrapped = (part: string) => ({
  [`${part}.converter`]: JSON_CONVERTER,
  [`${part}.converter.schemas.enable`]: "true",
});

const MODES = {
  wrapped: { ...wrapped("key"), ...wrapped("value"), "producer.override.compression.type": "snappy" },
  strings: {
    "decimal.handling.mode": "string",
    "time.precision.mode": "isostring",
    "column.exclude.list": "public.t.bits",
    "producer.override.compression.type": "lz4",
  },
  bare: {},
};

test("real Debezium's changes apply with its schema wrapper or its string modes, and its bare decimals are refused", async () => {
  const rig = await createRig(
    `${TABLE}; CREATE PUBLICATION everything FOR TABLE t; INSERT INTO t (id, ${COLUMNS}) VALUES (1, ${VALUES})`,
  );
  const jvm = await startDebeziumJvm(
    { runtime: "connect", batchSize: 100, heapMegabytes: 512 },
    new URL(BUSES.kafka).host,
  );
  onTestFinished(() => jvm.stop());
  const routes = {};
  for (const mode of Object.keys(MODES))
    routes[mode] = { name: uniqueName(mode), replica: await createReplica("PostgreSQL") };
  for (const mode of ["strings", "bare"]) await routes[mode].replica.query(TABLE);
  const each = (entryFor) =>
    Object.fromEntries(Object.entries(routes).map(([mode, route]) => [mode, entryFor(route, mode)]));
  rig.configure({
    connections: { kafka: BUSES.kafka, ...each(({ replica }) => replica.url) },
    subscriptions: each(({ name }, to) => ({
      from: { connection: "kafka", topic: `${name}.public.t`, format: "debezium", tables: ["t"] },
      to,
    })),
  });
  const agent = await rig.run();
  for (const [mode, { name }] of Object.entries(routes)) {
    const feed = {
      kind: "postgres",
      url: rig.database.url,
      schema: "public",
      tables: ["t"],
      isSnapshot: true,
      place: { slot: name, publication: "everything" },
    };
    const body = JSON.stringify({
      ...connectorProperties(feed, { name, url: BUSES.kafka }, 100, "latency"),
      "skipped.operations": "none",
      ...MODES[mode],
    });
    const answer = await fetch(`${jvm.url}/connectors/${name}/config`, {
      method: "PUT",
      headers: { "content-type": "application/json" },
      body,
    });
    expect(answer.ok, await answer.text()).toBe(true);
  }
  async function expectEqual() {
    for (const mode of ["wrapped", "strings"]) {
      const columns = `id, large, ${COLUMNS}`.split(", ").filter((column) => mode === "wrapped" || column !== "bits");
      const sql = `SELECT ${columns.map((column) => `${column}::text`)} FROM t ORDER BY 1`;
      const rows = await rig.sql(sql);
      await eventually(
        async () => expect(await routes[mode].replica.query(sql), agent.output.stderr).toEqual(rows),
        90_000,
      );
    }
  }
  await expectEqual();
  await rig.sql(`INSERT INTO t (id) VALUES (2), (3); UPDATE t SET (${COLUMNS}) = (${VALUES}) WHERE id = 2;
    UPDATE t SET large = (SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n) WHERE id = 1;
    UPDATE t SET price = 0.05 WHERE id = 1; UPDATE t SET id = 4 WHERE id = 2; DELETE FROM t WHERE id = 3`);
  await expectEqual();
  await rig.sql("TRUNCATE t; INSERT INTO t (id) VALUES (5)");
  await expectEqual();
  await eventually(async () =>
    expect(await rig.subscriptionStatus("bare")).toMatchObject({
      state: "suspended",
      lastError: { message: expect.stringMatching(/decimal.handling.mode=string/) },
    }),
  );
}, 600_000);
