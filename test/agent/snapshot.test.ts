import { describe, expect, test } from "vitest";
import { CHURNED_TABLE, fill } from "../../tools/ordeal/churn.js";
import { snapshotUnderFire } from "../../tools/ordeal/snapshot.js";
import { IS_FULL_RUN } from "../support/matrix.js";
import { createRig, eventually, KEYED_TABLE, UNLIKE_SOURCES, upTo } from "../support/rig.js";

const quoted = (values: unknown[]) => values.map((value) => `'${value}'`);
const TEXTS = quoted(["", " ", "a", "B", "b2", "é", "Ö", "z", "it''s", "%", "山", "🙂", "10", "9"]);
const BYTES = ["", "00", "0000", "27", "5c", "7f", "80", "c328", "ff", "ff00"];
const UUIDS = quoted(
  [
    "ffffffff-0000-1000-8000-0",
    "00000000-ffff-1000-8000-0",
    "00000000-0000-4fff-8000-f",
    "7fffffff-0000-1000-bfff-1",
  ].map((start) => start.padEnd(36, "0")),
);
const PAIRS = upTo(3).flatMap((number) => TEXTS.slice(2, 7).map((text) => `${number}, ${text}`));
const LARGE = ["-9223372036854775808", "-1", "9007199254740992", "9007199254740993", "9007199254740994"];

/** Each table's columns, and its rows' values. */
const COMMON_KEYS = {
  composite: ["a int, b varchar(9), PRIMARY KEY (a, b)", PAIRS],
  reversed: ["a int, b varchar(9), PRIMARY KEY (b, a)", PAIRS],
  large: ["a bigint PRIMARY KEY", LARGE],
  exact: ["a decimal(30, 20) PRIMARY KEY", upTo(5).map((last) => `1.0000000000000000000${last}`)],
  inexact: ["a float4 PRIMARY KEY", ["0.1", "0.2", "0.3", "0.7", "1e30"]],
  keyless: ["a int, b varchar(9)", ["1, 'x'", "1, 'x'", "NULL, NULL", "2, 'y'", "1, 'x'"]],
  nothing: ["a int PRIMARY KEY", []],
};
const POSTGRES_KEYS = {
  words: ["a text PRIMARY KEY", TEXTS],
  bytes: ["a bytea PRIMARY KEY", BYTES.map((hex) => `'\\x${hex}'`)],
  uuids: ["a uuid PRIMARY KEY", UUIDS],
  times: [
    "a timestamptz PRIMARY KEY",
    quoted(["-infinity", "0044-03-15 BC", "2031-02-03 04:05:06.000001", "infinity"]),
  ],
  padded: ["a char(3), b bit(3), PRIMARY KEY (a, b)", ["'aa', '001'", "'aa', '010'", "'aa', '011'", "'ab', '000'"]],
  moods: ["a feeling PRIMARY KEY", quoted(["z", "a", "m", "b"])],
  lists: ["a int[] PRIMARY KEY", quoted(["{}", "{1}", "{1,NULL}", "{1,2}", "{2}"])],
};
const MYSQL_KEYS = {
  words: ["a varchar(9) PRIMARY KEY", TEXTS.slice(1)],
  latin: ["a varchar(9) CHARACTER SET latin1 PRIMARY KEY", TEXTS.slice(1, 10)],
  bytes: ["a varbinary(9) PRIMARY KEY", BYTES.map((hex) => `x'${hex}'`)],
  uuids: ["a binary(16) PRIMARY KEY", UUIDS.map((text) => `x${text.replaceAll("-", "")}`)],
  times: ["a timestamp(6) PRIMARY KEY", quoted(upTo(5).map((last) => `2031-02-03 04:05:06.00000${last}`))],
  labels: ["a enum('z', 'a', 'm', '1', 'b') PRIMARY KEY", quoted(["z", "a", "m", "1", "b"])],
  bits: ["a bit(9) PRIMARY KEY", ["0", "1", "255", "256", "511"]],
  falling: ["a int, b varchar(9), PRIMARY KEY (a DESC, b)", PAIRS],
  prefixed: ["a text, PRIMARY KEY (a(2))", quoted(["aaa", "abz", "aca", "b", "ba"])],
  lengthy: [
    "a text COLLATE utf8mb4_unicode_ci, PRIMARY KEY (a(700))",
    [9, 3, 7, 1, 8, 2, 5].map((last) => `concat(repeat('p', 690), ${last})`),
  ],
};
const OWN_KEYS = {
  PostgreSQL: POSTGRES_KEYS,
  MySQL: MYSQL_KEYS,
  MariaDB: { ...MYSQL_KEYS, native: ["a uuid PRIMARY KEY", UUIDS] },
};

