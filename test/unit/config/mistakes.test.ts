import { join } from "node:path";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { loadConfig } from "../../../src/config/load.js";
import { CONNECTIONS, load, refusal, temporaryFolder, withSubscription } from "./support.js";

const PLAIN = withSubscription();

describe("a mistake gives its file, its line and its remedy", () => {
  test.each([
    ["wher: id = 1", "unknown key wher. Did you mean where?"],
    ["columns: { maks: [card] }", "unknown key maks. Did you mean mask?"],
    ["columns: { hidden: [card] }", "unknown key hidden. Choose from: include, exclude, mask, hash, hashKey, rename."],
    ["per: transactoin", "per must be one of change, transaction. Did you mean transaction?"],
    ["operations: [insert, updat]", "Did you mean update?"],
    ["operations: []", "operations must name an operation"],
    ["format: jsno", "there is no function-string class jsno. Did you mean json?"],
    ["where: id == 1", "where: unexpected == at character 4 of the expression. Compare with a single =."],
    ["when: region like 'a' escape ''", "when: ESCAPE takes one character"],
    ['where: ""', "where must not be empty"],
    ["where: note = 'a: b'", "put quotes around a value with :"],
    ["columns: { hash: [card] }", "hash needs a hashKey. Add a long random hashKey"],
    ["properties: { table: x }", "Repcast sets table itself. Choose another name."],
    ['properties: { a: "{{tabel}}" }', "Did you mean table?"],
    ["properties: { a: {{table}} }", "a value starts with {{. Put quotes around a template"],
    ["delivery: exactly-one", "Did you mean exactly-once?"],
    ["per:\u00A0change", "a no-break space stands where YAML needs a plain one"],
    ["<<: usual", "<< is followed by text. Name a map's anchor"],
    ["to: bus", "this key is given twice. Keep one."],
    ["TO: bus", "to is given twice. Keep one."],
    ["columns: { exclude: [*] }", 'a value starts with *. Put quotes around a pattern, as in "*".'],
    ["columns: { exclude: *_id }", "a value starts with *"],
  ])("%s", async (line, message) => {
    const refused = await refusal(withSubscription("start: now", line));
    expect(refused).toMatch(/^repcast.yaml:10: /);
    expect(refused).toContain(message);
  });

  test.each([
    ["to: archive", "to: archiv", "repcast.yaml:8: there is no connection archiv. Did you mean archive?"],
    ["to: archive", "to: { connection: bus, topik: }", "repcast.yaml:8: unknown key topik. Did you mean topic?"],
    ["    to: archive\n", "", "repcast.yaml:6: to is missing. Add it, as text or a map"],
    ["    to:", "\tto:", "repcast.yaml:8: a tab is used to indent. Indent with spaces."],
    ["connection: shop", "connection: archive", "repcast.yaml:7: archive cannot be a source. Choose from: shop, bus."],
    ["[orders]", "[a.b.c]", "repcast.yaml:7: a.b.c is not a table name or pattern"],
    ["[orders]", "[{ name: orders, kye: id }]", "repcast.yaml:7: unknown key kye. Did you mean key?"],
    ["kafka:", "kafak:", "repcast.yaml:3: bus: the URL's scheme kafak: is unknown. Did you mean kafka:?"],
    [
      "file:events.jsonl",
      "{ url: 'file:a', timeuot: 5s }",
      "repcast.yaml:4: unknown key timeuot. Did you mean timeout?",
    ],
    ["file:events.jsonl", "{ url: 'file:a', timeout: 5ms }", "repcast.yaml:4: timeout must be between 1s and 24h"],
    ["  orders:", "  big orders:", "repcast.yaml:6: big orders is not a usable name"],
    ["connections:", "queue: { retain: 24 }\nconnections:", "repcast.yaml:1: retain must be a duration with its unit"],
    ["connections:", "queue: { maxSize: 5KB }\nconnections:", "repcast.yaml:1: maxSize must be at least 1MB"],
    ["connections:", "functionStrings: none\nconnections:", "repcast.yaml:1: there is no folder none"],
  ])("%j as %j", async (right, wrong, message) => {
    expect(await refusal(PLAIN.replace(right, wrong))).toContain(message);
  });

  test("several are reported together", async () => {
    expect(await refusal(withSubscription("pre: change", "onEror: skip"))).toBe(
      "repcast.yaml:9: unknown key pre. Did you mean per?\nrepcast.yaml:10: unknown key onEror. Did you mean onError?",
    );
  });

  test("a subscription cannot be renamed from one that still exists", async () => {
    const other = "  other: { from: { connection: shop, tables: t }, to: bus }\n";
    expect(await refusal(withSubscription("renamedFrom: other") + other)).toContain(":9: other is still used");
  });

  test("a file that is missing, empty, a folder or not UTF-8 is named", async () => {
    await expect(loadConfig(join(temporaryFolder(), "none.yaml"))).rejects.toThrow("Write one with repcast init URL");
    await expect(loadConfig(temporaryFolder())).rejects.toThrow("It must be a readable text file");
    expect(await refusal("")).toContain("repcast.yaml:1: connections is missing");
    expect(await refusal(Buffer.from(`\uFEFF${PLAIN}`, "utf16le"))).toContain("saved as UTF-8");
  });

  test("a damaged file loads or is refused with a line, and never crashes", async () => {
    const whole = withSubscription("where: a = 1", "columns: { mask: [a], rename: { a: b } }", "properties: { a: b }");
    const damage = fc.constantFrom("", ..."{}[]:,\"'&*!|>-?#\n ", "${", "<<: ", "~");
    await fc.assert(
      fc.asyncProperty(fc.nat(whole.length), fc.nat(12), damage, async (at, length, text) => {
        const outcome = await load(whole.slice(0, at) + text + whole.slice(at + length)).then(
          () => "loaded",
          (error) => `${error.kind} ${error.message}`,
        );
        expect(outcome).toMatch(/^loaded$|^configuration \S+repcast.yaml:\d+: /);
      }),
      { seed: 20310203, numRuns: 500 },
    );
  });
});

