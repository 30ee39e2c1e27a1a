import fc from "fast-check";
import { anyDecimal, anyFloat, anyText, base64Of, hexOf, type Specimen, timestampForm } from "./values-check.js";

const literal = (value: unknown) => `'${String(value).replaceAll("\0", "").replaceAll("'", "''")}'`;
const of = (type: string, values: fc.Arbitrary<unknown>, extremes: unknown[] = [], rest = {}): Specimen => ({
  type,
  random: values.map(literal),
  extremes: extremes.map(literal),
  ...rest,
});

const integer = (type: string, bits: bigint, json) => {
  const [min, max] = [-(2n ** (bits - 1n)), 2n ** (bits - 1n) - 1n];
  return of(type, fc.bigInt({ min, max }), [min, max, 0], { json });
};
const SPECIAL_NUMBERS = ["NaN", "Infinity", "-Infinity"];
const asFloat = { json: (text) => (SPECIAL_NUMBERS.includes(text) ? text : Number(text)) };
const instant = fc
  .tuple(fc.date({ min: new Date("0002-01-01Z"), max: new Date("9999-01-01Z"), noInvalidDate: true }), fc.nat(999))
  .map(([date, micros]) => `${date.toISOString().slice(0, -1)}${micros}`);
const zone = fc.constantFrom("+00", "-11", "+05:45");
const zoned = (values) => fc.tuple(values, zone).map((parts) => parts.join(""));
const clock = instant.map((text) => text.slice(11));
const INSTANTS = ["infinity", "-infinity", "4713-01-01 BC", "294276-12-31 23:59:59.999999", "0100-06-01 12:00 BC"];
const json = fc.json().filter((text) => !text.includes("\\u0000"));
const bits = (minLength: number, maxLength: number) =>
  fc.string({ unit: fc.constantFrom("0", "1"), minLength, maxLength });
const pair = fc.tuple(fc.integer(), fc.integer()).map((ends) => ends.sort((a, b) => a - b));
const element = (values) => fc.option(values, { nil: "NULL" });
const elementsOf = (text: string) =>
  [...text.matchAll(/"((?:[^"\\]|\\.)*)"|[^{},]+/gs)].map(([bare, quoted]) =>
    bare === "NULL" ? null : (quoted?.replace(/\\(.)/gs, "$1") ?? bare),
  );

const NUMBERS = [
  integer("int2", 16n, Number),
  integer("int4", 32n, Number),
  integer("int8", 64n, String),
  integer("quantity", 32n, Number),
  of("numeric", anyDecimal(90, 40), [...SPECIAL_NUMBERS, "1e400", "0.000"]),
  of("numeric(12,4)", anyDecimal(12, 4), ["-99999999.9999"]),
  of("float4", anyFloat(4), [...SPECIAL_NUMBERS, "-0", "1e-45", "3.4028235e38"], asFloat),
  of("float8", anyFloat(8), [...SPECIAL_NUMBERS, "-0", "5e-324", "1.7976931348623157e308"], asFloat),
  of("boolean", fc.boolean(), [], { text: "$::text", json: JSON.parse }),
  of("oid", fc.nat(), [4294967295]),
  of("money", anyDecimal(12, 2)),
  of("bit(10)", bits(10, 10)),
  of("varbit", bits(0, 70)),
];

const TIMES = [
  of("date", instant, INSTANTS),
  of("time", clock, ["24:00", "00:00"]),
  of("timetz", zoned(clock)),
  of("timestamp", instant, INSTANTS, { form: timestampForm }),
  of("timestamp(2)", instant, [], { form: timestampForm }),
  of("timestamptz", zoned(instant), INSTANTS, { form: (text) => timestampForm(text).replace("+00", "Z") }),
  of(
    "interval",
    fc.tuple(fc.integer(), fc.integer(), fc.integer()).map(([m, d, micros]) => `${m} mons ${d} days ${micros} us`),
    ["0", "1 day 2 hours"],
  ),
];

const OTHERS = [
  of("text", anyText(200), ["", " ", "\ufeff", "🙂".repeat(70_000)]),
  of("varchar(20)", anyText(20)),
  of("char(20)", anyText(20), [""]),
  of("name", anyText(12)),
  of(
    "bytea",
    fc.uint8Array().map((bytes) => `\\x${hexOf(bytes)}`),
    [""],
    { text: "encode($, 'hex')", json: base64Of },
  ),
  of("json", json, ['{"a" : 1e400, "a":\n2}'], { json: JSON.parse }),
  of("jsonb", json, ["null", "12345678901234567890.10"], { json: JSON.parse }),
  of("uuid", fc.uuid()),
  of("inet", fc.oneof(fc.ipV4(), fc.ipV6()), ["10.0.0.1/8"]),
  of("macaddr", fc.uint8Array({ minLength: 6, maxLength: 6 }).map(hexOf)),
  of("mood", fc.constantFrom("sad", "it's ok")),
  of("point", pair),
  of(
    "int8range",
    pair.map((ends) => `[${ends}]`),
    ["empty", "(,)"],
  ),
  of(
    "couple",
    pair.map((ends) => `(${ends})`),
    ["(,)"],
  ),
  of("tsvector", fc.lorem()),
  of(
    "int4[]",
    fc.array(element(fc.integer())).map((values) => `{${values}}`),
    ["{{1,2},{3,NULL}}"],
    {
      json: (text) => JSON.parse(text.replaceAll("{", "[").replaceAll("}", "]").toLowerCase()),
    },
  ),
  {
    type: "text[]",
    random: fc.array(element(anyText(6).map(literal))).map((values) => `ARRAY[${values}]::text[]`),
    json: elementsOf,
  },
];

export const SPECIMENS = { numbers: NUMBERS, times: TIMES, others: OTHERS };

export const SET_UP = `
  CREATE TYPE mood AS ENUM ('sad', 'it''s ok'); CREATE TYPE couple AS (a int, b text); CREATE DOMAIN quantity AS int;
  SET TimeZone = 'UTC'; SET DateStyle = 'ISO'; SET IntervalStyle = 'iso_8601'; SET lc_monetary = 'C'`;
