import { expect, test } from "vitest";
import { createRig, eventually } from "../support/rig.js";

const TABLE = `CREATE TABLE t (id int PRIMARY KEY, n int, note text, bytes bytea);
  ALTER TABLE t ALTER note SET STORAGE EXTERNAL, ALTER bytes SET STORAGE EXTERNAL`;
const rows = (count: number) =>
  `INSERT INTO t SELECT id, 0, repeat(id || 'é', 3000), repeat('b', 9000)::bytea FROM generate_series(1, ${count}) id`;
const whole = (id: number) => ({ note: `${id}é`.repeat(3000), bytes: btoa("b".repeat(9000)) });

async function fetchingRig(count: number, settings = {}) {
  const rig = await createRig(`${TABLE}; ${rows(count)}`);
  const connections = { db: { url: rig.database.url, toast: "fetch" } };
  rig.configure({ connections, subscriptions: { main: rig.subscription(settings) } });
  await rig.once();
  return rig;
}

test("toast: fetch completes each update with its own row's values, in order", async () => {
  const rig = await fetchingRig(250);
  await rig.sql("UPDATE t SET n = 1; INSERT INTO t VALUES (0)");
  await rig.once();
  const changes = rig.changes();
  expect(changes.pop().op).toBe("insert");
  expect(changes).toHaveLength(250);
  for (const { key, new: row, unavailable } of changes)
    expect([row, unavailable]).toEqual([{ id: key.id, n: 1, ...whole(key.id) }, undefined]);
});

test("a row that moves into a where arrives whole", async () => {
  const rig = await fetchingRig(1, { where: "id > 10" });
  await rig.sql("UPDATE t SET id = 11");
  await rig.once();
  expect(rig.changes()).toMatchObject([{ op: "insert", new: { id: 11, ...whole(1) } }]);
});

test("with REPLICA IDENTITY FULL it arrives whole without any fetch", async () => {
  const rig = await createRig(`${TABLE}; ${rows(1)}; ALTER TABLE t REPLICA IDENTITY FULL`);
  rig.configure({ subscriptions: { main: rig.subscription({ where: "n = 1" }) } });
  await rig.once();
  await rig.sql("UPDATE t SET n = 1; DELETE FROM t");
  await rig.once();
  expect(rig.changes()).toMatchObject([{ op: "insert", new: whole(1) }, { op: "delete" }]);
});

test("a value whose row or column has gone meanwhile stays unavailable, and is never NULL", async () => {
  const rig = await fetchingRig(2);
  await rig.sql("UPDATE t SET n = 1");
  await rig.sql("DELETE FROM t WHERE id = 1; ALTER TABLE t DROP bytes");
  await rig.once();
  expect(rig.changes().map(({ unavailable }) => unavailable)).toEqual([["note", "bytes"], ["bytes"], undefined]);
});

test("a row whose key moves behind a snapshot brings its large values, even without the option", async () => {
  const rig = await createRig(`${TABLE}; ${rows(40)}`);
  const connections = { db: { url: rig.database.url, snapshots: { rowsPerSecond: 2 } } };
  rig.configure({ connections, subscriptions: { main: rig.subscription({ snapshot: true }) } });
  await rig.run();
  await eventually(() => expect(rig.ids()).toContain(1));
  await rig.sql("UPDATE t SET id = 0 WHERE id = 40");
  await eventually(() => expect(rig.changes().find(({ op }) => op === "update").new).toMatchObject(whole(40)));
});

test("a key that the table can no longer hold leaves its own row's values unavailable, and stalls nothing", async () => {
  const rig =
    await createRig(`CREATE TYPE label AS ENUM ('a', 'b'); CREATE TABLE t (id label PRIMARY KEY, n int, note text);
    ALTER TABLE t ALTER note SET STORAGE EXTERNAL; INSERT INTO t SELECT unnest('{a,b}'::label[]), 0, repeat('x', 9000)`);
  rig.configure({ connections: { db: { url: rig.database.url, toast: "fetch" } } });
  await rig.once();
  await rig.sql("UPDATE t SET n = 1");
  await rig.sql("ALTER TYPE label RENAME VALUE 'a' TO 'c'");
  await rig.once();
  expect(rig.changes().map(({ unavailable }) => unavailable)).toEqual([["note"], undefined]);
});
