import { expect, test } from "vitest";
import { textDecoder } from "../../../src/readers/mysql/rows/charsets.js";
import { columnType, JSON_IN_TEXT } from "../../../src/readers/mysql/rows/column-types.js";
import { dbstreamType } from "../../../src/render/dbstream-values.js";
import { jsonEncoder } from "../../../src/render/json-values.js";
import { truthOf } from "../select/support.js";

test.each([
  ["utf8mb4", "efbbbf61", "\ufeffa"],
  ["utf16", "feff0061", "\ufeffa"],
  ["ucs2", "d8000061", "\ufffda"],
  ["sjis", "815f5cb1", "\\\\ｱ"],
  ["ujis", "8ffefe", "\ue757"],
  ["gb18030", "95328236", "\u{20000}"],
  ["cp1250", "81", "?"],
  ["gbk", "61c9", "a?"],
  ["swe7", "615b", "aÄ"],
])("%s reads %s", (charset, hex, text) => {
  const buffer = Buffer.from(`ff${hex}bd`, "hex");
  expect(textDecoder(charset)(buffer, 1, buffer.length - 1)).toBe(text);
});

test("the year 0000 and malformed JSON in a text column leave a message well-formed", () => {
  expect(["0000", "2031"].map(jsonEncoder(columnType("year")))).toEqual(["0", "2031"]);
  expect(['{"a": 1.50}', '1, "op": 2'].map(jsonEncoder(JSON_IN_TEXT))).toEqual(['{"a": 1.50}', '"1, \\"op\\": 2"']);
});

test("dbstream gives an unsigned column a type that holds it", () => {
  const types = ["smallint", "int", "bigint"].map((name) => dbstreamType(columnType(name, true)));
  expect(types).toEqual(["INT", "BIGINT", "NUMERIC"]);
});

test("a date with a zero month or day has its place among the others", () => {
  const ordered = [
    ...["0000-00-00", "0001-01-01", "2030-12-31T23:59:59.999999", "2031-00-00", "2031-00-31T23:59:59", "2031-01-00"],
    ...["2031-01-01", "2031-01-31T23:59:59.999999", "2031-02-00T23:59:59.999999", "2031-02-01", "infinity"],
  ];
  for (const [index, date] of ordered.entries()) {
    const later = ordered.filter((other) => truthOf(`d < '${other}'`, { d: ["timestamp", date] }));
    expect(later).toEqual(ordered.slice(index + 1));
  }
});
