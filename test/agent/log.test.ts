import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { type Server, startPostgres } from "../../tools/servers/index.js";
import { readResultset } from "../support/resultset.js";
import { createRig } from "../support/rig.js";
import { validateXml } from "../support/xsd.js";
import { LOG_CASES } from "./log-cases.js";

describe.each([
  { server: "the usual PostgreSQL", version: undefined },
  { server: "PostgreSQL 14", version: "14" },
  { server: "PostgreSQL 18", version: "18" },
])("on $server", ({ version }) => {
  let server: Server | undefined;
  beforeAll(async () => {
    if (version) server = await startPostgres({ version });
  });
  afterAll(() => server?.stop());

  test.each(LOG_CASES.map((one) => [one.name, one]))("%s", async (_name, given) => {
    const { setup, databaseOptions, tables, subscription, steps, table = "public.t", messages } = given;
    const rig = await createRig(setup, { serverUrl: server?.url, databaseOptions });
    const subscriptions = {
      main: rig.subscription({ ...subscription, format: "resultset" }, tables),
      other: rig.subscription({ ...subscription, format: "dbstream", to: "second" }, tables),
    };
    rig.configure({ connections: { second: "file:dbstream.jsonl" }, subscriptions });
    await rig.once();
    for (const step of steps) {
      if (step === "run") await rig.once();
      else await (typeof step === "string" ? rig.sql(step) : rig.sql(step[1], step[0]));
    }
    await rig.once();

    const sent = rig.messages();
    expect(sent.map(({ properties, body }) => ({ op: properties.op, ...readResultset(body) }))).toEqual(messages);
    expect(new Set(sent.map(({ id }) => id)).size).toBe(messages.length);
    for (const { properties } of sent) {
      expect(properties).toMatchObject({
        table,
        ODS: "db",
        ODB: rig.database.name,
        XID: expect.stringMatching(/^\d+$/),
      });
    }
    const bodies = (file?: string) => rig.messages(file).map(({ body }) => body);
    expect(await validateXml("resultset", bodies())).toEqual([]);
    expect(bodies("dbstream.jsonl")).toHaveLength(messages.length);
    expect(await validateXml("dbstream", bodies("dbstream.jsonl"))).toEqual([]);
  });
});

test("json gives each type its form, and the key its own columns", async () => {
  const rig =
    await createRig(`CREATE TABLE t (a int, b text, big bigint, f real, bytes bytea, j json, list timestamptz[],
    shapes box[], vector int2vector, PRIMARY KEY (a, b) INCLUDE (big)); ALTER TABLE t REPLICA IDENTITY FULL`);
  await rig.once();
  await rig.sql(`INSERT INTO t VALUES (1, 'x', 5, 'Infinity', '\\x00ff', '{"n": 1.10}', '{"2040-01-01 00:00+01", NULL}',
    '{(1,1),(0,0);(2,2),(1,1)}', '1 2')`);
  await rig.once();
  const [{ key, body }] = rig.messages();
  expect(key).toBe('{"a":1,"b":"x"}');
  expect(body).toContain('"j":{"n": 1.10}');
  expect(JSON.parse(body).new).toEqual({
    ...{ a: 1, b: "x", big: "5", f: "Infinity", bytes: "AP8=", j: { n: 1.1 } },
    ...{ list: ["2039-12-31T23:00:00Z", null], shapes: ["(1,1),(0,0)", "(2,2),(1,1)"], vector: "1 2" },
  });
});

test("a message carries the transaction's id, and a commit time that the database agrees with", async () => {
  const rig = await createRig();
  await rig.once();
  const [before] = await rig.sql(
    "INSERT INTO t VALUES (1) RETURNING xmin::text AS xid, clock_timestamp()::text AS time",
  );
  await rig.once();
  const [{ xid, commitTime }] = rig.changes();
  expect(xid).toBe(before.xid);
  expect(await rig.sql(`SELECT '${commitTime}' BETWEEN '${before.time}' AND now() AS ok`)).toEqual([{ ok: true }]);
});
