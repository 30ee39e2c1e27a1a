import { describe, expect, test } from "vitest";
import { inFullRun } from "../support/matrix.js";
import { linesOf, loadingRig, REPLICAS } from "../support/replicas.js";
import { createRig, eventually, failure, KEYED_TABLE } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const jsonLines = ({ stdout }) => stdout.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
const LARGE = "(SELECT string_agg(md5(n::text), '') FROM generate_series(1, 500) n)";

describe.each(REPLICAS)("a replica in %s", (kind) => {
  test("gets its tables, rows and new columns, and verify finds and repairs three planted differences", async () => {
    const { rig, replica, both } = await loadingRig(kind, {
      setup: `CREATE TABLE t (id int PRIMARY KEY, note text, large text, price numeric(8, 2), at timestamptz, doc jsonb, raw bytea, ok bool);
        INSERT INTO t SELECT n, 'it''s \\ ' || n, NULL, n / 4.0, now(), '{"b": [1.5], "a": null}', '\\x00ff', n % 2 = 0 FROM generate_series(1, 300) n;
        CREATE TABLE log (note text, amount real); ALTER TABLE log REPLICA IDENTITY FULL`,
      settings: { snapshot: true },
    });
    await rig.sql(
      `UPDATE t SET large = ${LARGE} WHERE id < 3; INSERT INTO log VALUES ('a', 0.1), ('A', 0.1), ('A', 0.1), (NULL, NULL)`,
    );
    await rig.sql(
      "UPDATE t SET note = 'kept' WHERE id = 1; UPDATE t SET id = 1000 WHERE id = 2; DELETE FROM t WHERE id = 3",
    );
    await rig.sql("DELETE FROM log WHERE ctid = '(0,2)'; UPDATE log SET note = 'b' WHERE note IS NULL");
    await rig.once();
    await rig.sql("UPDATE t SET price = price + 1; ALTER TABLE t ADD extra int; UPDATE t SET extra = 7 WHERE id = 4");
    await rig.once();
    const [copied, original] = await both("SELECT id, note, large, price, extra FROM t");
    expect(copied).toEqual(original);
    expect(await replica.lines("SELECT note FROM log")).toEqual(["A", "a", "b"]);

    await replica.query(
      "DELETE FROM t WHERE id = 10; UPDATE t SET price = 0 WHERE id = 11; INSERT INTO t (id) VALUES (12345)",
    );
    const repaired = await rig.project.succeed("verify", "main", "--repair", "--json");
    expect(jsonLines(repaired)).toMatchObject([
      { table: "public.log", rows: 3, missing: 0, orphaned: 0 },
      { difference: "orphaned", key: { id: "12345" }, repaired: true },
      { difference: "missing", key: { id: "10" }, repaired: true },
      { difference: "different", key: { id: "11" }, columns: ["price"], repaired: true },
      { table: "public.t", rows: 299, repaired: 3 },
    ]);
    expect(await replica.lines("SELECT id, note, large, price, extra FROM t")).toEqual(original);
  });

  (kind === "PostgreSQL" ? test : slowTest)(
    "splits a failing backlog down to the guilty transaction, which is set aside whole",
    async () => {
      const { rig, replica } = await loadingRig(kind, {
        prepared: "CREATE TABLE t (id int PRIMARY KEY, note text, CHECK (note <> 'bad'))",
        settings: { onError: "skip" },
      });
      await rig.sql(`DO $$ BEGIN FOR low IN 0..599 LOOP
      INSERT INTO t SELECT n, CASE n WHEN 3456 THEN 'bad' END FROM generate_series(low * 10, low * 10 + 9) n; COMMIT; END LOOP; END $$`);
      await rig.once();
      expect(
        await replica.lines("SELECT count(*) AS n, count(CASE WHEN id BETWEEN 3450 AND 3459 THEN 1 END) AS m FROM t"),
      ).toEqual(["5990 0"]);
      expect(jsonLines(await rig.project.succeed("exceptions", "list", "--json"))).toMatchObject([
        { reason: expect.stringMatching(/insert of .*t \(id = 3456\) fails: .*constraint/i) },
      ]);
    },
  );
});