describe.each(UNLIKE_SOURCES)("on %s, a snapshot", (name, serverUrl) => {
  const rowsOf = (ids: number[]) => `INSERT INTO t VALUES ${ids.map((id) => `(${id}, 'n${id}')`)}`;

  test.runIf(IS_FULL_RUN || name === "PostgreSQL")(
    "resumes after each kill, and folds to a table that is being written to",
    async () => {
      const { database, project } = await createRig(CHURNED_TABLE, { serverUrl });
      await fill(database, 20_000);
      const verdict = await snapshotUnderFire(database, project, { rows: 20_000, chunkRows: 500, kills: 3 });
      expect(verdict.differences).toEqual([]);
      expect(verdict.killedAt).toHaveLength(3);
      expect(Object.keys(verdict.counts).sort()).toEqual(["delete", "insert", "snapshot", "update"]);
      // A kill may repeat the two chunks that are queued, and never the table.
      expect(verdict.counts.snapshot).toBeLessThanOrEqual(verdict.rowsRead + 3 * 2 * 500);
      expect(verdict.rowsRead).toBeLessThan(20_000 + verdict.counts.insert + verdict.counts.update);
    },
  );

  test("gives each row once, with the log's values, whatever its key", async () => {
    const tables: [string, [string, string[]]][] = Object.entries({ ...COMMON_KEYS, ...OWN_KEYS[name] });
    const setup = tables.map(([table, [columns]]) => `CREATE TABLE ${table} (${columns})`).join(";");
    const types = "CREATE TYPE mood AS ENUM ('z', 'a', 'm', 'b'); CREATE DOMAIN feeling AS mood;";
    const rig = await createRig(name === "PostgreSQL" ? types + setup : setup, { serverUrl });
    const connections = { db: { url: rig.database.url, snapshots: { chunkRows: 2 } } };
    rig.configure({ connections, subscriptions: { main: rig.subscription({ operations: ["insert"] }, ["*"]) } });
    await rig.once();
    for (const [table, [, rows]] of tables)
      if (rows.length > 0) await rig.sql(`INSERT INTO ${table} VALUES (${rows.join("), (")})`);
    await rig.project.succeed("snapshot", "main");
    await rig.once();
    const rowsSent = (op: string) =>
      rig
        .changes()
        .flatMap((change) => (change.op === op ? JSON.stringify([change.table, change.key, change.new]) : []));
    expect(rowsSent("insert")).toHaveLength(tables.flatMap(([, [, rows]]) => rows).length);
    expect(rowsSent("snapshot").sort()).toEqual(rowsSent("insert").sort());
    expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(rig.messages().length);
  });

  test("keeps to its subscription's rules, is sent once, and reaches no other subscription", async () => {
    const rig = await createRig(`${KEYED_TABLE}; ${rowsOf(upTo(4))}`, { serverUrl });
    const main = rig.subscription({ snapshot: true, where: "id > 2", columns: { mask: ["note"] } });
    const other = rig.subscription({ to: "side", start: "earliest" });
    rig.configure({ connections: { side: "file:side.jsonl" }, subscriptions: { main, other } });
    await rig.once();
    await rig.sql(rowsOf([5]));
    await rig.once();
    expect(rig.events()).toEqual(["snapshot 3", "snapshot 4", "insert 5"]);
    expect(rig.messages()[0].body).not.toContain("n3");
    expect(rig.events("side.jsonl")).toEqual(["insert 5"]);
    expect(await rig.tail("main")).toMatchObject(rig.messages().map(({ id, body }) => ({ id, body })));
    expect(await rig.tail("other")).toHaveLength(1);
    expect((await rig.status()).subscriptions).toMatchObject([
      { backlog: 0, snapshot: { state: "done", rows: 4 } },
      { backlog: 0, delivered: 1, snapshot: null },
    ]);
  });

  test("holds no lock or transaction between chunks, lets changes pass, and follows DDL", async () => {
    const rig = await createRig(`${KEYED_TABLE}; ${rowsOf(upTo(60))}`, { serverUrl });
    const connections = { db: { url: rig.database.url, snapshots: { chunkRows: 5, rowsPerSecond: 20 } } };
    rig.configure({ connections, subscriptions: { main: rig.subscription({ snapshot: true }) } });
    await rig.run();
    await eventually(() => expect(rig.ids()).toContain(5));
    // With a lock held throughout, this would return only after the last row.
    await rig.sql("ALTER TABLE t DROP note, ADD extra int DEFAULT 7");
    await rig.sql("INSERT INTO t VALUES (99, 8)");
    await eventually(async () => expect((await rig.subscriptionStatus()).snapshot.state).toBe("done"));
    const rows = rig.changes().map((change) => change.new);
    expect([rows[0], rows.at(-1)]).toEqual([
      { id: 1, note: "n1" },
      { id: 60, extra: 7 },
    ]);
    expect(rig.ids().sort((a, b) => a - b)).toEqual([...upTo(60), 99]);
  });
});

