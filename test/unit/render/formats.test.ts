import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { ABSENT, UNAVAILABLE } from "../../../src/model/change.js";
import { parseXml, validateXml } from "../../support/xsd.js";
import {
  anyName,
  anyText,
  bodies,
  insert,
  recipeOf,
  remove,
  SEEDED,
  tableOf,
  truncate,
  type,
  update,
} from "./harness.js";

const unescaped = (name) => name.replace(/_x([0-9A-F]{4,6})_/g, (_, hex) => String.fromCodePoint(parseInt(hex, 16)));

function valueIn({ attributes, text }) {
  if (attributes["xsi:nil"] === "true") return null;
  if (attributes.unavailable) return UNAVAILABLE;
  return attributes.encoding === "base64" ? Buffer.from(text, "base64").toString() : text;
}

/** Each gives the old and the new row as maps, which leave out what is absent. */
const READERS = {
  resultset(body) {
    const { children } = parseXml(body).children[0];
    const image = (prefix) =>
      children
        .filter(({ name }) => name.startsWith(prefix))
        .map((column) => [unescaped(column.name.slice(prefix.length)), valueIn(column)]);
    return [new Map(image("deleted.")), new Map(image("inserted."))];
  },
  dbstream(body) {
    const [values, oldValues] = parseXml(body).children[0].children[0].children;
    return [oldValues, values].map(
      ({ children }) => new Map(children.map((cell) => [unescaped(cell.attributes.name), valueIn(cell)])),
    );
  },
  json(body) {
    const { old, new: row, unavailable = [] } = JSON.parse(body);
    const left = unavailable.map((name) => [name, UNAVAILABLE]);
    return [new Map(Object.entries(old)), new Map([...Object.entries(row), ...left])];
  },
};

const anyUpdate = fc
  .record({
    names: fc.tuple(anyName, anyName),
    columns: fc.uniqueArray(
      fc.record({
        name: anyName,
        old: fc.oneof(anyText, fc.constantFrom(null, ABSENT, "", "NULL")),
        new: fc.oneof(anyText, fc.constantFrom(null, UNAVAILABLE, "", "NULL")),
      }),
      { selector: ({ name }) => name, minLength: 1, maxLength: 5 },
    ),
  })
  .map(({ names, columns }) => {
    const table = tableOf(
      columns.map(({ name }) => [name, type("text")]),
      ...names,
    );
    return update(
      columns.map(({ old }) => old),
      columns.map((column) => column.new),
      { ...table, key: [] },
    );
  });

test.each(Object.keys(READERS))("%s carries any name and value, and keeps missing ones apart", async (format) => {
  const recipe = await recipeOf({ format });
  fc.assert(
    fc.property(anyUpdate, (change) => {
      const image = (row) =>
        new Map(change.table.columns.flatMap(({ name }, at) => (row[at] === ABSENT ? [] : [[name, row[at]]])));
      expect(READERS[format](bodies(recipe, change)[0])).toEqual([image(change.old), image(change.new)]);
    }),
    SEEDED,
  );
});

describe.each(["resultset", "dbstream"] as const)("%s", (format) => {
  test.each(["change", "transaction"])("is valid by its schema, per %s", async (per) => {
    const recipe = await recipeOf({ format, per });
    const all = fc.sample(anyUpdate, { ...SEEDED, numRuns: 80 }).flatMap((change) => {
      const { table } = change;
      return bodies(recipe, change, insert(change.new, table), remove(change.old, table), truncate(table));
    });
    expect(all).toHaveLength(per === "change" ? 320 : 80);
    expect(await validateXml(format, all)).toEqual([]);
  });
});

const inRow = (body) => /<row>(.*)<\/row>/s.exec(body)[1];

test("resultset pairs old and new values in column order, and a truncate has no row", async () => {
  const [changed, emptied] = bodies(await recipeOf(), update(["1", "a\r\n"], ["1", null]), truncate());
  expect(inRow(changed)).toBe(
    '<deleted.id>1</deleted.id><inserted.id>1</inserted.id><deleted.note>a&#13;\n</deleted.note><inserted.note xsi:nil="true"/>',
  );
  expect(parseXml(emptied)).toMatchObject({ name: "resultset", children: [] });
});

test.each([
  ["unit price", "unit_x0020_price"],
  ["a:b", "a_x003A_b"],
  ["max_x", "max_x005F_x"],
  ["1st-größe", "1st-größe"],
  ["数量", "数量"],
  ["😀", "_x01F600_"],
])("resultset names the column %s inserted.%s", async (name, expected) => {
  const [body] = bodies(await recipeOf(), insert(["1"], tableOf([[name, type("text")]])));
  expect(inRow(body)).toBe(`<inserted.${expected}>1</inserted.${expected}>`);
});

