import { afterAll, describe, expect, test } from "vitest";
import { startPostgres } from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { createRig } from "../support/rig.js";
import { serverForSuite } from "../support/suite-server.js";
import { LOG_CASES } from "./log-cases.js";
import { playCase, validatePlayed } from "./play-case.js";

describe.each([
  ...inFullRun({ server: "the usual PostgreSQL", version: undefined }, { server: "PostgreSQL 14", version: "14" }),
  { server: "PostgreSQL 18", version: "18" },
])("on $server", ({ version }) => {
  const server = version ? serverForSuite(() => startPostgres({ version })) : { url: process.env.POSTGRES_URL };

  afterAll(validatePlayed);

  test.each(LOG_CASES.map((one) => [one.name, one]))("%s", (_name, given) => playCase(server.url, given));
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
