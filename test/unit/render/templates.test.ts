import fc from "fast-check";
import Handlebars from "handlebars";
import { expect, test } from "vitest";
import { ABSENT, UNAVAILABLE } from "../../../src/model/change.js";
import { bodies, insert, ORDERS, remove, SEEDED, TRANSACTION, tableOf, templated, type, update } from "./harness.js";

const PARTIALS = {
  head: "{{op}} {{table}}",
  pair: "{{label}}={{this.label}}{{note}}",
  names: "{{name}}:{{#each columns}}{{name}} {{/each}}",
};

test.each([
  "{{op}} {{schema}}.{{table}} {{new.id}} {{old.note}} {{new.[note]}} {{this.new/note}} {{@root.xid}}",
  "{{#if new.note}}a{{else if old.note}}b{{else}}c{{/if}}{{#unless old.note}}d{{^}}e{{/unless}}{{^if new.note}}f{{/if}}",
  "{{#each new}}{{@index}}{{@key}}={{this}}{{.}}{{#if @first}}<{{/if}}{{#unless @last}},{{/unless}}{{/each}}",
  "{{#each new as |value name|}}{{name}}:{{lookup ../old name}}>{{value}} {{#each @root.columns}}{{name}}{{@../index}}{{/each}}{{/each}}",
  "{{#each columns as |c i|}}{{i}}{{c.name}}{{name}}{{old}}{{new}}{{../table}}{{#if new}}{{../op}}{{/if}}{{/each}}",
  "{{#with new}}{{id}} {{note}} {{../id}}{{/with}}{{#with old.note as |n|}}{{n}}{{this}}{{else}}none{{/with}}",
  "a\n  {{#if new.note}}\n  {{new.note}}\n  {{else}}\n  none\n  {{/if}}\n{{! gone }}\n{{!-- }} --}}z",
  "a  {{~new.id~}} \n b {{~#if new.note~}} c {{~/if}} \\{{op}}",
  "{{> head}}\n  {{> head}}\nend",
  "a\n{{#each columns}}\n{{> head @root}}\n{{/each}}\nend",
  "{{> head~}}\nend",
  '{{> pair new label="x"}} {{> names name="y"}}.',
])("output agrees with Handlebars for %j", async (template) => {
  const files = Object.entries(PARTIALS).map(([name, text]) => [`_${name}.hbs`, `${text}\n`]);
  const recipe = await templated(template, "text/plain", Object.fromEntries(files));
  // Only a partial that has a line to itself keeps the line break that ends its file.
  const ending = /^\s*\{\{>[^}~]*\}\}$/m.test(template) ? "\n" : "";
  const partials = Object.fromEntries(Object.entries(PARTIALS).map(([name, text]) => [name, text + ending]));
  const reference = Handlebars.compile(template, { noEscape: true });
  const note = fc.option(fc.stringMatching(/^[a-z ]{1,5}$/));
  fc.assert(
    fc.property(note, note, (before, after) => {
      const [old, row] = [before, after].map((note) => ({ id: "7", note }));
      const columns = ORDERS.columns.map(({ name }) => ({ name, old: old[name], new: row[name] }));
      const names = { op: "update", schema: "public", table: "orders", id: `${TRANSACTION.id}:0`, xid: "742" };
      const expected = reference({ ...names, old, new: row, columns }, { partials });
      expect(bodies(recipe, update(["7", before], ["7", after]))).toEqual([expected]);
    }),
    { ...SEEDED, numRuns: 30 },
  );
});

const MIXED = tableOf([
  ["id", type("integer")],
  ["unit price", type("decimal")],
  ["paid", type("boolean")],
  ["Note", type("text")],
  ["doc", type("json")],
  ["ratio", type("float")],
]);
const CHANGE = update(["0", ABSENT, null, "a", ABSENT, null], ["0", "10.00", "false", "", UNAVAILABLE, "1.5"], MIXED);

test.each([
  ["{{#if new.id}}zero{{/if}} {{#if new.note}}empty{{/if}} {{#unless new.paid}}false{{/unless}}", "zero empty false"],
  ["{{isNull old.paid}} {{isAbsent old.doc}} {{isUnavailable new.doc}} {{hasValue new.doc}}", "true true true false"],
  [
    '{{eq new.[unit price] 10}} {{eq new.[unit price] 1}} {{eq new.id "00"}} {{ne old.paid null}}',
    "true false false false",
  ],
  [
    "{{and new.id new.paid}} {{or old.paid new.paid new.id}} {{not old.paid}} {{eq new.paid false}}",
    "false true true true",
  ],
  ['{{default old.paid "?"}} {{default new.doc "same"}} [{{default new.note "x"}}]', "? same []"],
  ["{{json (default new.ratio 0)}} {{json (default old.ratio 0)}} {{json (default old.paid null)}}", "1.5 0 null"],
  ["{{upper table}} {{lower 'A'}} {{json old}}", 'ORDERS a {"id":0,"paid":null,"Note":"a","ratio":null}'],
  ["{{#with old}}{{note}}{{/with}} {{unavailable}} {{key}}", 'a ["doc"] {"id":0}'],
  ["{{#each columns}}{{#if isKey}}{{table}}.{{name}} {{type}} {{value}}{{/if}}{{/each}}", "orders.id integer 0"],
  ["?id!new? ?NOTE!OLD? ?unit price!new? ?id!new_raw? What? No! Why?", "0 a 10.00 0 What? No! Why?"],
  ["?rs_origin_commit_time!sys? ?rs_origin_qid!sys?", "2031-02-03T09:30:00.25Z 0/16B3748"],
  ["?rs_origin_ds!sys? ?rs_origin_db!sys? ?rs_origin_xact_id!sys?", "shop shopdb 742"],
])("%s gives %s", async (template, expected) => {
  expect(bodies(await templated(template), CHANGE)).toEqual([expected]);
});

