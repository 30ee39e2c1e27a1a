import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { rulesFor } from "../../../src/select/selection.js";
import { matchesTable, parseTablePattern, patternFor } from "../../../src/select/table-pattern.js";
import { selectionOf } from "../config/support.js";
import { insert, namesOf, ORDERS, SEEDED, selectorOf } from "./support.js";

const NAMING = { defaultSchema: "public", foldsCase: true };
const matches = (pattern: string, schema: string, name: string) =>
  matchesTable(parseTablePattern(pattern, NAMING), { schema, name });

describe("table patterns", () => {
  test.each([
    ["orders", "public", "orders", true],
    ["orders", "sales", "orders", false],
    ["Sales . ORDERS", "sales", "orders", true],
    ["Orders", "public", "Orders", false],
    ["Ärzte_ALT", "public", "Ärzte_alt", true],
    ['"East-1"."Order.Lines"', "East-1", "Order.Lines", true],
    ['"a""b"', "public", 'a"b', true],
    ["*", "public", "Orders", true],
    ["*", "sales", "orders", false],
    ["*.*", "sales", "orders", true],
    ['"*"', "public", "orders", false],
    ["a_b", "public", "axb", false],
  ])("%s against %s.%s is %s", (pattern, schema, name, isMatch) => {
    expect(matches(pattern, schema, name)).toBe(isMatch);
  });

  test.each(["", "a.b.c", "a.", "a,b", "a b", '"a', '""'])("'%s' is refused", (pattern) => {
    expect(() => parseTablePattern(pattern, NAMING)).toThrow("is not a table name or pattern. Write one for each");
  });

  test("* stands for any run of characters", () => {
    const textOf = (...units: string[]) => fc.string({ unit: fc.constantFrom(...units), minLength: 1, maxLength: 6 });
    fc.assert(
      fc.property(textOf("a", "b", "*"), textOf("a", "b"), (pattern, name) => {
        expect(matches(pattern, "public", name)).toBe(new RegExp(`^${pattern.replaceAll("*", ".*")}$`).test(name));
      }),
      { ...SEEDED, numRuns: 2000 },
    );
  });

  test("every table has a pattern that selects it and no other", () => {
    const part = fc.string({ unit: fc.constantFrom(...'aA1.*", \nÄ'), minLength: 1, maxLength: 4 });
    fc.assert(
      fc.property(part, part, part, (schema, name, other) => {
        expect(matches(patternFor({ schema, name }), schema, name)).toBe(true);
        expect(matches(patternFor({ schema, name }), schema, other)).toBe(other === name);
      }),
      SEEDED,
    );
  });

  test("from.exclude wins over tables", async () => {
    const selection = await selectionOf({ tables: ["*", "audit_log"], exclude: ["audit_*"] });
    expect(rulesFor(selection, { schema: "public", name: "audit_log" })).toBeUndefined();
    expect(rulesFor(selection, ORDERS)).toBeDefined();
  });
});

describe("a table's own settings", () => {
  test("replace where and when, for that table alone", async () => {
    const tables = [{ name: "orders", where: "id = 2", when: "id = 3" }, "*"];
    const selection = await selectionOf({ tables, where: "id = 0", when: "id = 1" });
    expect(rulesFor(selection, ORDERS)).toMatchObject({ where: { text: "id = 2" }, when: { text: "id = 3" } });
    const others = rulesFor(selection, { schema: "public", name: "lines" });
    expect(others).toMatchObject({ where: { text: "id = 0" }, when: { text: "id = 1" } });
  });

  test("win over a pattern's, in whichever order they stand", async () => {
    const tables = [
      { name: "orders", key: ["card"] },
      { name: "ord*", key: ["region"], where: "id = 1" },
    ];
    for (const order of [tables, tables.toReversed()]) {
      const rules = rulesFor(await selectionOf({ tables: order }), ORDERS);
      expect(rules).toMatchObject({ key: [{ text: "card" }], where: { text: "id = 1" } });
    }
  });

  test("replace include, and cannot show what the subscription hides", async () => {
    const selector = await selectorOf({
      tables: [{ name: "orders", columns: { include: ["region", "price", "card"], mask: ["region"] } }],
      columns: { include: ["id"], exclude: ["price"], mask: ["card"] },
    });
    expect(namesOf(selector.table)).toEqual(["region", "card"]);
    expect(selector.select(insert(["1", "EU", "5", "4111"])).new).toEqual(["****", "****"]);
  });

  test("key takes its columns in order and once each, and needs their old values", async () => {
    const selector = await selectorOf({ tables: [{ name: "orders", key: ["card", "region", "CARD"] }] });
    expect(selector.table.key).toEqual([3, 1]);
    expect(selector.oldValueNeeds).toContainEqual(expect.objectContaining({ column: "region", setting: "key" }));
  });

  test("a misspelt key column is refused with the nearest one", async () => {
    await expect(selectorOf({ tables: [{ name: "orders", key: ["regoin"] }] })).rejects.toThrow(
      /repcast.yaml:6: key: public.orders has no column regoin. Did you mean region\?$/,
    );
  });

  test("given twice are refused, since one would be lost", async () => {
    const tables = [
      { name: "orders", where: "id = 1" },
      { name: "public.ORDERS", where: "id = 2" },
    ];
    await expect(selectionOf({ tables })).rejects.toThrow("public.ORDERS has settings twice. Join them");
  });
});
