import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ABSENT, UNAVAILABLE } from "../../../src/model/change.js";
import { canonical } from "../../../src/operations/verify/canonical.js";
import {
  anyText,
  bodies,
  insert,
  messages,
  recipeOf,
  remove,
  SEEDED,
  tableOf,
  templated,
  truncate,
  type,
  update,
} from "./harness.js";

const toReplica = (template: string, settings = {}) =>
  recipeOf({ format: "mine", to: "replica", ...settings }, { "mine/public.orders/insert.hbs": template });
const stepsOf = (recipe, ...changes) => messages(recipe, ...changes).flatMap(({ work }) => work.steps);

describe("the class sql", () => {
  test("writes one statement for each change", async () => {
    const changes = [
      insert(["1", "it's"]),
      update(["1", ABSENT], ["-2", UNAVAILABLE]),
      remove(["-2", ABSENT]),
      truncate(),
    ];
    expect(bodies(await recipeOf({ format: "sql" }), ...changes)).toEqual([
      `INSERT INTO "orders" ("id", "note") VALUES (1, 'it''s');`,
      `UPDATE "orders" SET "id" = -2, "note" = "note" WHERE "id" = 1;`,
      `DELETE FROM "orders" WHERE "id" = -2;`,
      `DELETE FROM "orders";`,
    ]);
  });

  test("quotes for MySQL where the class says so, and names a schema that is not the default", async () => {
    const recipe = await recipeOf(
      { format: "mine", per: "transaction" },
      { "mine/class.yaml": "extends: sql\ndialect: mysql" },
    );
    const table = tableOf(
      [
        ["a`b", type("binary")],
        ["at", type("timestamptz")],
        ["note", type("text")],
      ],
      "x",
      "sales",
    );
    expect(bodies(recipe, insert(["00ff", "2031-02-03T04:05:06Z", "\\'"], table))).toEqual([
      "BEGIN;\nINSERT INTO `sales`.`x` (`a``b`, `at`, `note`) VALUES (X'00ff', '2031-02-03 04:05:06', _utf8mb4 X'5c27');\nCOMMIT;",
    ]);
  });

  test("keeps any text within one literal, whatever its column's type", async () => {
    const recipe = await templated("SELECT {{new.v}}", "application/sql");
    const kinds = fc.constantFrom("text", "integer", "decimal", "boolean", "float", "json");
    const property = fc.property(anyText, kinds, (text, kind) => {
      const [body] = bodies(
        recipe,
        insert(
          ["1", text],
          tableOf([
            ["id", type("integer")],
            ["v", type(kind)],
          ]),
        ),
      );
      const [, hasEscapes, quoted, bare] = /^SELECT (?:(E?)'((?:[^']|'')*)'|(-?[\d.e+-]+))$/s.exec(body);
      const unquoted = quoted?.replaceAll("''", "'");
      expect(bare ?? (hasEscapes ? unquoted.replace(/\\(.)/gs, "$1") : unquoted)).toBe(text);
    });
    fc.assert(property, SEEDED);
  });
});

describe("a function string for a database", () => {
  test("gives any text as a parameter, and ends statements only outside quotes and comments", async () => {
    const recipe = await toReplica(
      `UPDATE {{identifier table}} SET a = ';', b = {{new.note}} /* ; */; CALL p($x$;'$x$, ?id!new?); -- done;`,
    );
    const property = fc.property(fc.option(anyText), (text) => {
      expect(stepsOf(recipe, insert(["1", text]))[0].statements).toEqual([
        { texts: [`UPDATE "orders" SET a = ';', b = `, " /* ; */"], parameters: [{ type: type("text"), text }] },
        { texts: [" CALL p($x$;'$x$, ", ")"], parameters: [{ type: type("integer", "int4"), text: "1" }] },
      ]);
    });
    fc.assert(property, SEEDED);
  });

  test("leaves other operations to the connector, and an empty one applies nothing", async () => {
    expect(stepsOf(await toReplica("-- nothing"), insert(["1", "a"]), remove(["1", ABSENT]))).toEqual([
      { change: expect.objectContaining({ op: "delete" }), address: { schema: "", table: "orders" } },
    ]);
  });

  test.each([
    ["SELECT '{{new.note}}'", /insert.hbs:1: a value stands inside quotes.*Write it bare/],
    ["SELECT 1 -{{new.id}}", /directly follows/],
    ["SELECT 'open", /ends inside/],
    ["SELECT {{identifier new.note}}", /depends on the row/],
  ])("%s is refused", (template, message) => expect(toReplica(template)).rejects.toThrow(message));
});

test.each([
  [{ format: "json" }, /writes application\/json, and a database takes SQL/],
  [{ per: "change" }, /whole transactions/],
  [{ delivery: "best-effort" }, /exactly once/],
  [{ properties: { a: "b" } }, /no place for properties/],
  [{ to: { connection: "replica", convert: ["u2di", "u2none"] } }, /converts one operation twice/],
  [{ to: { connection: "replica", convert: "d2non" } }, /d2none/],
  [{ to: { connection: "replica", table: "a.b.c" } }, /must be TABLE or SCHEMA.TABLE/],
])("a database refuses %j", (settings, message) =>
  expect(recipeOf({ to: "replica", ...settings })).rejects.toThrow(message),
);

test.each([
  ["decimal", "1.50", "1.500000", "15"],
  ["decimal", "-0.00", "0", "0.01"],
  ["bigint", "9007199254740993", "9007199254740993.0", "9007199254740992"],
  ["boolean", "true", "1", "0"],
  ["timestamptz", "2031-02-03T04:05:06Z", "2031-02-03T04:05:06", "2031-02-03T04:05:06.000001Z"],
  ["json", '{"b": 1.0, "a": ["x"]}', '{"a":["x"],"b":1}', '{"a":["x"],"b":"1"}'],
  ["json", "12345678901234567890", "1.234567890123456789e19", "12345678901234567891"],
])("verify takes the %s %s for %s, and not for %s", (kind, text, same, other) => {
  expect([same, other].map((one) => canonical(type(kind), one) === canonical(type(kind), text))).toEqual([true, false]);
});
