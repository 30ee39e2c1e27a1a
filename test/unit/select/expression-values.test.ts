import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { type Cells, SEEDED, truthOf } from "./support.js";

const literal = (text: string) => `'${text.replaceAll("'", "''")}'`;

describe("logic", () => {
  const cells: Cells = { t: ["boolean", "true"], f: ["boolean", "false"], u: ["boolean", null], n: ["integer", null] };

  test("AND is the least of false, unknown and true, OR the greatest, and NOT the opposite", () => {
    const [names, truths] = [
      ["f", "u", "t"],
      [false, null, true],
    ];
    for (const [i, a] of names.entries()) {
      expect(truthOf(`NOT ${a}`, cells)).toBe(truths[2 - i]);
      for (const [j, b] of names.entries()) {
        expect(truthOf(`${a} AND ${b}`, cells)).toBe(truths[Math.min(i, j)]);
        expect(truthOf(`${a} OR ${b}`, cells)).toBe(truths[Math.max(i, j)]);
      }
    }
  });

  test.each([
    ["t OR t AND f", true],
    ["NOT f AND f", false],
    ["not 1 = 2", true],
    ["t = TRUE aNd f != true", true],
    ["n = n", null],
    ["n + 1 > 0", null],
    ["n IS NULL AND (n = 1) IS NULL AND t IS NOT NULL", true],
    ["n IN (1)", null],
    ["1 IN (2, NULL)", null],
    ["1 NOT IN (2, n)", null],
    ["1 IN (n, 1.00)", true],
    ["1 BETWEEN n AND 0", false],
    ["1 BETWEEN n AND 1", null],
    ["1 BETWEEN 1 AND 1", true],
    ["2 NOT BETWEEN 3 AND 1", true],
  ])("%s is %s", (expression, truth) => expect(truthOf(expression, cells)).toBe(truth));
});

describe("numbers", () => {
  const cells: Cells = {
    big: ["bigint", "9007199254740993"],
    seven: ["integer", "7"],
    exact: ["decimal", "7"],
    tiny: ["float", "1e-07"],
    nan: ["float", "NaN"],
    endless: ["decimal", "Infinity"],
  };

  test.each([
    "0.1 + 0.2 = 0.3",
    "big <> 9007199254740992 AND big NOT IN (9007199254740992)",
    "1 + 2 * 3 = 7 AND 8 - 2 - 1 = 5 AND 8 / 2 / 2 = 2",
    "seven / 2 = 3 AND -seven / 2 = -3",
    "seven / 2.0 = 3.5 AND exact / 2 = 3.5 AND exact / -2 < 0",
    "1.0 / 3 * 3 = 1",
    "seven / 0 IS NULL AND exact / 0.0 IS NULL",
    "seven = '7' AND - -seven = +7",
    "tiny = .0000001 AND 1E3 = 1000",
    "nan = nan AND nan > endless AND endless > 1e999 AND -endless < -1e999",
    "endless - endless = 'NaN' AND 1 / endless = 0",
  ])("%s", (expression) => expect(truthOf(expression, cells)).toBe(true));

  test("arithmetic on decimals of any length is exact", () => {
    const amount = fc.bigInt({ min: -(10n ** 40n), max: 10n ** 40n });
    fc.assert(
      fc.property(amount, amount, (a, b) => {
        const pair: Cells = { a: ["decimal", `${a}e-20`], b: ["decimal", `${b}e-20`] };
        expect(truthOf(`a + b = ${a + b}e-20 AND a * b IN (${a * b}0e-41)`, pair)).toBe(true);
        expect(truthOf("a < b", pair)).toBe(a < b);
        expect(truthOf("a + 1e-60 = a", pair)).toBe(false);
      }),
      SEEDED,
    );
  });
});

