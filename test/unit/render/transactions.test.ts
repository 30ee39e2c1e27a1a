import fc from "fast-check";
import { expect, test } from "vitest";
import { parseXml } from "../../support/xsd.js";
import {
  anyText,
  bodies,
  compose,
  insert,
  messages,
  queued,
  recipeOf,
  remove,
  SEEDED,
  templated,
  update,
} from "./harness.js";

const per = "transaction";
const sizeOf = ({ id, key, properties, body }) =>
  Buffer.byteLength([id, key, ...Object.entries(properties).flat(), body].join(""));

const COUNTERS = {
  resultset: (body) => parseXml(body).children.length,
  dbstream: (body) => parseXml(body).children[0].children.length,
  json: (body) => JSON.parse(body).changes.length,
};

// The subscription takes no deletes, so they stand for changes that are filtered out.
const anyChange = fc.oneof(
  anyText.map((note) => insert(["1", note])),
  fc.constant(remove(["1", null])),
);
const anyQueue = fc
  .array(fc.array(anyChange, { minLength: 1, maxLength: 30, size: "max" }), { maxLength: 3 })
  .map((transactions) => queued(...transactions));

test.each(Object.keys(COUNTERS))(
  "%s parts are well-formed, within the limit, numbered, distinct, and the same from any checkpoint",
  async (format) => {
    const recipe = await recipeOf({ format, per, operations: ["insert"] });
    fc.assert(
      fc.property(anyQueue, fc.integer({ min: 800, max: 2000 }), (queue, limit) => {
        const output = compose(recipe, queue, limit);
        expect(output.flatMap(({ changes }) => changes)).toEqual(queue.filter(({ change }) => change.op === "insert"));
        expect(new Set(output.map(({ message }) => message.id)).size).toBe(output.length);
        output.forEach(({ message, changes, checkpoint }, index) => {
          const siblings = output.filter((other) => other.message.properties.XID === message.properties.XID);
          const part = siblings.indexOf(output[index]) + 1;
          expect(message.properties).toMatchObject({ part: `${part}`, lastPart: `${part === siblings.length}` });
          expect(COUNTERS[format](message.body)).toBe(changes.length);
          expect(sizeOf(message)).toBeLessThanOrEqual(limit);
          expect(compose(recipe, queue, limit, checkpoint)).toEqual(output.slice(index + 1));
        });
      }),
      { ...SEEDED, numRuns: 40 },
    );
  },
);

test("a transaction's message has the source as its key and topic, no table, and unsplit key changes", async () => {
  const recipe = await recipeOf({ per, to: "bus", format: "json", properties: { at: "{{commitTime}}" } });
  const [{ body, ...envelope }] = messages(recipe, insert(["1", "a"]), update(["1", "a"], ["2", "a"]));
  expect(JSON.parse(body).changes.map(({ op }) => op)).toEqual(["insert", "update"]);
  expect(envelope).toEqual({
    id: "7301:0/16B3748:0-1",
    key: "shop",
    address: { topic: "shop" },
    contentType: "application/json",
    properties: {
      op: per,
      ODS: "shop",
      ODB: "shopdb",
      XID: "742",
      part: "1",
      lastPart: "true",
      at: "2031-02-03T09:30:00.25Z",
    },
  });
});

test("a trailer that only the last part has counts towards the limit", async () => {
  const files = { "commit.hbs": `{{#if lastPart}}${"-".repeat(500)}{{/if}}` };
  const recipe = await templated("{{new.note}}", "text/plain", files, { per });
  const output = compose(recipe, queued(Array(8).fill(insert(["1", "x".repeat(90)]))), 1000);
  expect(Math.max(...output.map(({ message }) => sizeOf(message)))).toBeLessThanOrEqual(1000);
});

test("a change beyond the limit has a part to itself", async () => {
  const changes = ["a", "x".repeat(2000), "b"].map((note) => insert(["1", note]));
  const output = compose(await recipeOf({ per }), queued(changes), 1000);
  expect(output.map(({ changes }) => changes.length)).toEqual([1, 1, 1]);
});

test.each([
  ["application/json", { "begin.hbs": "[\n", "commit.hbs": "]\n" }, "[1,2]"],
  ["application/x-ndjson", {}, "1\n2"],
  ["text/csv", { "begin.hbs": "id\n" }, "id\n1\n2"],
  ["text/plain", { "begin.hbs": "begin\n", "commit.hbs": "commit\n" }, "begin\n1\n2\ncommit"],
  ['text/plain\nseparator: "; "', { "begin.hbs": "(", "commit.hbs": ")" }, "(1; 2)"],
])("changes in %j are kept apart, and an empty template leaves no gap", async (contentType, files, expected) => {
  const recipe = await templated("{{new.id}}\n", contentType, { ...files, "delete.hbs": "" }, { per });
  expect(bodies(recipe, insert(["1", null]), remove(["9", null]), insert(["2", null]))).toEqual([expected]);
  expect(bodies(recipe, remove(["9", null]))).toEqual([]);
});

test("a part holds a bounded size of rows, however little of them is rendered", async () => {
  const recipe = await recipeOf({ format: "json", per, columns: { mask: ["note"] } });
  const output = compose(recipe, queued(Array(40).fill(insert(["1", "x".repeat(2 ** 20)]))));
  expect(output.map(({ changes }) => changes.length)).toEqual([16, 16, 8]);
});