test("a keyless PostgreSQL table is read by its pages, in every partition", async () => {
  const rig = await createRig(`CREATE TABLE t (n int) PARTITION BY HASH (n);
    CREATE TABLE a PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 0);
    CREATE TABLE b PARTITION OF t FOR VALUES WITH (MODULUS 2, REMAINDER 1);
    INSERT INTO t SELECT generate_series(1, 5000); DELETE FROM t WHERE n BETWEEN 1001 AND 4000`);
  const connections = { db: { url: rig.database.url, snapshots: { chunkRows: 77 } } };
  rig.configure({ connections, subscriptions: { main: rig.subscription({ snapshot: true, operations: ["insert"] }) } });
  await rig.once();
  const sent = rig.changes().map((change) => change.new.n);
  expect(sent.sort((a, b) => a - b)).toEqual(upTo(5000).filter((n) => n <= 1000 || n > 4000));
});

test("a keyless MySQL table that is too large for one read fails alone, and is sent once it has a key", async () => {
  const setup = `CREATE TABLE big (note longtext); INSERT INTO big VALUES ${upTo(3).map(() => "(repeat('x', 9000000))")};
    ${KEYED_TABLE}; INSERT INTO t VALUES (1, '')`;
  const rig = await createRig(setup, { serverUrl: process.env.MYSQL_URL });
  rig.configure({ subscriptions: { main: rig.subscription({ snapshot: true }, ["*"]) } });
  const { code, stderr } = await rig.repcast("run", "--once");
  expect([code, stderr]).toEqual([1, expect.stringMatching(/big has no key.*Give it a primary key/)]);
  expect(rig.ids()).toEqual([1]);
  expect((await rig.subscriptionStatus()).snapshot).toMatchObject({ state: "failed", tables: 2, tablesRead: 1 });
  await rig.sql("ALTER TABLE big ADD id int AUTO_INCREMENT PRIMARY KEY INVISIBLE");
  await rig.once();
  expect(rig.ids()).toEqual([1, 1, 2, 3]);
});
