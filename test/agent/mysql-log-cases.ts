import { insert } from "./play-case.js";

const IDS = "CREATE TABLE t (id int PRIMARY KEY)";
const WITH_TEXT = "CREATE TABLE t (id int PRIMARY KEY, s longtext)";
const ids = (...list: number[]) => list.map((id) => insert({ id: String(id) }));
const xa = (name: string, sql: string) => `XA START ${name}; ${sql}; XA END ${name}; XA PREPARE ${name}`;
const [SMALL, LARGE] = ["k".repeat(4000), "k".repeat(200_000)];
const truncate = { op: "truncate", old: {}, new: {} };

/** `on` limits a case to the servers whose names it matches. */
export const MYSQL_CASES = [
  {
    name: "each operation gives one message, and NULL is not the empty text",
    setup: "CREATE TABLE t (id int PRIMARY KEY, stock int, note text); CREATE TABLE other (id int)",
    steps: [
      "INSERT INTO t VALUES (7, 3, ''); UPDATE t SET stock = NULL; DELETE FROM t; TRUNCATE other; TRUNCATE t",
      "USE mysql; /* why */ truncate table `$DATABASE` . `t`",
    ],
    messages: [
      insert({ id: "7", stock: "3", note: "" }),
      { op: "update", old: { id: "7", stock: "3", note: "" }, new: { id: "7", stock: null, note: "" } },
      { op: "delete", old: { id: "7", stock: null, note: "" }, new: {} },
      truncate,
      truncate,
    ],
  },
  {
    name: "numbers keep their sign and their digits",
    setup: `CREATE TABLE t (id bigint unsigned PRIMARY KEY, y year, d decimal(38, 19), i int, b tinyint unsigned,
      m mediumint, u mediumint unsigned, f float)`,
    steps: [
      "INSERT INTO t VALUES (18446744073709551615, 2040, -2000000000.000000002, -9, 255, -8388608, 16777215, 0.3)",
    ],
    messages: [
      insert({
        id: "18446744073709551615",
        y: "2040",
        d: "-2000000000.0000000020000000000",
        i: "-9",
        b: "255",
        m: "-8388608",
        u: "16777215",
        f: "0.3",
      }),
    ],
  },
  {
    name: "zero dates, zones, and times that are negative or long",
    setup:
      "CREATE TABLE t (id int PRIMARY KEY, d date, dt datetime(6), ts timestamp(3) NULL, y year, a time, b time(2), c time(4), e time(6))",
    steps: [
      `SET sql_mode = '', time_zone = '-03:30'; INSERT INTO t VALUES
        (1, '2040-00-00', 0, NULL, 0, '-838:59:59', '-00:00:00.75', '-02:03:04.0005', '-00:00:00.000009'),
        (2, '2040-05-06', '2040-05-06 07:08:09.000001', '2030-05-06 20:30:00.250', NULL, '-02:00', '-00:00:02', '600:00', '-200:00:00.5')`,
    ],
    messages: [
      insert({
        id: "1",
        d: "2040-00-00",
        dt: "0000-00-00T00:00:00",
        ts: null,
        y: "0000",
        a: "-838:59:59",
        b: "-00:00:00.75",
        c: "-02:03:04.0005",
        e: "-00:00:00.000009",
      }),
      insert({
        id: "2",
        d: "2040-05-06",
        dt: "2040-05-06T07:08:09.000001",
        ts: "2030-05-07T00:00:00.25Z",
        y: null,
        a: "-02:00:00",
        b: "-00:00:02",
        c: "600:00:00",
        e: "-200:00:00.5",
      }),
    ],
  },
  {
    name: "each column has its own character set, binary its padding, and bits their order",
    setup: `CREATE TABLE t (id binary(3) PRIMARY KEY, a varchar(9) CHARSET latin1, b varchar(9) CHARSET gbk, c char(90) CHARSET utf8mb4,
      d varchar(9) CHARSET ucs2, z text, v varbinary(9), one bit(1), ten bit(10), g point)`,
    steps: ["INSERT INTO t VALUES (x'0F', '‰ñ€', '江河', '𝄞', 'Ёж', 'x\\0y', x'0100', 0, b'1100000001', point(2, 1))"],
    messages: [
      insert({
        id: "0f0000",
        a: "‰ñ€",
        b: "江河",
        c: "𝄞",
        d: "Ёж",
        z: "x\0y",
        v: "0100",
        one: "0",
        ten: "1100000001",
        g: "0000000001010000000000000000000040000000000000f03f",
      }),
    ],
  },
  {
    name: "enums and sets come as their labels",
    setup:
      "CREATE TABLE t (id int PRIMARY KEY, e enum('p,q', 'o''k'), s set('1', '2', '3', '4', '5', '6', '7', '8', 'nine'))",
    steps: ["SET sql_mode = ''; INSERT INTO t VALUES (1, 'neither', 'nine'), (2, 'p,q', '1,8'), (3, 'o''k', '')"],
    messages: [
      insert({ id: "1", e: "", s: "nine" }),
      insert({ id: "2", e: "p,q", s: "1,8" }),
      insert({ id: "3", e: "o'k", s: "" }),
    ],
  },
  {
    name: "JSON reads as the server prints it, also after a partial update",
    on: /MySQL/,
    setup: "CREATE TABLE t (id int PRIMARY KEY, j json)",
    steps: [
      `INSERT INTO t VALUES (1, JSON_ARRAY(CAST('-98765432109876543.210' AS decimal(21, 3)), TIMESTAMP'2040-05-06 07:08:09.1', ~0, 2e0)),
        (2, 'null'), (3, NULL), (4, JSON_OBJECT('', -70000, 'n', 1, 'pad', '${LARGE}'))`,
      "SET binlog_row_value_options = 'PARTIAL_JSON'; UPDATE t SET j = JSON_REPLACE(j, '$.n', true) WHERE id = 4",
    ],
    messages: [
      insert({ id: "1", j: '[-98765432109876543.210, "2040-05-06 07:08:09.100000", 18446744073709551615, 2.0]' }),
      insert({ id: "2", j: "null" }),
      insert({ id: "3", j: null }),
      insert({ id: "4", j: `{"": -70000, "n": 1, "pad": "${LARGE}"}` }),
      {
        op: "update",
        old: { id: "4", j: `{"": -70000, "n": 1, "pad": "${LARGE}"}` },
        new: { id: "4", j: `{"": -70000, "n": true, "pad": "${LARGE}"}` },
      },
    ],
  },
  {
    name: "compressed transactions are read, also of megabytes, and when prepared",
    on: /MySQL/,
    setup: WITH_TEXT,
    steps: [
      `SET binlog_transaction_compression = ON; INSERT INTO t VALUES (1, '${SMALL}'); DELETE FROM t`,
      "INSERT INTO t VALUES (2, REPEAT('ab', 1500000)), (3, REPEAT('c', 2000000))",
      `${xa("'$DATABASE'", "INSERT INTO t VALUES (4, '')")}; XA COMMIT '$DATABASE'`,
    ],
    messages: [
      insert({ id: "1", s: SMALL }),
      { op: "delete", old: { id: "1", s: SMALL }, new: {} },
      insert({ id: "2", s: "ab".repeat(1_500_000) }),
      insert({ id: "3", s: "c".repeat(2_000_000) }),
      insert({ id: "4", s: "" }),
    ],
  },
  {
    name: "compressed rows and statements are read",
    on: /compresses/,
    setup: WITH_TEXT,
    steps: [`INSERT INTO t VALUES (1, '${SMALL}'); DELETE FROM t; TRUNCATE /* ${SMALL} */ t`],
    messages: [insert({ id: "1", s: SMALL }), { op: "delete", old: { id: "1", s: SMALL }, new: {} }, truncate],
  },
  {
    name: "a prepared transaction comes at its commit, also across a restart, and not after a rollback",
    setup: IDS,
    steps: [
      xa("'$DATABASE'", "INSERT INTO t VALUES (10)"),
      ["other", "INSERT INTO t VALUES (20)"],
      "XA ROLLBACK '$DATABASE'",
      xa("'$DATABASE', X'00ff', 7", "INSERT INTO t VALUES (30)"),
      "run",
      ["other", "INSERT INTO t VALUES (40)"],
      "XA COMMIT '$DATABASE', X'00ff', 7",
      "XA START '$DATABASE'; INSERT INTO t VALUES (50); XA END '$DATABASE'; XA COMMIT '$DATABASE' ONE PHASE",
    ],
    messages: ids(20, 40, 30, 50),
  },
  {
    name: "rows that a logged rollback undoes are not sent, even if they were staged",
    setup: `${WITH_TEXT}; CREATE TABLE side (id int) ENGINE = MyISAM`,
    on: /MariaDB|no GTIDs/,
    steps: [
      `BEGIN; INSERT INTO t VALUES (1, ''); SAVEPOINT \`a\`\`b\`; INSERT INTO t VALUES (2, '${LARGE}'), (3, '${LARGE}'), (4, '');
        INSERT INTO side VALUES (0); ROLLBACK TO \`A\`\`B\`; INSERT INTO t VALUES (5, ''); COMMIT`,
      "BEGIN; SAVEPOINT first; INSERT INTO t VALUES (6, ''); INSERT INTO side VALUES (0); ROLLBACK TO first; INSERT INTO t VALUES (7, ''); COMMIT",
      "BEGIN; INSERT INTO t VALUES (8, ''); CREATE TEMPORARY TABLE gone (id int); INSERT INTO side VALUES (0); ROLLBACK",
    ],
    messages: ["1", "5", "7"].map((id) => insert({ id, s: "" })),
  },
  {
    name: "a row has the columns that it was written with, across a table's swap and a new log file",
    setup: "CREATE TABLE t (id int PRIMARY KEY, gone text, kept text)",
    steps: [
      "INSERT INTO t VALUES (1, 'g', 'k')",
      "CREATE TABLE shadow (id int PRIMARY KEY, kept text, added int); INSERT INTO shadow SELECT id, kept, 0 FROM t",
      "FLUSH BINARY LOGS; RENAME TABLE t TO former, shadow TO t; INSERT INTO t VALUES (2, 'k', 9)",
    ],
    messages: [insert({ id: "1", gone: "g", kept: "k" }), insert({ id: "2", kept: "k", added: "9" })],
  },
  {
    name: "a new table that matches is captured from its first row",
    setup: "CREATE TABLE other (id int); INSERT INTO other VALUES (1)",
    tables: ["t*"],
    steps: ["CREATE TABLE t AS SELECT id FROM other", "INSERT INTO t VALUES (2)"],
    messages: ids(1, 2),
  },
  {
    name: "a table's name may be anything, in a session with another character set or with ANSI quotes",
    setup: "CREATE TABLE `é.``x` (`a b` int)",
    tables: ['"é.`x"'],
    table: '$DATABASE."é.`x"',
    steps: [
      "INSERT INTO `é.``x` VALUES (1); SET sql_mode = 'ANSI_QUOTES'; TRUNCATE \"é.`x\"",
      "SET @latin = CONVERT('TRUNCATE `é.``x`' USING latin1); SET NAMES latin1; PREPARE s FROM @latin; EXECUTE s",
    ],
    messages: [insert({ "a b": "1" }), truncate, truncate],
  },
  {
    name: "a truncate is sent from a procedure with a temporary table, and not for a temporary table of the same name",
    setup: `${IDS}; CREATE PROCEDURE refresh() BEGIN
      CREATE TEMPORARY TABLE fresh AS SELECT 1 AS id; TRUNCATE t; INSERT INTO t SELECT id FROM fresh; END`,
    steps: [
      [
        "legacy",
        "SET binlog_format = STATEMENT; CREATE TEMPORARY TABLE t (id int); INSERT INTO t VALUES (9); TRUNCATE t",
      ],
      "CALL refresh()",
      ["legacy", "DROP TABLE t; TRUNCATE t"],
    ],
    messages: [truncate, ...ids(1), truncate],
  },
  {
    name: "invisible columns are sent",
    on: /MySQL (8.4|9)$/,
    setup: "SET sql_generate_invisible_primary_key = ON; CREATE TABLE t (shown int, hidden int INVISIBLE DEFAULT 6)",
    steps: ["INSERT INTO t VALUES (5)"],
    messages: [insert({ my_row_id: "1", shown: "5", hidden: "6" })],
  },
  {
    name: "tagged GTIDs are read, and resumed from",
    on: /MySQL (8.4|9)$/,
    setup: IDS,
    steps: [
      "SET gtid_next = 'AUTOMATIC:tag_1'; INSERT INTO t VALUES (1)",
      "run",
      "INSERT INTO t VALUES (2)",
      "run",
      ["other", "INSERT INTO t VALUES (3)"],
    ],
    messages: ids(1, 2, 3),
  },
];
