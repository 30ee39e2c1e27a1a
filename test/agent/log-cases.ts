import { UNAVAILABLE } from "../support/resultset.js";
import { insert } from "./play-case.js";

const LARGE = "z".repeat(40_000);

export const LOG_CASES = [
  {
    name: "each operation gives one message, and NULL is not the empty text",
    setup: "CREATE TABLE t (id int PRIMARY KEY, stock int, note text); ALTER TABLE t REPLICA IDENTITY FULL",
    steps: ["INSERT INTO t VALUES (7, 3, '')", "UPDATE t SET stock = NULL", "DELETE FROM t", "TRUNCATE t"],
    messages: [
      insert({ id: "7", stock: "3", note: "" }),
      { op: "update", old: { id: "7", stock: "3", note: "" }, new: { id: "7", stock: null, note: "" } },
      { op: "delete", old: { id: "7", stock: null, note: "" }, new: {} },
      { op: "truncate", old: {}, new: {} },
    ],
  },
  {
    name: "old values that are not logged are left out",
    setup: "CREATE TABLE t (id int PRIMARY KEY, stock int); INSERT INTO t VALUES (1, 10)",
    steps: ["UPDATE t SET stock = 11", "UPDATE t SET id = 9", "DELETE FROM t"],
    messages: [
      { op: "update", old: { id: "1" }, new: { id: "1", stock: "11" } },
      { op: "update", old: { id: "1" }, new: { id: "9", stock: "11" } },
      { op: "delete", old: { id: "9" }, new: {} },
    ],
  },
  {
    name: "a large value that an update leaves alone is unavailable, unless the old row has it",
    setup: "CREATE TABLE t (id int PRIMARY KEY, n int, doc text); ALTER TABLE t ALTER doc SET STORAGE EXTERNAL",
    steps: [
      `INSERT INTO t VALUES (1, 1, '${LARGE}')`,
      "UPDATE t SET n = 2",
      "ALTER TABLE t REPLICA IDENTITY FULL",
      "UPDATE t SET n = 3",
      "UPDATE t SET doc = NULL",
    ],
    messages: [
      insert({ id: "1", n: "1", doc: LARGE }),
      { op: "update", old: { id: "1" }, new: { id: "1", n: "2", doc: UNAVAILABLE } },
      { op: "update", old: { id: "1", n: "2", doc: LARGE }, new: { id: "1", n: "3", doc: LARGE } },
      { op: "update", old: { id: "1", n: "3", doc: LARGE }, new: { id: "1", n: "3", doc: null } },
    ],
  },
  {
    name: "numbers and times keep every digit",
    setup: "CREATE TABLE t (id bigint PRIMARY KEY, n numeric, f float8, at timestamptz, j jsonb, ok boolean)",
    steps: [
      `INSERT INTO t VALUES (1, 2.500, 'NaN', '0044-03-15 12:00+00 BC', 'null', true),
        (2, 1.000000000000000000000000000007, 0.1, '2040-05-06 09:30:00.000012+05:30', NULL, false),
        (9223372036854775807, 'NaN', '-Infinity', 'infinity', '{"n": 18446744073709551617}', NULL)`,
    ],
    messages: [
      insert({ id: "1", n: "2.500", f: "NaN", at: "0044-03-15T12:00:00Z BC", j: "null", ok: "true" }),
      insert({
        id: "2",
        n: "1.000000000000000000000000000007",
        f: "0.1",
        at: "2040-05-06T04:00:00.000012Z",
        j: null,
        ok: "false",
      }),
      insert({
        id: "9223372036854775807",
        n: "NaN",
        f: "-Infinity",
        at: "infinity",
        j: '{"n": 18446744073709551617}',
        ok: null,
      }),
    ],
  },
  {
    name: "a database's encoding and output settings leave no trace",
    databaseOptions: "ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0",
    setup: `${[
      "datestyle = German",
      "intervalstyle = postgres_verbose",
      "bytea_output = escape",
      "extra_float_digits = -5",
      "timezone = 'America/Caracas'",
    ]
      .map((setting) => `ALTER DATABASE $DATABASE SET ${setting};`)
      .join(
        "",
      )} CREATE TABLE t (id int PRIMARY KEY, d date, ts timestamp, tz timestamptz, i interval, b bytea, f float8, s text)`,
    steps: [
      `INSERT INTO t VALUES (1, '2040-05-06', '2040-05-06 07:08:09.100', '2040-05-06 07:08:09+00', '3 days 4 min', '\\x01fe', 1.0000000000000002, 'Zoë')`,
    ],
    messages: [
      insert({
        id: "1",
        d: "2040-05-06",
        ts: "2040-05-06T07:08:09.1",
        tz: "2040-05-06T07:08:09Z",
        i: "P3DT4M",
        b: "01fe",
        f: "1.0000000000000002",
        s: "Zoë",
      }),
    ],
  },
  {
    name: "a domain reads as its base type, and enums, arrays and bits as the database prints them",
    setup: `CREATE TYPE mood AS ENUM ('calm', 'x,y'); CREATE DOMAIN yes_no AS boolean;
      CREATE TABLE t (id int PRIMARY KEY, m mood, ms mood[], y yes_no, words text[], grid int[], bits bit(6))`,
    steps: [
      `INSERT INTO t VALUES (1, 'x,y', '{calm,"x,y"}', false, ARRAY['', NULL, 'NULL'], '{{5,6},{7,8}}', B'000110')`,
    ],
    messages: [
      insert({
        id: "1",
        m: "x,y",
        ms: '{calm,"x,y"}',
        y: "false",
        words: '{"",NULL,"NULL"}',
        grid: "{{5,6},{7,8}}",
        bits: "000110",
      }),
    ],
  },
  {
    name: "a domain that is dropped before its rows are read still reads as its base type",
    setup: "CREATE DOMAIN yes_no AS boolean; CREATE TABLE t (id int PRIMARY KEY, y yes_no)",
    steps: ["INSERT INTO t VALUES (1, true)", "DROP DOMAIN yes_no CASCADE"],
    messages: [insert({ id: "1", y: "true" })],
  },
  {
    name: "control characters, line ends, markup and a byte-order mark come through XML",
    setup: "CREATE TABLE t (id int PRIMARY KEY, s text)",
    steps: [
      `INSERT INTO t VALUES (1, E'\\x02\\uFFFE'), (2, E'\\ta\\r\\nb '), (3, '𝄞 </row>]]>&lt;"''{{op}}'), (4, E'\\uFEFFx')`,
    ],
    messages: ["\x02\ufffe", "\ta\r\nb ", "𝄞 </row>]]>&lt;\"'{{op}}", "\ufeffx"].map((s, at) =>
      insert({ id: String(at + 1), s }),
    ),
  },
  {
    name: "any identifier can name a schema, a table or a column",
    tables: ['"North.2"."Line Items"'],
    setup: `CREATE SCHEMA "North.2"; CREATE TABLE "North.2"."Line Items"
      ("Key" int PRIMARY KEY, "from" int, "1st" int, "ñ" int, "x:y" int, "x_x0020_y" int, "x y" int, "toString" int)`,
    steps: [`INSERT INTO "North.2"."Line Items" VALUES (1, 2, 3, 4, 5, 6, 7, 8)`],
    table: '"North.2"."Line Items"',
    messages: [
      insert({ Key: "1", from: "2", "1st": "3", ñ: "4", "x:y": "5", x_x0020_y: "6", "x y": "7", toString: "8" }),
    ],
  },
  {
    name: "columns after a generated one keep their names, and the application can still update",
    setup: `CREATE TABLE t (id int PRIMARY KEY, square int GENERATED ALWAYS AS (id * id) STORED, last text);
      ALTER TABLE t REPLICA IDENTITY FULL`,
    subscription: { columns: { include: ["id", "last"] } },
    steps: ["INSERT INTO t (id, last) VALUES (3, 'a')", "UPDATE t SET last = 'b'"],
    messages: [
      insert({ id: "3", last: "a" }),
      { op: "update", old: { id: "3", last: "a" }, new: { id: "3", last: "b" } },
    ],
  },
  {
    name: "rows of partitions, also of new ones, take their parent's name",
    setup: `CREATE TABLE t (id int, area int, PRIMARY KEY (id, area)) PARTITION BY LIST (area);
      CREATE TABLE one PARTITION OF t FOR VALUES IN (1)`,
    tables: ["*"],
    steps: [
      "INSERT INTO t VALUES (5, 1)",
      "CREATE TABLE two PARTITION OF t FOR VALUES IN (2)",
      "UPDATE t SET area = 2",
    ],
    messages: [
      insert({ id: "5", area: "1" }),
      { op: "delete", old: { id: "5", area: "1" }, new: {} },
      insert({ id: "5", area: "2" }),
    ],
  },
  {
    name: "FULL on a partitioned table alone gives no false NULLs",
    setup: `CREATE TABLE t (id int PRIMARY KEY, note text) PARTITION BY RANGE (id); ALTER TABLE t REPLICA IDENTITY FULL;
      CREATE TABLE low PARTITION OF t FOR VALUES FROM (0) TO (9); INSERT INTO t VALUES (1, 'before')`,
    steps: ["UPDATE t SET note = 'after'", "DELETE FROM t"],
    messages: [
      { op: "update", old: { id: "1" }, new: { id: "1", note: "after" } },
      { op: "delete", old: { id: "1" }, new: {} },
    ],
  },
  {
    name: "a NULL from a FULL partition is believed, though another partition is not FULL",
    setup: `CREATE TABLE t (id int PRIMARY KEY, a text, b text) PARTITION BY LIST (id); ALTER TABLE t REPLICA IDENTITY FULL;
      CREATE TABLE whole PARTITION OF t FOR VALUES IN (1); ALTER TABLE whole REPLICA IDENTITY FULL;
      CREATE TABLE keyed PARTITION OF t FOR VALUES IN (2); INSERT INTO t VALUES (1, 'x', NULL), (2, 'x', NULL)`,
    steps: ["DELETE FROM t WHERE id = 2", "DELETE FROM t"],
    messages: [
      { op: "delete", old: { id: "2" }, new: {} },
      { op: "delete", old: { id: "1", a: "x", b: null }, new: {} },
    ],
  },
  {
    name: "a transaction that is open across a run comes at its commit, without what was rolled back",
    setup: "CREATE TABLE t (id int PRIMARY KEY)",
    steps: [
      ["slow", "BEGIN; INSERT INTO t VALUES (10)"],
      "INSERT INTO t VALUES (20)",
      "run",
      ["slow", "SAVEPOINT a; INSERT INTO t VALUES (30); ROLLBACK TO a; INSERT INTO t VALUES (40); COMMIT"],
      "BEGIN; INSERT INTO t VALUES (50); ROLLBACK",
    ],
    messages: ["20", "10", "40"].map((id) => insert({ id })),
  },
  {
    name: "a row has the columns that its table had when it was written",
    setup: "CREATE TABLE t (id int PRIMARY KEY, gone text, kept text)",
    steps: [
      "INSERT INTO t VALUES (1, 'g', 'k')",
      "ALTER TABLE t DROP gone, ADD added boolean",
      "INSERT INTO t VALUES (2, 'k', true)",
    ],
    messages: [insert({ id: "1", gone: "g", kept: "k" }), insert({ id: "2", kept: "k", added: "true" })],
  },
  {
    name: "a row enters a where as an insert and leaves it as a delete, by exact arithmetic",
    setup: "CREATE TABLE t (id int PRIMARY KEY, total numeric(24, 2), pin text); ALTER TABLE t REPLICA IDENTITY FULL",
    subscription: { where: "total > 18014398509481984.00", columns: { exclude: ["pin"] } },
    steps: [
      "INSERT INTO t VALUES (1, 18014398509481984, 'p'), (2, NULL, 'q')",
      "UPDATE t SET total = total + 0.01",
      "UPDATE t SET total = total + 0.01",
      "UPDATE t SET total = NULL",
    ],
    messages: [
      insert({ id: "1", total: "18014398509481984.01" }),
      {
        op: "update",
        old: { id: "1", total: "18014398509481984.01" },
        new: { id: "1", total: "18014398509481984.02" },
      },
      { op: "delete", old: { id: "1", total: "18014398509481984.02" }, new: {} },
    ],
  },
  {
    name: "a table without a key gives its inserts, and its updates and deletes still work",
    setup: "CREATE TABLE t (line text)",
    subscription: { operations: ["insert"] },
    steps: ["INSERT INTO t VALUES ('a')", "UPDATE t SET line = 'b'", "DELETE FROM t"],
    messages: [insert({ line: "a" })],
  },
];
