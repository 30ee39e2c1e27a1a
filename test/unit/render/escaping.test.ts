import fc from "fast-check";
import { expect, test } from "vitest";
import { ABSENT, UNAVAILABLE } from "../../../src/model/change.js";
import { parseXml } from "../../support/xsd.js";
import {
  anyName,
  anyText,
  bodies,
  insert,
  SEEDED,
  tableOf,
  templated,
  textThatFitsXml,
  type,
  update,
} from "./harness.js";

const XML = "application/xml";
const JSON_TYPE = "application/json";
const render = (recipe, note) => bodies(recipe, insert(["1", note]))[0];
const element = (text, attributes = {}) => ({ name: "a", attributes, children: [], text });

test.each([
  ["<a>{{new.note}}</a>", (v) => element(v)],
  ["<a>[{{new.note}}>{{new.note}}]></a>", (v) => element(`[${v}>${v}]>`)],
  ["<a>?note!new?{{#if new.id}}{{new.note}}{{/if}}</a>", (v) => element(v + v)],
  [`<a b="{{new.note}}" c='>{{new.note}}'/>`, (v) => element("", { b: v, c: `>${v}` })],
  ["<a><![CDATA[{{new.note}}{{new.note}}{{new.note}}]]></a>", (v) => element(v + v + v)],
  ["<a><![CDATA[]]{{new.note}}.{{new.note}}]>]]></a>", (v) => element(`]]${v}.${v}]>`)],
  ["<a><!--{{new.note}}-{{new.note}}{{new.note}}-->{{new.note}}</a>", (v) => element(v)],
  ['<?xml version="1.0"?><!-- " --><a>{{new.note}}</a>', (v) => element(v)],
])("no value changes the structure of %s", async (template, expected) => {
  const recipe = await templated(template, XML);
  fc.assert(
    fc.property(textThatFitsXml, (note) => {
      expect(parseXml(render(recipe, note))).toEqual(expected(note));
    }),
    { ...SEEDED, examples: [["]]"], [""], ["-"], [">"], ["]"]] },
  );
});

test("any column can name an element or an attribute", async () => {
  const recipe = await templated(
    '<a{{#each new}} {{@key}}="{{this}}"{{/each}}>{{#each columns}}<{{name}}/>{{/each}}</a>',
    XML,
  );
  fc.assert(
    fc.property(anyName, (name) => {
      const { attributes, children } = parseXml(bodies(recipe, insert(["v"], tableOf([[name, type("text")]])))[0]);
      expect(attributes).toEqual({ [children[0].name]: "v" });
      expect(children[0].name).not.toBe("xmlns");
    }),
    { ...SEEDED, examples: [["xmlns"]] },
  );
});

test("text that XML cannot carry is base64 as an element's whole content", async () => {
  expect(render(await templated('<a b="1">{{new.note}}</a>', XML), "\x01")).toBe('<a b="1" encoding="base64">AQ==</a>');
});

test.each([
  '<a b="{{new.note}}"/>',
  "<a>note: {{new.note}}</a>",
  "<a><![CDATA[{{new.note}}]]></a>",
  '<a encoding="utf-8" id="{{id}}">{{new.note}}</a>',
])("text that XML cannot carry fails its event in %s", async (template) => {
  const recipe = await templated(template, XML);
  expect(() => render(recipe, "\x01")).toThrow(/public.orders \{"id":1\}: a value holds a control character/);
});

test("no value changes the structure of JSON, in a string or bare", async () => {
  const recipe = await templated(
    String.raw`{"in": "\"{{new.note}}\\", "bare": {{new.note}}, "row": {{new}}, "text": "{{new}}", "json": {{json new.note}} }`,
    JSON_TYPE,
  );
  fc.assert(
    fc.property(fc.option(anyText), (note) => {
      const row = { id: 1, note };
      const expected = { in: `"${note ?? ""}\\`, bare: note, row, text: JSON.stringify(row), json: note };
      expect(JSON.parse(render(recipe, note))).toEqual(expected);
    }),
    SEEDED,
  );
});

test("a JSON column's line breaks do not split a line of NDJSON", async () => {
  const recipe = await templated("{{new}}", "application/x-ndjson");
  const table = tableOf([["c", type("json")]]);
  expect(bodies(recipe, insert(['[\n"a\\nb"\n]'], table))).toEqual(['{"c":[ "a\\nb" ]}']);
});

/** One record by RFC 4180, with null for a field that has neither text nor quotes. */
function parseCsv(line) {
  const fields = [...`${line},`.matchAll(/(?:"((?:[^"]|"")*)"|([^",\r\n]*)),/gy)];
  expect(fields.map(([whole]) => whole).join("")).toBe(`${line},`);
  return fields.map(([, quoted, bare]) => quoted?.replaceAll('""', '"') ?? (bare || null));
}

test("no value changes the fields of CSV, and NULL differs from the empty text", async () => {
  const recipe = await templated(
    '{{#each new}}{{this}}{{#unless @last}},{{/unless}}{{/each}},"""{{new.note}}{{new.id}}",{{#if new.note}}{{new.note}}{{/if}},end',
    "text/csv",
  );
  fc.assert(
    fc.property(fc.option(anyText), (note) => {
      expect(parseCsv(render(recipe, note))).toEqual(["1", note, `"${note ?? ""}1`, note, "end"]);
    }),
    SEEDED,
  );
});

test.each([
  ["text/csv", "{{new.id}}{{new.note}}", /shares a field.*double quotes/],
  ["text/csv", "#{{new.note}}", /shares a field/],
  ["text/csv", "{{new.note}} EUR,1", /shares a field/],
  ["text/csv", "{{#if new.id}}#{{/if}}{{new.note}}", /shares a field/],
  ["text/csv", '"{{new.note}}', /ends inside a quoted field/],
  [XML, "<a b={{new.note}}/>", /has no quotes.*between quotes/],
  [XML, '<a b="1" {{new.note}}="2"/>', /names an attribute/],
  [XML, "<?pi {{new.note}}?><a/>", /inside a processing instruction/],
  [XML, '<a {{#if new.note}}b="{{/if}}{{new.id}}"/>', /one branch of this block ends in/],
  [JSON_TYPE, String.raw`"a\\\\\ {{id}}`, /ends inside a string/],
  [JSON_TYPE, String.raw`"\?note!new?"`, /follows a backslash/],
])("a place in %s where a value cannot be made safe is refused: %s", async (contentType, template, message) => {
  const loading = templated(template, contentType);
  await expect(loading).rejects.toThrow(message);
  await expect(loading).rejects.toThrow(/\.hbs:1: /);
});

test.each([
  [XML, "<a>{{new.note}}</a>"],
  [XML, '<a b="{{upper new.note}}"/>'],
  [JSON_TYPE, "[{{new.note}}]"],
  [JSON_TYPE, '["{{new.note}}"]'],
  ["text/csv", "1,?note!new?"],
])("a value that the log left out is never passed off as erased: %s %s", async (contentType, template) => {
  const recipe = await templated(template, contentType);
  expect(() => bodies(recipe, update(["1", ABSENT], ["1", UNAVAILABLE]))).toThrow(
    /writes new.note, whose large, unchanged value the log left out. Test it with isUnavailable/,
  );
});