test("a rejected transaction suspends after those before it, and --skip and retry take all its parts", async () => {
  const { rig, replica } = await loadingRig("PostgreSQL", {
    prepared: `${KEYED_TABLE}; INSERT INTO t VALUES (11000, 'there')`,
  });
  for (const rows of ["1, 1", "2, 12000", "20000, 20000"])
    await rig.sql(`INSERT INTO t SELECT generate_series(${rows})`);
  expect(await rig.repcast("run", "--once")).toMatchObject(
    failure(1, /id = 11000\) fails: duplicate key.*repcast resume main/),
  );
  expect(await replica.lines("SELECT id FROM t")).toEqual(["1", "11000"]);
  await rig.project.succeed("resume", "main", "--skip");
  await rig.once();
  expect(await replica.lines("SELECT id FROM t")).toEqual(["1", "11000", "20000"]);
  await replica.query("DELETE FROM t WHERE id = 11000");
  await rig.project.succeed("exceptions", "retry", "--all");
  await rig.once();
  expect(await replica.lines("SELECT count(*) FROM t")).toEqual(["12001"]);
  expect(await rig.subscriptionStatus()).toMatchObject({ exceptions: 0 });
});

const FAMILY = `CREATE TABLE parent (id int PRIMARY KEY, code int UNIQUE);
  CREATE TABLE child (id int PRIMARY KEY, parent int, FOREIGN KEY (parent) REFERENCES parent (id));
  CREATE TABLE owner (id int PRIMARY KEY);
  CREATE TABLE pet (id int PRIMARY KEY, owner int, FOREIGN KEY (owner) REFERENCES owner (id) ON DELETE CASCADE ON UPDATE CASCADE)`;

test.each([
  ["MySQL", process.env.MYSQL_URL],
  ...inFullRun(["PostgreSQL", process.env.POSTGRES_URL], ["MariaDB", process.env.MARIADB_URL]),
])("foreign keys, cascades and unique indexes hold through a compiled backlog in %s", async (kind, serverUrl) => {
  const { rig, both } = await loadingRig(kind, { setup: FAMILY, prepared: FAMILY, serverUrl, to: { compileAbove: 0 } });
  const pairs = (from: number) => Array.from({ length: 30 }, (_, index) => `(${from + index}, ${from + index})`);
  await rig.sql(
    `INSERT INTO child VALUES (0, NULL); INSERT INTO parent VALUES ${pairs(1)}; INSERT INTO child VALUES ${pairs(1)}`,
  );
  await rig.sql(
    "INSERT INTO owner VALUES (1), (2); INSERT INTO pet VALUES (1, 1), (2, 2); DELETE FROM owner WHERE id = 1",
  );
  await rig.sql("INSERT INTO owner VALUES (1); UPDATE owner SET id = 3 WHERE id = 2");
  await rig.once();
  await rig.sql(
    "UPDATE parent SET code = -1 WHERE id = 1; UPDATE parent SET code = 1 WHERE id = 2; UPDATE parent SET code = 2 WHERE id = 1",
  );
  await rig.sql("UPDATE child SET parent = 1 WHERE id > 5; DELETE FROM parent WHERE id > 5");
  await rig.once();
  for (const table of ["parent", "child", "owner", "pet"]) {
    const [copied, original] = await both(`SELECT * FROM ${table}`);
    expect(copied).toEqual(original);
  }
});

test("a renamed or retyped column suspends whatever onError says, and nothing is lost", async () => {
  const { rig, replica } = await loadingRig("PostgreSQL", { settings: { onError: "skip" } });
  await rig.sql("INSERT INTO t VALUES (1, 'a')");
  await rig.sql("ALTER TABLE t RENAME note TO remark; INSERT INTO t VALUES (2, 'b')");
  await rig.sql("ALTER TABLE t ALTER id TYPE text; INSERT INTO t VALUES ('007', 'c')");
  expect(await rig.repcast("run", "--once")).toMatchObject(
    failure(1, /new column remark and no note, which may be a rename/),
  );
  await replica.query("ALTER TABLE t RENAME note TO remark");
  expect(await rig.repcast("run", "--once")).toMatchObject(
    failure(1, /id of public.t is text, .* cannot keep as integer/),
  );
  await replica.query("ALTER TABLE t ALTER id TYPE text");
  await rig.once();
  expect(await replica.lines("SELECT * FROM t")).toEqual(["007 c", "1 a", "2 b"]);
});

