import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ABSENT, type Change, type Row, UNAVAILABLE } from "../../../src/model/change.js";
import { deletion, insert, SEEDED, selectorOf, TRUNCATE, tableOf, update } from "./support.js";

const row = (region: string | null, price = "100"): Row => ["1", region, price, "4111"];
const [EU, US] = [row("EU"), row("US")];

async function opsOf(settings: Record<string, unknown>, ...changes: Change[]) {
  const selector = await selectorOf(settings);
  return changes.map((change) => selector.select(change)?.op);
}

describe("where", () => {
  const where = "region = 'EU'";

  test("takes the rows for which it is true, and every truncate", async () => {
    const taken = await opsOf({ where }, insert(EU), update(EU, EU), deletion(EU), TRUNCATE);
    expect(taken).toEqual(["insert", "update", "delete", "truncate"]);
    const left = await opsOf({ where }, insert(US), insert(row(null)), update(US, row(null)), deletion(US));
    expect(left).toEqual([undefined, undefined, undefined, undefined]);
  });

  test("a row that moves in is an insert, and one that moves out a delete, without the image outside", async () => {
    const selector = await selectorOf({ where });
    expect(selector.select(update(US, EU))).toEqual(insert(EU));
    expect(selector.select(update(EU, row(null)))).toEqual(deletion(EU));
  });

  test("a copy kept from the messages equals the rows that belong", async () => {
    const selector = await selectorOf({ where });
    const state = fc.option(fc.constantFrom(EU, US, row(null), row("EU", "5")));
    fc.assert(
      fc.property(fc.array(state), (states) => {
        let [stored, copy]: (Row | null)[] = [null, null];
        for (const next of states) {
          const change = stored && next ? update(stored, next) : stored ? deletion(stored) : next && insert(next);
          const message = change && selector.select(change);
          if (message) expect(message.old).toEqual(copy);
          [stored, copy] = [next, message ? message.new : copy];
          expect(copy).toEqual(stored?.[1] === "EU" ? stored : null);
        }
      }),
      SEEDED,
    );
  });

  test("operations filters both the source's operation and the delivered one", async () => {
    const moves = [update(US, EU), update(EU, US)];
    expect(await opsOf({ where, operations: ["insert", "delete"] }, ...moves)).toEqual([undefined, undefined]);
    expect(await opsOf({ where, operations: ["update"] }, ...moves)).toEqual([undefined, undefined]);
    expect(await opsOf({ where, operations: ["insert", "update"] }, ...moves)).toEqual(["insert", undefined]);
  });

  test("sees a column's real name and value, whatever the column rules", async () => {
    const columns = { mask: ["card"], rename: { region: "area" } };
    expect(await opsOf({ where: `CARD = '4111' and "region" = 'EU'`, columns }, insert(EU))).toEqual(["insert"]);
  });
});

describe("when", () => {
  test("compares the two images exactly", async () => {
    const when = "op <> 'update' or new.price > old.price * 1.05";
    const changes = [update(EU, row("EU", "105.00")), update(EU, row("EU", "105.01")), insert(EU), TRUNCATE];
    expect(await opsOf({ when }, ...changes)).toEqual([undefined, "update", "insert", "truncate"]);
  });

  test("a bare column is the new value, or the old one for a delete", async () => {
    const ops = await opsOf({ when: "region = 'EU'" }, update(US, EU), update(EU, US), deletion(EU), TRUNCATE);
    expect(ops).toEqual(["update", undefined, "delete", undefined]);
  });

  test("an image that does not exist is NULL", async () => {
    const ops = await opsOf({ when: "OLD.id is null or NEW.id is null" }, insert(EU), update(EU, EU), deletion(EU));
    expect(ops).toEqual(["insert", undefined, "delete"]);
  });

  test("sees the change that where made", async () => {
    const settings = { where: "region = 'EU'", when: "OP in ('INSERT') and old.region is null" };
    expect(await opsOf(settings, update(US, EU), update(EU, EU))).toEqual(["insert", undefined]);
  });

  test("a column named op is reached with its image or in quotes", async () => {
    const table = tableOf("orders", { op: "text" });
    const selector = await selectorOf({ when: `op = 'insert' and new.op = 'x' and "op" = 'x'` }, table);
    expect(selector.select(insert(["x"], table))?.op).toBe("insert");
  });
});

describe("old values", () => {
  test.each([
    [{ where: "REGION = 'EU'" }, ["region"]],
    [{ where: "region = 'EU'", operations: ["insert", "truncate"] }, []],
    [{ when: "new.price > 5" }, []],
    [{ when: "price > 5" }, ["price"]],
    [{ when: "price > 5", operations: ["insert", "update"] }, []],
    [{ when: "op = 'delete' or price > 5" }, []],
    [{ when: "op = 'update' and new.price > old.price" }, ["price"]],
  ])("%j needs those of %j", async (settings, columns) => {
    expect((await selectorOf(settings)).oldValueNeeds.map(({ column }) => column)).toEqual(columns);
  });

  test.each([ABSENT, UNAVAILABLE] as const)("a value left out of the log (%i) is never taken for NULL", async (gap) => {
    const selector = await selectorOf({ where: "region is null" });
    const failure = { kind: "event", message: expect.stringMatching(/region that the log left out. Make the table/) };
    expect(() => selector.select(insert(["1", gap, "5", null]))).toThrow(expect.objectContaining(failure));
  });
});

test.each([
  [{ where: "regoin = 'EU'" }, "repcast.yaml:6: where: public.orders has no column regoin. Did you mean region?"],
  [{ where: 'region = "EU"' }, "Text takes single quotes."],
  [{ where: "new.region = 'EU'" }, "Use when for changes."],
  [{ when: "op = 'updte'" }, "when: op is never 'updte'. Did you mean update?"],
  [{ when: "op = 'insert' or prize > 1", operations: ["insert"] }, "has no column prize. Did you mean price?"],
])("%j is refused with its remedy", async (settings, message) => {
  await expect(selectorOf(settings)).rejects.toThrow(message);
});
