import fc from "fast-check";
import { expect, test } from "vitest";
import { classify } from "../../../src/readers/mysql/statements.js";

const read = (sql: string, modes = {}) =>
  classify({ sql, schema: "d", hasAnsiQuotes: false, hasBackslashEscapes: true, ...modes });
const written = (sql: string, modes?) => read(sql, modes).tables?.map(({ schema, name }) => `${schema}.${name}`);

test.each([
  ["insert into t values (1)", ["d.t"]],
  ["/* update x */ -- delete y\n# z\nINSERT LOW_PRIORITY IGNORE `s`.`a``b`(id) SELECT id FROM u", ["s.a`b"]],
  ["/*!40000 REPLACE*/ /*M!100100 INTO s.1t */ SET id = 1", ["s.1t"]],
  ["UPDATE IGNORE s.t AS x SET a = (SELECT b FROM u), c = 1", ["s.t"]],
  ["UPDATE a, (b JOIN s.c ON b.id = c.id) STRAIGHT_JOIN e SET x = 1", ["d.a", "d.b", "s.c", "d.e"]],
  ["DELETE QUICK FROM t WHERE id IN (SELECT id FROM u)", ["d.t"]],
  ["DELETE x.* FROM s.t x", ["s.t"]],
  ["DELETE FROM x USING s.t x", ["s.t"]],
  ["DELETE a FROM a JOIN b USING (id) JOIN c", ["d.a", "d.b", "d.id", "d.c"]],
  ["CREATE TABLE t AS TABLE u", ["d.t"]],
  ["CREATE TABLE t AS VALUES (1)", ["d.t"]],
  ["CREATE TABLE t (a int) PARTITION BY LIST (a) (PARTITION p VALUES IN (1))", undefined],
  ["WITH c AS (SELECT 'UPDATE' FROM u) DELETE FROM t ORDER BY a, b", ["d.t"]],
  ["SET STATEMENT max_statement_time = 1 FOR UPDATE t SET a = 1", ["d.t"]],
  ["ANALYZE FORMAT=JSON DELETE FROM t", ["d.t"]],
  ["LOAD DATA INFILE 'it\\'s INTO x' IGNORE INTO TABLE `t` (a)", ["d.t"]],
  ["CREATE OR REPLACE TABLE IF NOT EXISTS t (a int) AS (SELECT 1)", ["d.t"]],
  ["CREATE TABLE t (`select` int COMMENT 'SELECT')", undefined],
  ["CREATE TRIGGER x AFTER INSERT ON t FOR EACH ROW UPDATE u SET a = 1", undefined],
  ["CREATE VIEW v AS SELECT 1", undefined],
  ["ANALYZE TABLE t UPDATE HISTOGRAM ON a", undefined],
  ["SET PASSWORD FOR x = 'y'", undefined],
])("%s writes %j", (sql, tables) => expect(written(sql)).toEqual(tables));

test("quotes are read as the session's mode says", () => {
  expect(written('DELETE FROM "t"', { hasAnsiQuotes: true })).toEqual(["d.t"]);
  expect(written("LOAD DATA INFILE 'a\\' INTO TABLE t", { hasBackslashEscapes: false })).toEqual(["d.t"]);
});

test.each([
  ["SELECT `s`.`f`(1)", { kind: "call", routine: { schema: "s", name: "f" } }],
  ["ALTER TABLE t DROP PARTITION p", { kind: "partitions", tables: [{ schema: "d", name: "t" }] }],
  [
    "ALTER TABLE t EXCHANGE PARTITION p WITH TABLE s.u",
    {
      kind: "partitions",
      tables: [
        { schema: "d", name: "t" },
        { schema: "s", name: "u" },
      ],
    },
  ],
  ["ROLLBACK TO `É`", { kind: "rollbackTo", name: "e" }],
  ["ALTER TABLE t DROP `partition`", { kind: "other" }],
  ["XA COMMIT X'4A',X'',1", { kind: "xaCommit", name: "X'4a',X'',1" }],
  ["XA END X'4a',X'',1", { kind: "other" }],
])("%s is %j", (sql, statement) => expect(read(sql)).toEqual(statement));

test("any text is classified, however it is cut off", () => {
  const words = [
    "UPDATE ",
    "DELETE ",
    "CREATE TABLE ",
    "ALTER TABLE ",
    "WITH ",
    "FROM ",
    "t",
    ".",
    ",",
    "(",
    ")",
    "'",
    "`",
    "\\",
    "/*",
    "/*!",
    "*/",
    "--",
  ];
  const sql = fc.array(fc.constantFrom(...words), { maxLength: 20 }).map((parts) => parts.join(""));
  fc.assert(
    fc.property(sql, (text) => ["write", "other"].includes(read(text).kind)),
    { seed: 5, numRuns: 2000 },
  );
});
