import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { ABSENT, UNAVAILABLE } from "../../../src/model/change.js";
import { captureFilter } from "../../../src/select/capture-filter.js";
import { selectionOf } from "../config/support.js";
import { bound, deletion, insert, namesOf, ORDERS, SEEDED, selectorOf, tableOf, update } from "./support.js";

const UNTRACED = { traceRenames: (table) => table, onUnwanted: () => undefined };
const ROW = ["1", "EU", "5.00", "4111"];

describe("column rules", () => {
  test("include keeps the table's order, and the key follows its column", async () => {
    const selector = await selectorOf({ columns: { include: ["card", "PRICE"] } }, { ...ORDERS, key: [3] });
    expect(selector.table).toMatchObject({ columns: [{ name: "price" }, { name: "card" }], key: [1] });
    expect(selector.select(insert(ROW)).new).toEqual(["5.00", "4111"]);
  });

  test.each(["mask", "hash"])("%s keeps NULL, and a value that the log left out, as they are", async (rule) => {
    const selector = await selectorOf({ columns: { [rule]: ["region", "price", "card"], hashKey: "k" } });
    const row = ["1", null, ABSENT, UNAVAILABLE] as const;
    expect(selector.select(update(row, row))).toMatchObject({ old: row, new: row });
  });

  test("hash is the HMAC-SHA-256 of RFC 4231, and keeps the key", async () => {
    const selector = await selectorOf({ columns: { hash: ["id"], hashKey: "Jefe" } });
    const { new: row, table } = selector.select(insert(["what do ya want for nothing?", "EU", "5", null]));
    expect(row[0]).toBe("5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843");
    expect(table.key).toEqual([0]);
    expect(table.columns[0].type.kind).toBe("text");
  });

  test.each(["exclude", "mask"])("%s on a part of the key leaves no key", async (rule) => {
    const selector = await selectorOf({ columns: { [rule]: ["region"] } }, { ...ORDERS, key: [0, 1] });
    expect(selector.table.key).toEqual([]);
  });

  test("of several rules for a column, the one that hides most applies", async () => {
    const columns = { exclude: ["region"], mask: ["region", "card"], hash: ["card"], hashKey: "k" };
    expect((await selectorOf({ columns })).select(insert(ROW)).new).toEqual(["1", "5.00", "****"]);
  });

  test("a name without quotes hides every column that it could mean", async () => {
    const table = tableOf("orders", { id: "integer", Email: "text", EMAIL: "text" });
    const shown = async (name: string) => namesOf((await selectorOf({ columns: { exclude: [name] } }, table)).table);
    expect(await shown("email")).toEqual(["id"]);
    expect(await shown('"Email"')).toEqual(["id", "EMAIL"]);
  });

  test("rename may swap names, and does not move a mask", async () => {
    const selector = await selectorOf({ columns: { mask: ["card"], rename: { card: "region", region: "card" } } });
    expect(namesOf(selector.table)).toEqual(["id", "card", "price", "region"]);
    expect(selector.select(insert(ROW)).new).toEqual(["1", "EU", "5.00", "****"]);
  });

  test("rename cannot give two columns one name", async () => {
    await expect(selectorOf({ columns: { rename: { card: "id" } } })).rejects.toThrow("two columns named id");
  });
});

describe("the capture filter", () => {
  const filterOf = async (...settings: Record<string, unknown>[]) =>
    captureFilter(await Promise.all(settings.map(selectionOf)), UNTRACED).reduce;

  test("stores neither a column that no subscription reads, nor a value that all of them mask", async () => {
    const filter = await filterOf(
      { columns: { exclude: ["region"], mask: ["card"] } },
      { columns: { include: ["id"] } },
    );
    const stored = filter(update(ROW, ROW));
    expect(namesOf(stored.table)).toEqual(["id", "price", "card"]);
    expect([stored.old, stored.new]).toEqual(Array(2).fill(["1", "5.00", "****"]));
  });

  test("stores a hidden column that a condition reads", async () => {
    const filter = await filterOf({ columns: { include: ["id"] }, where: "region = 'EU'", when: "old.price > 1" });
    expect(filter(insert(ROW)).new).toEqual(["1", "EU", "5.00"]);
  });

  test("does not take op for the column of that name", async () => {
    const filter = await filterOf({ columns: { exclude: ["op"] }, when: "op = 'insert'" });
    expect(filter(insert(["1", "secret"], tableOf("orders", { id: "integer", op: "text" }))).new).toEqual(["1"]);
  });

  test("drops the operations and tables that nobody takes, and reports such a table once", async () => {
    const onUnwanted = vi.fn();
    const filter = captureFilter([await selectionOf({ operations: ["insert"] })], { ...UNTRACED, onUnwanted }).reduce;
    const other = insert(ROW, { ...ORDERS, name: "other" });
    expect([deletion(ROW), other, other, insert(ROW)].map(filter)).toEqual([
      undefined,
      undefined,
      undefined,
      insert(ROW),
    ]);
    expect(onUnwanted.mock.calls).toEqual([[other.table]]);
  });

  test.each(["exclude", "mask"])("a table's own key under %s is null, and its value is not stored", async (rule) => {
    const selection = await selectionOf({ tables: [{ name: "orders", key: ["card"] }], columns: { [rule]: ["card"] } });
    const stored = captureFilter([selection], UNTRACED).reduce(insert(ROW));
    expect(stored.new).not.toContain("4111");
    expect(bound(selection, stored.table)).toMatchObject({ table: { key: [] }, oldValueNeeds: [] });
  });

  test("a later condition is refused a value that was stored masked", async () => {
    const stored = (await filterOf({ columns: { mask: ["card"] } }))(insert(ROW));
    await expect(selectorOf({ where: "card <> '1'" }, stored.table)).rejects.toThrow("was masked when this change");
  });

  test("changes no subscription's messages, and those hold no hidden value", async () => {
    const names = namesOf(ORDERS);
    const some = fc.subarray(names, { maxLength: 2 });
    const maybe = <Value>(values: fc.Arbitrary<Value>) => fc.option(values, { nil: undefined, freq: 2 });
    const subscription = fc.record({
      tables: maybe(fc.subarray(names, { minLength: 1 })).map((key) => [{ name: "orders", key }]),
      where: maybe(fc.constantFrom("region = 'EU'", "card is not null")),
      when: maybe(fc.constant("op <> 'update' or new.price > old.price")),
      columns: fc.record({
        include: maybe(fc.subarray(names, { minLength: 1 })),
        exclude: some,
        mask: some,
        hash: some,
        hashKey: fc.constant("k"),
      }),
    });
    const [old, row] = [
      ["1.0", "US", "2.0", "x4111"],
      ["1.00", "EU", "3.0", "x4222"],
    ];
    await fc.assert(
      fc.asyncProperty(fc.array(subscription, { minLength: 1, maxLength: 3 }), async (all) => {
        const selections = await Promise.all(all.map(selectionOf));
        const stored = captureFilter(selections, UNTRACED).reduce(update(old, row));
        selections.forEach((selection, index) => {
          const message = bound(selection, stored.table).select(stored);
          expect(message).toEqual(bound(selection).select(update(old, row)));
          const { include = names, exclude, mask, hash } = all[index].columns;
          const isHidden = (name: string) => !include.includes(name) || [...exclude, ...mask, ...hash].includes(name);
          const hidden = [old, row].flatMap((image) => image.filter((_, at) => isHidden(names[at])));
          for (const value of hidden) expect(JSON.stringify(message ?? null)).not.toContain(`"${value}"`);
        });
      }),
      { ...SEEDED, numRuns: 100 },
    );
  });
});