test.each([
  [type("integer", "int2"), "7", "SMALLINT", "7"],
  [type("integer", "int4"), "7", "INT", "7"],
  [type("decimal"), "1.50", "NUMERIC", "1.50"],
  [type("char"), "a ", "CHAR", "a "],
  [type("other", "uuid"), "0a", "VARCHAR", "0a"],
  [type("binary"), "00ff", "VARBINARY", "0x00ff"],
  [type("timestamp"), "2031-02-03T09:30:00", "DATETIME", "20310203 09:30:00:000"],
  [type("timestamp"), "2031-02-03T09:30:00.25", "DATETIME", "20310203 09:30:00:250"],
  [type("timestamptz"), "2031-02-03T09:30:00.000007Z", "DATETIME", "20310203 09:30:00:000007"],
  [type("timestamptz"), "0100-06-01T00:00:00Z BC", "DATETIME", "0100-06-01T00:00:00Z BC"],
])("dbstream spells %o %s as RepConnector does", async (columnType, value, name, text) => {
  const [body] = bodies(await recipeOf({ format: "dbstream" }), insert([value], tableOf([["c", columnType]])));
  expect(body).toContain(`<cell name="c" type="${name}">${text}</cell>`);
});

test("dbstream tells NULL from the text NULL", async () => {
  const [body] = bodies(await recipeOf({ format: "dbstream" }), update(["1", "NULL"], ["1", null]));
  expect(body).toMatch(/xsi:nil="true">NULL<\/cell><\/values>.*xsi:nil="false">NULL<\/cell><\/oldValues>/);
});

const array = (element, delimiter?) => ({ ...type("array"), element, delimiter });

test.each([
  [type("integer"), "-2147483648", "-2147483648"],
  [type("bigint"), "9007199254740993", '"9007199254740993"'],
  [type("decimal"), "1.50", '"1.50"'],
  [type("decimal"), "NaN", '"NaN"'],
  [type("float"), "1e-07", "1e-07"],
  [type("float"), "-0", "-0"],
  [type("float"), "NaN", '"NaN"'],
  [type("float"), "-Infinity", '"-Infinity"'],
  [type("boolean"), "false", "false"],
  [type("date"), "infinity", '"infinity"'],
  [type("time"), "-838:59:59", '"-838:59:59"'],
  [type("timestamptz"), "2031-02-03T04:05:06.000007Z", '"2031-02-03T04:05:06.000007Z"'],
  [type("other", "interval"), "P1DT2H", '"P1DT2H"'],
  [type("other", "bit"), "1000000001", '"1000000001"'],
  [type("binary"), "00ff", '"AP8="'],
  [type("binary"), "", '""'],
  [type("json"), '{"n": 12345678901234567890.10}', '{"n": 12345678901234567890.10}'],
  [array(type("integer")), "{}", "[]"],
  [array(type("integer")), "[0:1][1:2]={{1,NULL},{3,4}}", "[[1,null],[3,4]]"],
  [array(type("bigint")), "{1}", '["1"]'],
  [array(type("float")), "{1.5,NaN}", '[1.5,"NaN"]'],
  [array(type("boolean")), "{t,f}", "[true,false]"],
  [array(type("text")), String.raw`{"NULL",NULL,"","a,\"}\\"}`, String.raw`["NULL",null,"","a,\"}\\"]`],
  [array(type("binary")), String.raw`{"\\x00ff"}`, '["AP8="]'],
  [array(type("json")), String.raw`{"{\"a\": 1.0}",null}`, '[{"a": 1.0},null]'],
  [array(type("timestamp")), '{"2031-02-03 04:05:06",-infinity}', '["2031-02-03T04:05:06","-infinity"]'],
  [array(type("timestamptz")), '{"0100-06-01 00:00:00+00 BC"}', '["0100-06-01T00:00:00Z BC"]'],
  [array(type("other", "box"), ";"), "{(1,1),(0,0);(2,2),(1,1)}", '["(1,1),(0,0)","(2,2),(1,1)"]'],
  [array(array(type("integer"))), '{"{1,2}","{3}"}', "[[1,2],[3]]"],
])("json writes %o %s as %s, in the key too", async (columnType, value, expected) => {
  const [body] = bodies(await recipeOf({ format: "json" }), insert([value], tableOf([["c", columnType]])));
  expect(body.slice(body.indexOf('"key"'))).toBe(`"key":{"c":${expected}},"old":null,"new":{"c":${expected}}}`);
  expect(JSON.parse(body).op).toBe("insert");
});

test("any array of texts reads back from json", async () => {
  const recipe = await recipeOf({ format: "json" });
  const table = tableOf([["c", array(type("text"))]]);
  fc.assert(
    fc.property(fc.array(fc.option(anyText)), (items) => {
      const text = items.map((item) => (item === null ? "NULL" : `"${item.replace(/["\\]/g, "\\$&")}"`)).join(",");
      expect(JSON.parse(bodies(recipe, insert([`{${text}}`], table))[0]).new.c).toEqual(items);
    }),
    SEEDED,
  );
});
