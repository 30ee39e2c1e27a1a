import fc from "fast-check";
import { expect, test } from "vitest";
import { anyText, bodies, insert, SEEDED, tableOf, templated, textThatFitsXml, type } from "./harness.js";

const TABLE = tableOf([["id", type("integer")], ...["a", "b", "c"].map((name) => [name, type("text")])]);
const ascii = fc.string({ unit: fc.constantFrom(..."ab1 <>&]\"'\\,;|\t\r\n"), maxLength: 3 });
// Around the longest text that is copied, and the size of the space that a message is made in.
const long = fc.tuple(fc.constantFrom("x", "€"), fc.constantFrom(80, 81, 21_800, 65_500, 70_000));
const valueOr = (odd) =>
  fc.option(
    fc.oneof(
      ascii,
      ascii,
      odd,
      long.map(([unit, count]) => unit.repeat(count)),
    ),
  );

const CLASSES = [
  ["application/xml", ["<r>", "</r>"], "<é>{{new.#}}</é>", textThatFitsXml],
  ["application/xml", ["<r>", "</r>"], '{{#if new.#}}<v is="{{new.#}}"/>{{else}}<none/>{{/if}}', textThatFitsXml],
  ["application/xml", ["<r>", "</r>"], "{{#unless (isNull new.#)}}<v>{{new.#}}</v>{{/unless}}", anyText],
  ["application/xml", ["<r>", "</r>"], "<![CDATA[{{new.#}}]]>]{{new.#}}>", textThatFitsXml],
  ["application/json", ["[", "0]"], "{{new.#}},", anyText],
  ["application/json", ["[", "0]"], '"{{new.#}} {{json new}}",', anyText],
  ["text/csv", ["", "0"], '{{new.#}},"{{new.#}}",', anyText],
  ["text/plain", ["", "."], `${"😀".repeat(9000)}{{new.#}}`, anyText],
];

test.for(CLASSES)(
  "a long template of %s gives what its short parts give, case %#",
  async ([contentType, ends, part, odd]) => {
    const [begin, end] = ends;
    const partFor = (name: string) => part.replaceAll(".#", `.${name}`);
    const whole = await templated(begin + ["a", "b", "c"].map(partFor).join("") + end, contentType);
    const parts = await Promise.all(["a", "b", "c"].map((name) => templated(begin + partFor(name) + end, contentType)));
    const value = valueOr(odd);
    const property = fc.property(value, value, value, (...values) => {
      const change = insert(["1", ...values], TABLE);
      const middles = parts.map((recipe) => bodies(recipe, change)[0].slice(begin.length, -end.length));
      expect(bodies(whole, change)[0] === begin + middles.join("") + end).toBe(true);
    });
    fc.assert(property, { ...SEEDED, numRuns: 60 });
  },
);

test("an object holds each value, whatever its length", async () => {
  const recipe = await templated('{"id":{{id}},"xid":{{xid}},"row":{{new}} }', "application/json");
  const value = valueOr(anyText);
  const property = fc.property(value, value, value, (a, b, c) => {
    expect(JSON.parse(bodies(recipe, insert(["1", a, b, c], TABLE))[0]).row).toEqual({ id: 1, a, b, c });
  });
  fc.assert(property, SEEDED);
});
