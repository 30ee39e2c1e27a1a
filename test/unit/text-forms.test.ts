import fc from "fast-check";
import { expect, test } from "vitest";
import { FROM_SQL_TEXT, timeTextOf } from "../../src/model/text-forms.js";

test.for([
  ["timestamp", "2031-02-03 04:05:06.000007", "2031-02-03T04:05:06.000007"],
  ["timestamp", "0100-06-01 00:00:00 BC", "0100-06-01T00:00:00 BC"],
  ["timestamp", "-infinity", "-infinity"],
  ["timestamptz", "2031-02-03 04:05:00+00", "2031-02-03T04:05:00Z"],
  ["timestamptz", "0100-06-01 00:00:00+00 BC", "0100-06-01T00:00:00Z BC"],
  ["timestamptz", "infinity", "infinity"],
])("the %s %s reads %s", ([kind, sql, text]) => {
  expect(FROM_SQL_TEXT[kind](sql)).toBe(text);
});

test("a commit's time has every microsecond, and no trailing zero", () => {
  const micros = fc.oneof(fc.constantFrom(0, 1, 10, 100_000, 999_999), fc.nat(999_999));
  const property = fc.property(fc.oneof(fc.constant(1_900_000_000), fc.nat(2 ** 32)), micros, (seconds, fraction) => {
    const digits = `.${String(fraction).padStart(6, "0")}`.replace(/\.?0*$/, "");
    expect(timeTextOf(seconds * 1e6 + fraction)).toBe(new Date(seconds * 1000).toISOString().replace(".000", digits));
  });
  fc.assert(property, { seed: 6 });
});