describe("text", () => {
  const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), maxLength: 5 });

  test("is ordered as its UTF-8 bytes are", () => {
    const text = textOf("a", "B", " ", "'", "é", "\uFFFD", "😀", "😁");
    fc.assert(
      fc.property(text, text, (a, b) => {
        expect(truthOf(`a < ${literal(b)}`, { a: ["text", a] })).toBe(Buffer.from(a).compare(Buffer.from(b)) < 0);
      }),
      SEEDED,
    );
  });

  test("LIKE agrees with the plain definition", () => {
    function matches(text: string[], [first, ...rest]: string[]): boolean {
      if (first === undefined) return text.length === 0;
      if (first === "%") return matches(text, rest) || (text.length > 0 && matches(text.slice(1), [first, ...rest]));
      return text.length > 0 && (first === "_" || first === text[0]) && matches(text.slice(1), rest);
    }
    fc.assert(
      fc.property(textOf("a", ".", "\n", "😀"), textOf("a", ".", "😀", "_", "%", "%"), (text, pattern) => {
        expect(truthOf(`a LIKE ${literal(pattern)}`, { a: ["text", text] })).toBe(matches([...text], [...pattern]));
      }),
      { ...SEEDED, numRuns: 2000 },
    );
  });

  test("a pattern of many % ends on a long text that it does not match", () => {
    expect(truthOf(`a LIKE '${"%a".repeat(400)}%b'`, { a: ["text", "a".repeat(100_000)] })).toBe(false);
  });

  test.each([
    "'5%' LIKE '5!%' ESCAPE '!' AND '55' NOT LIKE '5!%' ESCAPE '!' AND '!' LIKE '!!' ESCAPE '!'",
    String.raw`'\a' LIKE '\_'`,
    "'A' NOT LIKE 'a' AND 'A' <> 'a' AND 'a ' <> 'a'",
    "padded = 'ab' AND padded IN ('ab ') AND 'ab  ' IN (padded)",
    "padded LIKE 'ab__' AND padded NOT LIKE '%b'",
    "id = 'A0EEBC99-9C0B-4EF8-BB6D-6BB9BD380A11' AND id LIKE 'a0%'",
    String.raw`bytes = '\xCAFE' AND bytes = 'cafe'`,
    "mood IN ('sad', 'happy')",
  ])("%s", (expression) => {
    const cells: Cells = {
      padded: ["char", "ab  "],
      id: ["uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"],
      bytes: ["binary", "cafe"],
      mood: ["other", "happy"],
    };
    expect(truthOf(expression, cells)).toBe(true);
  });
});

describe("dates and times", () => {
  const cells: Cells = {
    day: ["date", "2031-02-03"],
    stamp: ["timestamp", "2031-02-03T04:05:06.000007"],
    zoned: ["timestamptz", "2031-02-03T04:05:06Z"],
    ancient: ["timestamptz", "0100-06-01T00:00:00Z BC"],
    far: ["date", "12031-01-01"],
    never: ["date", "infinity"],
    clock: ["time", "04:05:06.7"],
  };

  test.each([
    "day = DATE '2031-02-03' AND day = '2031-02-03 00:00' AND day < stamp",
    "stamp > '2031-02-03 04:05:06.000006' AND stamp < '2031-02-03T04:05:06.00001'",
    "zoned = '2031-02-03 05:35:06+01:30' AND zoned IN ('2031-02-02 23:05:06-05')",
    "ancient < '0001-01-01' AND ancient > '0101-06-01 BC' AND ancient > '-infinity'",
    "far > '9999-12-31' AND never > far",
    "clock BETWEEN '4:05' AND '04:05:06.70'",
    "'2031-02-03' IN (far, day) AND '2040-01-01' BETWEEN day AND far",
  ])("%s", (expression) => expect(truthOf(expression, cells)).toBe(true));

  test("timestamps are ordered in time", () => {
    const date = fc.date({ min: new Date("0001-01-01Z"), max: new Date("9999-12-31Z"), noInvalidDate: true });
    fc.assert(
      fc.property(date, date, (a, b) => {
        expect(truthOf(`a < '${b.toISOString()}'`, { a: ["timestamptz", a.toISOString()] })).toBe(a < b);
      }),
      SEEDED,
    );
  });

  test.each(["2031-02-29", "2031-13-01", "03/02/2031", "2031-02-03 25:00", "2031-02-03 04:05+99", "today"])(
    "%s is refused as a date",
    (text) => expect(() => truthOf(`day > '${text}'`, cells)).toThrow(`'${text}' is not a date, such as '2031-02-03'`),
  );
});
