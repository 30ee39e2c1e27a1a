import fc from "fast-check";
import { expect, test } from "vitest";
import { IS_FULL_RUN } from "../support/matrix.js";
import { propertySets, selectors } from "./mysql-selector-oracle.js";
import { localQueue, onBothServers } from "./mysql-session.js";

const SEED = 8;

onBothServers(({ open }) => {
  test("selectors choose the messages that the oracle does", async () => {
    const [sql, queue] = [await open(), localQueue()];
    const messages = fc.sample(propertySets, { seed: SEED, numRuns: IS_FULL_RUN ? 40 : 12 });
    for (const [index, properties] of messages.entries()) await sql.send(String(index), queue, { properties });
    const agrees = fc.asyncProperty(selectors, async ({ text, evaluate }) => {
      const expected = messages.flatMap((properties, index) => (evaluate(properties) === true ? [String(index)] : []));
      expect(
        (await sql.browse(queue, text)).map(({ body }) => body),
        text,
      ).toEqual(expected);
    });
    await fc.assert(agrees, { seed: SEED, numRuns: IS_FULL_RUN ? 600 : 60 });
  });

  test("selectors read headers, quoted names and 64-bit integers, and treat text as data", async () => {
    const [sql, queue] = [await open(), localQueue()];
    const properties = `{"big": 9007199254740993, "a-b": 1, "huge": 1e308, "s": "'; DROP TABLE x; --"}`;
    const id = await sql.send(
      "a",
      queue,
      `{"priority": 3, "correlation": "c", "type": "t", "properties": ${properties}}`,
    );
    const matching = [
      " ",
      `JMSMessageID = '${id}' AND JMSPriority = 3 AND JMSCorrelationID = 'c' AND JMSType = 't' AND JMSTimestamp > 1e12`,
      "big > 9007199254740992 AND big - 1 = 9007199254740992",
      '"a-b" = 1. AND .5 = 5E-1 AND 7L / 2 = 3.5f',
      "huge * huge IS NULL AND 1 / 0 IS NULL AND big * big * big > 0",
      "s = '''; DROP TABLE x; --'",
      `${"(".repeat(500)}TRUE${")".repeat(500)}`,
    ];
    for (const selector of matching) expect(await sql.browse(queue, selector), selector).toHaveLength(1);
  });

  test("a bad selector is refused with its reason", async () => {
    const sql = await open();
    const cases = {
      "a = ": "expected a name or a value at its end",
      "a = NULL": 'expected a name or a value at "NULL"',
      "a b": 'expected an operator at "b"',
      "a = 'b": "an unclosed quote",
      "a = 1; DO 1": "a stray character",
      "a = 1x": "a stray character",
      "a = 1e999": "a number is too large",
      "(a": "parentheses do not match",
      "a)": "parentheses do not match",
      "a BETWEEN 1": "BETWEEN lacks its AND",
      "a BETWEEN 1 OR 2": "BETWEEN lacks its AND",
      "a IN ()": "expected text in single quotes",
      "a IN ('b' 'c')": "expected , or )",
      "a IS 1": "expected NULL",
      "a NOT 1": "expected BETWEEN, IN or LIKE",
      "a LIKE 'b' ESCAPE 'cd'": "ESCAPE takes one character",
      "a LIKE 'b#' ESCAPE '#'": "ends with its escape character",
      "a < 'b'": "< takes numbers",
      "1 AND a": "AND takes conditions",
      "a + 1": "a value, not a condition",
      ["a".repeat(4097)]: "longer than 4,096 characters",
    };
    for (const [selector, reason] of Object.entries(cases)) {
      await expect(sql.receive(localQueue(), selector), selector).rejects.toThrow(reason);
    }
  });
});
