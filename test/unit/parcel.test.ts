import fc from "fast-check";
import { expect, test } from "vitest";
import { parcelJson, parcelOf } from "../../src/messaging/parcel.js";

const ROOMY = 2 ** 28;
const anyText = fc.string({ unit: fc.constantFrom("a", "é", "😀", "\0", "\ud83d", '"', "\\", "\n", "u0000") });
const cleaned = (text: string) => Buffer.from(text).toString().replaceAll("\0", "\uFFFD");

test("any message becomes ASCII JSON whose texts a database can hold, with every byte of its body", () => {
  const bodies = fc.oneof(anyText, fc.uint8Array()).map((body) => Buffer.from(body));
  fc.assert(
    fc.property(anyText, anyText, anyText, bodies, (id, name, value, body) => {
      const json = parcelJson(parcelOf({ id, key: null, properties: [[name, value]], body }), ROOMY);
      const parsed = JSON.parse(json);
      expect(json).toMatch(/^[ -\x7f]*$/);
      expect(parsed).toMatchObject({ id: cleaned(id), properties: { [cleaned(name)]: cleaned(value) } });
      expect(parsed.body).not.toContain("\0");
      expect(Buffer.from(parsed.body, parsed.isBinary ? "base64" : "utf8")).toEqual(body);
    }),
    { seed: 8, numRuns: 500 },
  );
});

test("a property keeps its type and its digits", () => {
  const properties = Object.entries({ long: "9007199254740993", whole: "2", text: "2", flag: "true" });
  const types = { long: "integer", whole: "double", flag: "boolean" } as const;
  expect(parcelJson(parcelOf({ key: null, body: "", properties, types }), ROOMY)).toContain(
    '{"long":9007199254740993,"whole":2.0,"text":"2","flag":true}',
  );
});

test.each([
  [16 * 2 ** 20 + 1, ROOMY, /the limit is 16MB/],
  [2 ** 20, 2 ** 19, /the server takes no such packet/],
])("a body of %i bytes, where a call may have %i, is a fault with its beginning", (bytes, mostBytes, reason) => {
  const json = parcelJson(parcelOf({ key: null, properties: [], body: "x".repeat(bytes) }), mostBytes);
  expect(JSON.parse(json)).toMatchObject({ fault: expect.stringMatching(reason), body: "x".repeat(65_536) });
});