slowTest("an update of a missing row suspends until a snapshot or autocorrection, and d2none keeps rows", async () => {
  const { rig, replica, configure } = await loadingRig("PostgreSQL", {
    setup: `${KEYED_TABLE}; INSERT INTO t VALUES (1, 'a'), (2, 'b')`,
    to: { table: "archive.old_{{table}}", convert: "d2none" },
  });
  await rig.sql("UPDATE t SET note = 'c' WHERE id = 1");
  expect(await rig.repcast("run", "--once")).toMatchObject(
    failure(1, /no such row. Send the table with repcast snapshot/),
  );
  await rig.project.succeed("snapshot", "main");
  await rig.once();
  expect(await replica.lines("SELECT * FROM archive.old_t")).toEqual(["1 c", "2 b"]);
  configure({}, { autocorrection: true });
  await rig.sql("DELETE FROM t; INSERT INTO t VALUES (2, 'again')");
  await rig.once();
  expect(await replica.lines("SELECT * FROM archive.old_t")).toEqual(["1 c", "2 again"]);
  expect((await rig.project.succeed("verify", "main")).stdout).toMatch(/1 row, equal; .* orphans are not looked for/);
});

test.each(["PostgreSQL", ...inFullRun("MySQL", "MariaDB", "DuckDB")])(
  "a function string replaces a statement in %s, and its values are bound",
  async (kind) => {
    const { rig, replica, configure } = await loadingRig(kind, {
      setup: `${KEYED_TABLE}; ALTER TABLE t REPLICA IDENTITY FULL`,
      prepared:
        "CREATE TABLE t (id int PRIMARY KEY, note text, gone int DEFAULT 0); CREATE TABLE audit (name text, note text)",
    });
    rig.project.write(
      "classes/soft/public.t/delete.hbs",
      "UPDATE t SET gone = 1 WHERE id = ?id!old?; -- it's kept; really\r\nINSERT INTO audit VALUES ({{table}}, {{old.note}});\r\n",
    );
    configure({ format: "soft" }, {}, { functionStrings: "classes" });
    await rig.sql("INSERT INTO t VALUES (1, '''); DROP TABLE t; -- \\ ? $1'), (2, NULL); DELETE FROM t WHERE id = 1");
    await rig.once();
    expect(await replica.lines("SELECT id, gone FROM t")).toEqual(["1 1", "2 0"]);
    expect(await replica.lines("SELECT * FROM audit")).toEqual(["t '); DROP TABLE t; -- \\ ? $1"]);
    expect((await rig.tail())[0].body).toMatch(
      /^BEGIN;\nINSERT INTO .t. .*\nUPDATE t SET gone = 1 WHERE id = 1;\n.*COMMIT;$/s,
    );
  },
);

test("two databases feed each other without a loop, and a forged marker hides nothing", async () => {
  const table = "CREATE TABLE t (id int PRIMARY KEY, note varchar(20))";
  const [rig, other] = [await createRig(table), await createRig(table, { serverUrl: process.env.MYSQL_URL })];
  const from = (connection: string) => ({ connection, tables: ["*"] });
  rig.configure({
    connections: { other: other.database.url },
    subscriptions: {
      there: { from: from("db"), to: "other" },
      back: { from: from("other"), to: "db" },
      seen: { from: from("db"), to: "out", format: "json" },
    },
  });
  await rig.once();
  await other.sql("INSERT INTO t VALUES (2, 'mysql')");
  await rig.sql(
    "SELECT pg_logical_emit_message(true, 'repcast.applied', 'guess'); INSERT INTO t VALUES (1, 'postgres')",
  );
  await rig.once();
  await rig.once();
  for (const { database } of [rig, other])
    expect(await linesOf(database, "SELECT * FROM t")).toEqual(["1 postgres", "2 mysql"]);
  expect(rig.ids()).toEqual([1]);
  expect(await rig.repcast("verify", "there", "--repair")).toMatchObject(failure(2, /back loads the other way/));
});

