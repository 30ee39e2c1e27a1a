import fc from "fast-check";
import { expect, test } from "vitest";
import { IS_FULL_RUN } from "../support/matrix.js";
import { properties, selectors } from "./postgres-selector-oracle.js";
import { localQueue, useMessaging } from "./postgres-session.js";

const open = useMessaging();
const SEED = 20_240_611;
const RUNS = { seed: SEED, numRuns: IS_FULL_RUN ? 5000 : 300 };

test("a selector matches what the JMS rules say", async () => {
  const [sql, queue] = [await open(), localQueue()];
  const messages = fc.sample(properties, { seed: SEED, numRuns: 60 });
  for (const [index, message] of messages.entries()) await sql.send(`${index}`, queue, { properties: message });
  const agrees = fc.asyncProperty(selectors, async ({ text, of }) => {
    const matched = (await sql.table("msgbrowse", [queue, text])).map(({ body }) => Number(body));
    expect(matched, text).toEqual(messages.flatMap((message, index) => (of(message) === true ? [index] : [])));
  });
  await fc.assert(agrees, RUNS);
});

test("any run of tokens is a selector, or is refused as a bad one", async () => {
  const sql = await open();
  const tokens = `a 1 1e9999 .5 'x' ' " "b" $ ( ) , = <> < + - * / NOT AND OR IS NULL IN LIKE ESCAPE BETWEEN TRUE \\ ; é`;
  const soup = fc.array(fc.constantFrom(...tokens.split(" ")), { maxLength: 6 });
  const isHandled = fc.asyncProperty(soup, async (words) => {
    const outcome = await sql
      .receive("local?queue=empty", { selector: words.join(" ") })
      .catch((error) => error.message);
    expect(outcome ?? "accepted").toMatch(/^accepted$|^bad selector: /);
  });
  await fc.assert(isHandled, RUNS);
});

test("a receive selects by headers, exact numbers and quoted names, and leaves the rest", async () => {
  const [sql, queue] = [await open(), localQueue()];
  await sql.send("other", queue, { properties: '{"n": 9007199254740992, "JMSType": "t"}' });
  const named = { priority: 7, correlation: "c", type: "t", message_group: "g" };
  const id = await sql.send("wanted", queue, {
    ...named,
    properties: '{"n": 9007199254740993, "x-é": "it\'s", "größe": 1}',
  });
  await sql.call("create_queue", [queue], { max_retries: 100 });
  for (const selector of [
    `JMSMessageID = '${id}'`,
    "JMSCorrelationID IS NOT NULL",
    "JMSType = 't' AND JMSXGroupID IN ('g') AND JMSDeliveryMode = 'PERSISTENT'",
    "JMSPriority > 4 AND JMSTimestamp > 1.6E12",
    "n = 9007199254740993L",
    `"x-é" LIKE 'it''_' AND größe = 1.`,
    `${"(".repeat(32)}größe${")".repeat(32)}${"+0".repeat(2000)} = 1`,
  ])
    expect(await sql.rolledBack(() => sql.drain(queue, { selector })), selector).toEqual(["wanted"]);
  expect(await sql.drain(queue, { selector: " " })).toEqual(["other", "wanted"]);
});

test("a bad selector's error says what is wrong", async () => {
  const sql = await open();
  for (const [selector, problem] of [
    ["a = 'open", `expected a name or a value, but found "'"`],
    ["a = 1; DROP TABLE b", 'expected an operator or the end, but found ";"'],
    ["a = NULL", 'but found "NULL"'],
    ["(a = 1", "expected ), but found the end"],
    ["a + 1", "expected a condition"],
    ["a < 'b'", "< takes only numbers"],
    ["a = 1 = b", "compares values, not conditions"],
    ["a IN (1)", "expected text in single quotes"],
    ["a IN ('b' 'c')", "expected , or )"],
    ["1 IS NULL", "follow the name"],
    ["a IS 1", "expected NULL"],
    ["a NOT b", "expected BETWEEN, IN or LIKE"],
    ["a BETWEEN 1 OR 2", "expected AND"],
    ["a LIKE 'b' ESCAPE ''", "ESCAPE takes one character"],
    ["a LIKE 'b!' ESCAPE '!'", "ends with its escape character"],
    [`${"(".repeat(33)}a${")".repeat(33)}`, "nested more than 32 deep"],
    ["a".repeat(4097), "longer than 4096 characters"],
  ])
    await expect(sql.receive("local?queue=empty", { selector }), selector).rejects.toThrow(problem);
});
