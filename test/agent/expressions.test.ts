import fc from "fast-check";
import pg from "pg";
import { afterAll, beforeAll, expect, test } from "vitest";
import type { ValueKind } from "../../src/model/table.js";
import { FROM_SQL_TEXT } from "../../src/model/text-forms.js";
import { compileCondition } from "../../src/select/expression/compile.js";
import { parseExpression } from "../../src/select/expression/parse.js";

const SEED = 20310203;
const DAYS = ["2031-02-03", "2031-02-04", "2032-02-29", "0100-06-01 BC", "12031-01-01", "infinity", "-infinity"];
const STAMPS = [...DAYS, "2031-02-03 04:05:06", "2031-02-03T04:05:06.000007", "2031-02-03 24:00"];
const ZONED = [...STAMPS, "2031-02-03 05:35:06+01:30", "2031-02-02 23:05:06-05", "2031-02-04T00:00:00Z"];
const TEXTS = ["", "a", "a ", "ab", "B", "it's", "5%", "a_b", "a\nb", "é", "\uFFFD", "😀"];

/** Each column's SQL type, its kind, and the values that it holds and is compared with. */
const COLUMNS: Record<string, [type: string, kind: ValueKind, values: string[]]> = {
  i: ["integer", "integer", ["0", "1", "-7", "2", "7"]],
  big: ["bigint", "bigint", ["9007199254740993", "9007199254740992", "-1", "2"]],
  n: ["numeric", "decimal", ["0.1", "0.30", "-3.5", "7", "1e-30", "NaN", "Infinity", "-Infinity"]],
  f: ["float8", "float", ["0.1", "-0", "1e-7", "1.5e300", "NaN", "-Infinity"]],
  s: ['text COLLATE "C"', "text", TEXTS],
  v: ['varchar(9) COLLATE "C"', "text", TEXTS],
  c: ['char(4) COLLATE "C"', "char", TEXTS],
  b: ["boolean", "boolean", ["true", "false"]],
  d: ["date", "date", DAYS],
  ts: ["timestamp", "timestamp", STAMPS],
  tz: ["timestamptz", "timestamptz", ZONED],
  t: ["time", "time", ["00:00", "4:05:06.7", "04:05:06.700001", "24:00:00"]],
  bytes: ["bytea", "binary", ["\\x", "\\x00", "\\xCAFE", "\\xca", "\\x9f"]],
  id: ["uuid", "other", ["A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11", "b0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"]],
};
const NAMES = Object.keys(COLUMNS);

const oneOf = (...texts: string[]) => fc.constantFrom(...texts);
const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;
const words = (...parts: (string | fc.Arbitrary<string>)[]) =>
  fc.tuple(...parts.map((part) => (typeof part === "string" ? fc.constant(part) : part))).map((all) => all.join(" "));
const not = oneOf("", "NOT");
const comparison = oneOf("=", "<>", "<", "<=", ">", ">=");

function predicates(subject: fc.Arbitrary<string>, value: fc.Arbitrary<string>) {
  return fc.oneof(
    words(subject, comparison, value),
    words(value, comparison, subject),
    words(subject, not, "BETWEEN", value, "AND", value),
    words(subject, not, "IN (", value, ",", fc.oneof(value, oneOf("NULL")), ")"),
    words(subject, "IS", not, "NULL"),
  );
}

const literalsOf = (name: string) => oneOf(...COLUMNS[name][2].map(literal));
const numberTerm = oneOf("i", "n", "i", "n", "- i", "2", "-3", "0.1", "3.5", "1e2");
// PostgreSQL rounds a quotient and fails on a zero divisor, so these divisors are exact and never zero.
const quotient = words(oneOf("i", "big", "7", "0.30", "- i"), "/", oneOf("2", "-4", "2.0", "0.5"));
const { sum } = fc.letrec<{ sum: string }>((tie) => ({
  sum: fc.oneof(
    { maxDepth: 2 },
    numberTerm,
    words("(", quotient, ") * 1.0"),
    words(tie("sum"), oneOf("+", "-", "*"), tie("sum")),
    words("(", tie("sum"), ")"),
  ),
}));
const pattern = fc.string({ unit: oneOf("a", "b", "%", "%", "_", "!%", "!_", " ", "😀"), maxLength: 4 }).map(literal);

const FAMILIES = {
  "columns and literals": oneOf(...NAMES.filter((name) => name !== "b")).chain((name) =>
    predicates(oneOf(name), literalsOf(name)),
  ),
  arithmetic: fc.oneof(predicates(sum, sum), predicates(quotient, numberTerm)),
  "columns of related types": fc.oneof(
    predicates(oneOf("d", "ts", "tz"), oneOf("d", "ts", "tz")),
    predicates(oneOf("i", "big", "n"), oneOf("i", "big", "n")),
    predicates(oneOf("s", "v"), oneOf("s", "v")),
    words(oneOf("s", "c"), comparison, oneOf("s", "c")),
    words(literalsOf("d"), not, "IN (d, ts)"),
  ),
  LIKE: words(oneOf("s", "v", "c"), not, "LIKE", pattern, "ESCAPE '!'"),
};
const { logic } = fc.letrec<{ logic: string }>((tie) => ({
  logic: fc.oneof(
    { maxDepth: 3 },
    fc.oneof(oneOf("b", "TRUE", "FALSE", "NULL AND b", "b = FALSE"), ...Object.values(FAMILIES)),
    words(tie("logic"), oneOf("AND", "OR", "and not", "or not"), tie("logic")),
    words(not, "(", tie("logic"), ")"),
    words("(", tie("logic"), ") IS", not, "NULL"),
  ),
}));

let client: pg.Client;
let rows: (string | null)[][];

async function textRows(text: string): Promise<(string | null)[][]> {
  return (await client.query({ text, rowMode: "array", types: { getTypeParser: () => String } })).rows;
}

beforeAll(async () => {
  client = new pg.Client({ connectionString: process.env.POSTGRES_URL, options: "-c TimeZone=UTC -c DateStyle=ISO" });
  await client.connect();
  await client.query(`CREATE TEMP TABLE sample (place serial, ${NAMES.map((name) => `${name} ${COLUMNS[name][0]}`)})`);
  const row = fc.tuple(...NAMES.map((name) => fc.option(literalsOf(name), { nil: "NULL" })));
  const values = fc.sample(row, { seed: SEED, numRuns: 60 }).map((cells) => `(${cells})`);
  await client.query(`INSERT INTO sample (${NAMES}) VALUES ${values}`);
  rows = await textRows(`SELECT ${NAMES} FROM sample ORDER BY place`);
});

afterAll(() => client.end());

function truthsOf(expression: string): (boolean | null)[] {
  const condition = compileCondition<(string | null)[]>(parseExpression(expression), ({ name }) => {
    const [type, kind] = COLUMNS[name];
    const toTextForm = FROM_SQL_TEXT[kind] ?? String;
    const index = NAMES.indexOf(name);
    return { type: { kind, name: type }, read: (row) => row[index] && toTextForm(row[index]) };
  });
  return rows.map(condition);
}

test.each(Object.entries({ ...FAMILIES, logic }))("%s: every row gets PostgreSQL's answer", async (_, expressions) => {
  await fc.assert(
    fc.asyncProperty(expressions, async (expression) => {
      const answers = await textRows(`SELECT ${expression} FROM sample ORDER BY place`);
      expect(truthsOf(expression)).toEqual(answers.map(([answer]) => (answer === null ? null : answer === "t")));
    }),
    { seed: SEED, numRuns: 1500 },
  );
});