slowTest("captureApplied passes a replica's changes on", async () => {
  const { rig, replica } = await loadingRig("PostgreSQL", { prepared: KEYED_TABLE });
  rig.configure({
    connections: { replica: { url: replica.url, captureApplied: true } },
    subscriptions: {
      main: { from: { connection: "db", tables: ["t"] }, to: "replica" },
      onward: { from: { connection: "replica", tables: ["*.*"] }, to: "out", format: "json" },
    },
  });
  await rig.once();
  await rig.sql("INSERT INTO t VALUES (1)");
  await rig.once();
  await rig.once();
  expect(rig.events()).toEqual(["insert 1"]);
});

slowTest("every holds changes back until its time, and run --once does not wait for it", async () => {
  const { rig, replica, configure } = await loadingRig("PostgreSQL", { prepared: KEYED_TABLE, to: { every: "7d" } });
  let agent = await rig.run();
  await eventually(async () => expect((await rig.subscriptionStatus()).reason).toMatch(/the next load is at/));
  await rig.sql("INSERT INTO t VALUES (1)");
  expect(await rig.repcast("ticket", "--timeout", "2s")).toMatchObject({
    code: 1,
    stdout: expect.stringMatching(/still behind/),
  });
  await agent.stop();
  expect(await replica.lines("SELECT id FROM t")).toEqual([]);
  await rig.once();
  configure({}, { every: "2s" });
  agent = await rig.run();
  await rig.sql("INSERT INTO t VALUES (2)");
  await eventually(async () => expect(await replica.lines("SELECT id FROM t")).toEqual(["1", "2"]));
});

slowTest("a replica that was put back suspends, and a replay mends it", async () => {
  const { rig, replica } = await loadingRig("PostgreSQL");
  await rig.sql("INSERT INTO t VALUES (1)");
  await rig.once();
  await replica.query("CREATE TABLE saved AS TABLE repcast.lastcommit");
  await rig.sql("INSERT INTO t VALUES (2)");
  await rig.once();
  await replica.query(
    "DELETE FROM t WHERE id = 2; TRUNCATE repcast.lastcommit; INSERT INTO repcast.lastcommit TABLE saved",
  );
  await rig.sql("INSERT INTO t VALUES (3)");
  const { stderr } = await rig.repcast("run", "--once");
  const [, since] = /has lost transactions.*repcast replay main --since ([\w/]+)/.exec(stderr);
  await rig.project.succeed("replay", "main", "--since", since);
  await rig.once();
  expect(await replica.lines("SELECT id FROM t")).toEqual(["1", "2", "3"]);
});

slowTest("a repair ahead of the log does not make the changes that are still to come fail", async () => {
  const { rig, both } = await loadingRig("MySQL");
  await rig.sql("INSERT INTO t VALUES (1, 'a'), (2, 'b'); UPDATE t SET id = 3 WHERE id = 2");
  expect(await rig.repcast("verify", "main")).toMatchObject(failure(1, /yet to be applied: no agent is running/));
  await rig.project.succeed("verify", "main", "--repair");
  await rig.once();
  expect(await both("SELECT * FROM t")).toEqual([
    ["1 a", "3 b"],
    ["1 a", "3 b"],
  ]);
});

slowTest.each(REPLICAS)("%s is not left to round a value", async (kind) => {
  const { rig } = await loadingRig(kind, {
    setup: "CREATE TABLE t (id int PRIMARY KEY, price numeric)",
    prepared: "CREATE TABLE t (id int PRIMARY KEY, price decimal(8, 2))",
  });
  await rig.sql("INSERT INTO t VALUES (1, 1.2500), (2, 1.255)");
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /id = 2.*would round 1.255/));
});

slowTest("a table is not loaded into itself", async () => {
  const rig = await createRig();
  rig.configure({ subscriptions: { main: { from: { connection: "db", tables: ["t"] }, to: "db" } } });
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(2, /public.t would be loaded into itself/));
});

