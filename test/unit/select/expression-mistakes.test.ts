import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { parseExpression } from "../../../src/select/expression/parse.js";
import { type Cells, SEEDED, truthOf } from "./support.js";

const cells: Cells = { n: ["integer", "1"], s: ["text", "a"], b: ["boolean", "true"], mood: ["other", "sad"] };

describe("a mistake gives its cause and its remedy", () => {
  test.each([
    ["n == 1", "unexpected == at character 3 of the expression. Compare with a single =."],
    ["b && b", "Write AND."],
    ["!b", "Write NOT."],
    ["s = 'EU", "Close the text with another '"],
    ["s = ‘EU’", "Use straight quotes"],
    ["n = 1;", "Leave the semicolon out."],
    ["n = 1 -- why", "cannot hold a comment"],
    ["n >", "the expression ends too early. Expected a column"],
    ["(n = 1", "Expected ) here."],
    ["n = 1 s = 'a'", "Expected an operator, AND or OR."],
    ["n = NULL", "Write IS NULL or IS NOT NULL."],
    ["NULL <> n", "Write IS NULL or IS NOT NULL."],
    ["n NOT 1", "Expected BETWEEN, IN or LIKE after NOT."],
    ["lower(s) = 'a'", "Expressions have no functions."],
    ["orders.n = 1", "Only new. and old. can stand before"],
    ["s LIKE s", "Expected text in single quotes."],
    ["s LIKE 'a' ESCAPE '!!'", "ESCAPE takes one character"],
    ["s LIKE 'a!' ESCAPE '!'", "ends with its escape character. Double it."],
    ["(n = 1) + 1", "+ is applied to a condition"],
  ])("without the table: %s", (expression, message) => expect(() => parseExpression(expression)).toThrow(message));

  test.each([
    ["s = 5", "5 is not text. Put it in single quotes."],
    ["5 = s", "5 is not text. Put it in single quotes."],
    ["b = 0", "0 is not TRUE or FALSE. Compare values of the same type."],
    ["n IN (1, 'two')", "'two' is not a number"],
    ["n LIKE '1%'", "n is not text"],
    ["n", "n is not TRUE or FALSE"],
    ["mood > 'a'", "mood has no order that Repcast knows. Compare it with =, <> or IN."],
  ])("with its types: %s", (expression, message) => expect(() => truthOf(expression, cells)).toThrow(message));

  test("a value that does not fit its type fails that event, and is not quoted", () => {
    const failure = { kind: "event", message: "the value of n is not a number" };
    expect(() => truthOf("n > 1", { n: ["decimal", "secret"] })).toThrow(expect.objectContaining(failure));
  });

  test("any sequence of tokens gives a truth value or a configuration error", () => {
    const tokens = "n s b mood 1 .5 'a' '1' NULL TRUE ( ) , = < + - / AND OR NOT IS IN LIKE ESCAPE BETWEEN new . '";
    fc.assert(
      fc.property(fc.array(fc.constantFrom(...tokens.split(" ")), { maxLength: 7 }), (words) => {
        let outcome: unknown;
        try {
          outcome = truthOf(words.join(" "), { ...cells, new: cells.n, NULL: cells.n, TRUE: cells.n });
        } catch (error) {
          outcome = error.kind;
        }
        expect([true, false, null, "configuration"]).toContain(outcome);
      }),
      { ...SEEDED, numRuns: 5000 },
    );
  });
});

describe("limits", () => {
  const sumsWithinSums = Array.from({ length: 100 }).reduce((inner) => `(${inner}${" + 1".repeat(90)})`, "n");

  test.each([
    ["more than 1000000 characters", `s = '${"a".repeat(1_000_000)}'`],
    ["nests more than 200 deep", `${"(".repeat(201)}b${")".repeat(201)}`],
    ["nests more than 200 deep", `${"NOT ".repeat(10_000)}b`],
    ["more than 500 of + - * /", `${sumsWithinSums} > 0`],
    ["A number has up to 1000 characters", `n IN (0.${"7".repeat(100_000)})`],
    ["an exponent up to 999", "n < 1e99999"],
    ["a LIKE pattern has more than 1000 characters", `s LIKE '${"a_".repeat(50_000)}'`],
  ])("refuses: %s", (message, expression) => expect(() => parseExpression(expression)).toThrow(message));

  test("an expression at each limit works", () => {
    const numbers = Array.from({ length: 20_000 }, (_, index) => 20_000 - index);
    expect(truthOf(`${"(".repeat(200)}n${" + 1".repeat(500)} = 501${")".repeat(200)}`, cells)).toBe(true);
    expect(truthOf(`s LIKE '${"a_".repeat(500)}'`, { s: ["text", "a😀".repeat(500)] })).toBe(true);
    expect(truthOf(`n IN (${numbers})`, cells)).toBe(true);
    expect(truthOf(numbers.map((number) => `n = ${number}`).join(" OR "), cells)).toBe(true);
  });
});