describe("valid YAML that would lose a part of what was typed is refused", () => {
  test.each([
    [withSubscription("where: ! deleted"), ":9: a value starts with !"],
    [withSubscription("columns: { rename: { card:number } }"), ":9: something within { } is not a key with its value"],
    [withSubscription("columns: { mask: card, notes }"), "[ ] around a list"],
    ["connections: { bus: kafka://k1:9092,k2:9092 }", "quotes around a value that holds a comma"],
    [withSubscription("columns: { rename: { card: } }"), ":9: card is missing"],
    [`${PLAIN}  forgotten:\n`, ":9: forgotten is missing"],
  ])("$1", async (content, message) => expect(await refusal(content)).toContain(message));
});

test.each([
  "postgres://repcast:hunter2@db:port/shop",
  "postgress://repcast:hunter2@db/shop",
  "repcast:hunter2@db/shop",
  "kafka://repcast:hunter2%@k1",
  "amqp://repcast:hunter2@",
  "{ url: postgres://repcast:a,hunter2@db/shop }",
  "{ url: kafka://k1, sasl: { username: u, password: a,hunter2 } }",
  "{ url: kafka://k1, sasl: { username: u, password:hunter2 } }",
  "{ url: kafka://k1, sasl: { username: u, password: *hunter2 } }",
  "{ url: kafka://k1, sasl: { username: u, password: !hunter2 } }",
  '{ url: kafka://k1, sasl: { username: u, password: "\\hunter2" } }',
  "{ url: kafka://k1, sasl: { username: u, password: [hunter2] } }",
  "{ url: kafka://k1, sasl: { mechanism: hunter2 } }",
  "{ url: kafka://k1, sasl: hunter2 }",
])("the error for %s holds no secret", async (connection) => {
  expect(await refusal(`${CONNECTIONS}  other: ${connection}\n`)).toMatch(/^repcast.yaml:5: (?!.*hunter2)/s);
});

describe("limits", () => {
  const lines = (count: number, line: (index: number) => string) =>
    Array.from({ length: count }, (_, index) => line(index)).join("\n");
  const doubling = `a0: &a0 [x]\n${lines(60, (n) => `a${n + 1}: &a${n + 1} [*a${n}, *a${n}]`)}`;
  const merging = `a0: &a0 { x: y }\n${lines(60, (n) => `a${n + 1}: &a${n + 1} { <<: [*a${n}, *a${n}] }`)}`;

  test.each([
    ["a huge file", "#".repeat(5 * 2 ** 20), "it is larger than 4MB"],
    ["aliases that double at each step", doubling, "Use fewer aliases"],
    ["merges that double at each step", merging, "Use fewer aliases"],
    ["a map merged into itself", "a: &a { <<: *a }", "Use fewer aliases"],
    ["too many aliases", `a: &a x\n${lines(20_000, (n) => `a${n}: *a`)}`, "more than 1000 aliases"],
    ["endless nesting", `data: ${"[".repeat(50_000)}`, "repcast.yaml:1: "],
  ])("refuses %s", async (_, content, message) => expect(await refusal(content)).toContain(message));

  test("of very many mistakes, the first 20 are reported", async () => {
    expect((await refusal(lines(50_000, (n) => `key${n}: x`))).split("\n")).toHaveLength(20);
  });
});

test.each([
  ["to: rabbit, delivery: exactly-once", "rabbit can neither store a checkpoint nor drop a repeat"],
  ["to: screen, delivery: exactly-once", "standard output"],
  ["to: archive, delivery: exactly-once", "events.jsonl"],
  ["to: { connection: bus, tombstones: true }, per: transaction", "Remove tombstones, or use per: change."],
])("%s cannot be honoured", async (settings, message) => {
  const from = "from: { connection: shop, tables: [orders] }";
  const connections = `${CONNECTIONS}  rabbit: amqp://mq.example.com\n  screen: file:-\n`;
  const own = settings.replace("to: rabbit", "to: { connection: rabbit, queue: q }");
  const refused = await refusal(
    `${connections}subscriptions:\n  one: { ${from}, to: archive }\n  two: { ${from}, ${own} }\n`,
  );
  expect(refused).toMatch(/^repcast.yaml:9: /);
  expect(refused).toContain(message);
});