test("a row that the operation lacks is false and empty, and row is whichever there is", async () => {
  const recipe = await templated("{{#if old}}old{{/if}}{{#each new}}+{{else}}-{{/each}}[{{new.id}}]{{row.id}}");
  expect(bodies(recipe, insert(["1", null]), remove(["2", ABSENT]))).toEqual(["++[1]1", "old-[]2"]);
});

test("a template that writes only white space sends nothing, but a blank value is sent", async () => {
  const changes = [insert(["1", null]), insert(["2", ""]), insert(["3", " "])];
  expect(bodies(await templated(" {{#if new.note}}x{{/if}}\n\t{{!}}"), ...changes)).toEqual([" x\n", " x\n"]);
  expect(bodies(await templated("{{new.note}}"), ...changes)).toEqual(["", "", " "]);
});

test.each([
  ["{{tabel}}", "unknown name tabel. Did you mean table?"],
  ["{{note}}", "A column is written new.COLUMN"],
  ['{{#if (eq op "never")}}{{comitTime}}{{/if}}', "Did you mean commitTime?"],
  ["{{#each columns}}{{nme}}{{/each}}", "Did you mean name?"],
  ["{{#each columns}}{{new.id}}{{/each}}", "@root.new"],
  ["{{new.doc.customer}}", "written whole"],
  ["{{../op}}", "goes above the top"],
  ["{{uper op}}", "Did you mean upper?"],
  ["{{eq op}}", "It takes 2."],
  ["{{lookup new new.id}}", "depends on the row"],
  ["{{new}}", "(json ...)"],
  ["{{#eech new}}{{/eech}}", "Did you mean each?"],
  ["{{#each new.tags}}{{/each}}", "It takes columns, new, old or row."],
  ['{{#if op "insert"}}{{/if}}', "(eq op"],
  ["{{#if op}}{{/each}}", "Close it with {{/if}}."],
  ["{{#if op}}", "ends inside a block"],
  ["{{new.unit price}}", "new.[unit price]"],
  ["{{new.1}}", "new.[unit price]"],
  ["{{{new.note}}}", "every value is escaped"],
  ['{"id": {{new.id}}}', "Put a space"],
  ["{{> rwo}}", "there is no partial _rwo.hbs"],
  ["{{> (lower op)}}", "cannot be computed"],
  ['{{#*inline "a"}}{{/inline}}', "Put a partial in _NAME.hbs"],
  ["?id!nwe?", "Did you mean new?"],
  ["?id!new, 1", "Write ?id!new?."],
  ["?rs_origin_comit_time!sys?", "Did you mean rs_origin_commit_time?"],
])("%s is refused at load, with its file, line and remedy", async (mistake, remedy) => {
  const error = await templated("", "text/plain", { "delete.hbs": `{{!}}\nfine\n${mistake}\n` }).catch((e) => e);
  expect(error).toMatchObject({ kind: "configuration", message: expect.stringMatching(/mine\/delete\.hbs:3: /) });
  expect(error.message).toContain(remedy);
});

test.each([
  ["{{new.nte}}", "public.orders has no visible column nte. Did you mean note?"],
  ["{{#if (isNull old.nte)}}{{/if}}", "no visible column nte"],
  ["?nte!new?", "no visible column nte"],
  [
    "{{#with new}}{{position}}{{/with}}",
    "no visible column position. Inside a row, the message's own is @root.position.",
  ],
])("%s is refused once the table is known, with the partial's file and line", async (mistake, message) => {
  const recipe = await templated("{{> part}}", "text/plain", { "_part.hbs": `fine\n${mistake}` });
  expect(() => bodies(recipe, insert(["1", null]))).toThrow(/mine\/_part\.hbs:2: /);
  expect(() => bodies(recipe, insert(["1", null]))).toThrow(message);
});

test("a branch for another table may name columns that this one lacks", async () => {
  const recipe = await templated('{{#if (eq table "lines")}}{{new.sku}}{{else}}{{new.id}}{{/if}}');
  expect(bodies(recipe, insert(["1", null]))).toEqual(["1"]);
});

test("a partial that includes itself is refused", async () => {
  await expect(templated("{{> a}}", "text/plain", { "_a.hbs": "{{> a}}" })).rejects.toThrow("must not include itself");
});