slowTest.each([
  ["PostgreSQL", process.env.POSTGRES_URL],
  ["MySQL", process.env.MYSQL_URL],
])("the class sql gives statements that %s runs to the same effect", async (_, serverUrl) => {
  const setup = `${KEYED_TABLE}; CREATE TABLE log (note text, amount int)`;
  const full = serverUrl.startsWith("postgres") ? "; ALTER TABLE log REPLICA IDENTITY FULL" : "";
  const [rig, copy] = [await createRig(setup + full, { serverUrl }), await createRig(setup, { serverUrl })];
  rig.configure({ subscriptions: { main: rig.subscription({ format: "sql" }, ["*"]) } });
  await rig.once();
  await rig.sql(`INSERT INTO t VALUES (9, NULL); TRUNCATE t; INSERT INTO t VALUES (1, '\\\\''; -- é\n'), (-2, NULL), (3, '');
    UPDATE t SET id = 4 WHERE id = 1; DELETE FROM t WHERE id = 3;
    INSERT INTO log VALUES ('a', NULL), ('a', NULL), ('b', 1); UPDATE log SET amount = 2 WHERE note = 'a'; DELETE FROM log WHERE note = 'b'`);
  await rig.once();
  for (const { body } of rig.messages()) await copy.sql(body);
  for (const sql of ["SELECT * FROM t", "SELECT * FROM log"])
    expect(await linesOf(copy.database, sql)).toEqual(await linesOf(rig.database, sql));
});

slowTest(
  "a type that is widened, or a cascade that is added, in the copy of a running agent counts at once",
  async () => {
    const { rig, replica, both } = await loadingRig("PostgreSQL", {
      setup: "CREATE TABLE t (id int PRIMARY KEY, at date, size int); CREATE TABLE child (id int PRIMARY KEY, t int)",
      to: { compileAbove: 5 },
    });
    const applied = async (sql: string) => {
      await rig.sql(sql);
      await rig.project.succeed("ticket");
    };
    await rig.run();
    await applied("INSERT INTO t VALUES (1, '2031-02-03', 1); INSERT INTO child VALUES (1, 1)");
    const widening = "ALTER TABLE t ALTER at TYPE timestamp, ALTER size TYPE bigint";
    await replica.query(widening);
    await applied(`${widening}; INSERT INTO t VALUES (2, '2031-02-03 04:05:06', 5000000000)`);
    await replica.query("ALTER TABLE child ADD FOREIGN KEY (t) REFERENCES t ON UPDATE CASCADE ON DELETE CASCADE");
    await applied("UPDATE t SET id = 3 WHERE id = 1; INSERT INTO t SELECT generate_series(10, 20)");
    const [copied, original] = await both("SELECT id, at::text, size FROM t");
    expect([copied, await replica.lines("TABLE child")]).toEqual([original, ["1 3"]]);
    await rig.sql(
      "ALTER TABLE t ADD ratio real; UPDATE t SET ratio = 1; ALTER TABLE t ALTER ratio TYPE float8; UPDATE t SET ratio = 0.1",
    );
    await eventually(async () =>
      expect((await rig.subscriptionStatus()).lastError?.message).toMatch(/float8, .* cannot keep as real/),
    );
  },
);

slowTest("a key that PostgreSQL's cascade has changed on both sides is followed", async () => {
  const setup = `${KEYED_TABLE}; CREATE TABLE line (t int REFERENCES t ON UPDATE CASCADE, n int, PRIMARY KEY (t, n))`;
  const { rig, replica } = await loadingRig("PostgreSQL", { setup, prepared: setup });
  await rig.sql("INSERT INTO t VALUES (1); INSERT INTO line VALUES (1, 1); UPDATE t SET id = 2");
  await rig.once();
  expect(await replica.lines("TABLE line")).toEqual(["2 1"]);
});

slowTest.each(REPLICAS)(
  "in %s, a repair that fails keeps nothing, and a snapshot does not double rows without a key",
  async (kind) => {
    const { rig, replica } = await loadingRig(kind, {
      setup: `CREATE TABLE a (id int PRIMARY KEY); ${KEYED_TABLE}; INSERT INTO a VALUES (1), (2); INSERT INTO t VALUES (1);
      CREATE TABLE log (n int); ALTER TABLE log REPLICA IDENTITY FULL`,
      prepared: "CREATE TABLE a (id int PRIMARY KEY, CHECK (id < 2))",
    });
    expect(await rig.repcast("verify", "main", "--repair")).toMatchObject({
      code: 1,
      stdout: expect.stringMatching(/the repair of .*id = 2/),
    });
    expect([await replica.lines("SELECT id FROM a"), await replica.lines("SELECT id FROM t")]).toEqual([[], ["1"]]);
    await rig.sql("INSERT INTO log VALUES (1)");
    await rig.once();
    expect(await rig.repcast("snapshot", "main")).toMatchObject(failure(1, /log has rows and no key/));
  },
);
