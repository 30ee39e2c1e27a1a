import fc from "fast-check";
import {
  anyDecimal,
  anyFloat,
  anyText,
  base64Of,
  hexOf,
  type Specimen,
  shortFraction,
  timestampForm,
} from "./values-check.js";

export const textLiteral = (text: string) => `_utf8mb4 x'${hexOf(text)}'`;
export const bytes = (maxLength: number, minLength = 0) =>
  fc
    .array(fc.oneof(fc.nat(255), fc.constantFrom(0, 32)), { minLength, maxLength, size: "max" })
    .map((values) => `x'${hexOf(Uint8Array.from(values))}'`);

/** The server prints six digits of a FLOAT, so its exact value is searched for the fewest that read back. */
export function shortestFloat(exact: number) {
  const candidates = Array.from({ length: 9 }, (_, index) => Number(exact.toPrecision(index + 1)));
  return candidates.find((candidate) => Math.fround(candidate) === exact);
}

const integers = Object.entries({ tinyint: 8n, smallint: 16n, mediumint: 24n, int: 32n, bigint: 64n }).flatMap(
  ([name, bits]) =>
    ["", " unsigned", " zerofill"].map((sign): Specimen => {
      const min = sign ? 0n : -(2n ** (bits - 1n));
      const max = min + 2n ** bits - 1n;
      return {
        type: name + sign,
        extremes: [min, max, 0, 1, max >> 16n, (max >> 16n) + 1n].map(String),
        random: fc.bigInt({ min, max }).map(String),
        text: "$ + 0",
        json: bits > 32 ? String : Number,
      };
    }),
);

const decimals = "1,0 1,1 2,1 4,2 7,3 9,0 9,9 10,5 12,4 14,7 16,8 18,9 19,0 30,30 40,20 65,0 65,30"
  .split(" ")
  .map((size): Specimen => {
    const [precision, scale] = size.split(",").map(Number);
    const most = `0${"9".repeat(precision - scale)}.${"9".repeat(scale)}`;
    return {
      type: `decimal(${size})`,
      extremes: [most, `-${most}`, "0", `-1e-${scale}`],
      random: anyDecimal(precision, scale),
    };
  });

const asDouble = {
  // MySQL's cast to text drops digits of a long double, which its JSON does not.
  text: "NULLIF(CAST(JSON_ARRAY($ * 1e0) AS CHAR), '[null]')",
  form: (text) => text.slice(1, -1).replace(/\.0$/, ""),
  json: Number,
};
const asFloat = {
  ...asDouble,
  form: (text) => String(shortestFloat(JSON.parse(text)[0])),
  comparable: (text) => String(Number(text)),
};
const DOUBLES = "0e0 -0e0 5e-324 1.7976931348623157e308 1e14 1e15 1e21 1e-7 1e-15 1e-16 1234567890123456.7e0";
export const EXTREME_DOUBLES = DOUBLES.split(" ");

export const NUMBERS: Specimen[] = [
  // First, since YEAR takes a place in the table map's list of signs.
  {
    type: "year",
    extremes: ["0", "1901", "2155"],
    random: fc.integer({ min: 1901, max: 2155 }).map(String),
    json: Number,
  },
  ...[1, 7, 8, 9, 33, 64].map((bits) => ({
    type: `bit(${bits})`,
    extremes: ["0", String(2n ** BigInt(bits) - 1n)],
    random: fc.bigInt({ min: 0n, max: 2n ** BigInt(bits) - 1n }).map(String),
    text: `LPAD(BIN($ + 0), ${bits}, '0')`,
  })),
  ...decimals,
  { type: "decimal(9,2) zerofill", random: anyDecimal(9, 2), text: "$ + 0" },
  { type: "float", extremes: ["0.1", "-0e0", "1e-45", "3.4028234e38", "16777217"], random: anyFloat(4), ...asFloat },
  { type: "float(9,3) unsigned", random: anyDecimal(9, 3), ...asFloat },
  { type: "double", extremes: EXTREME_DOUBLES, random: anyFloat(8), ...asDouble },
  { type: "double(20,4)", random: anyDecimal(20, 4), ...asDouble },
  ...integers,
];

const micros = fc.oneof(fc.nat(999_999), fc.constantFrom(0, 1, 500_000)).map((value) => String(value).padStart(6, "0"));
const clock = (hours: number) =>
  fc.tuple(fc.nat(hours), fc.nat(59), fc.nat(59), micros).map(([h, m, s, fraction]) => `${h}:${m}:${s}.${fraction}`);
const day = (min: number, max: number, first: number) =>
  fc
    .tuple(fc.integer({ min, max }), fc.integer({ min: first, max: 12 }), fc.integer({ min: first, max: 28 }))
    .map(([year, month, date]) => `${String(year).padStart(4, "0")}-${month}-${date}`);
export const anyTime = fc.tuple(fc.constantFrom("", "-"), clock(837)).map((parts) => `'${parts.join("")}'`);
export const anyDatetime = (min = 1, max = 9998, first = 1) =>
  fc.tuple(day(min, max, first), clock(23)).map((parts) => `'${parts.join(" ")}'`);

export const TIMES: Specimen[] = [
  { type: "date", extremes: ["'0000-00-00'", "'9999-12-31'"], random: day(0, 9999, 0).map((text) => `'${text}'`) },
  ...[0, 1, 2, 3, 4, 5, 6].flatMap((digits) => {
    const nines = `.${"9".repeat(digits)}0`;
    return [
      {
        type: `time(${digits})`,
        extremes: ["'838:59:59'", "'-838:59:59'", "0", `'-00:00:00${nines}'`, "'-00:00:00.000001'", "'-00:00:01'"],
        random: anyTime,
        form: shortFraction,
      },
      {
        type: `datetime(${digits})`,
        extremes: ["0", `'9999-12-31 23:59:59${nines}'`, "'2032-02-29 10:00:00'"],
        random: anyDatetime(0, 9998, 0),
        form: timestampForm,
      },
      {
        type: `timestamp(${digits}) NULL`,
        extremes: ["0", "'1970-01-01 00:00:01'", "'1970-01-01 00:00:00.5'", `'2038-01-19 03:14:07${nines}'`],
        random: anyDatetime(1971, 2037),
        form: (text) => `${timestampForm(text)}Z`,
      },
    ];
  }),
];

export const asHex = { text: "LOWER(HEX($))", json: base64Of };
const labels = (count: number) => Array.from({ length: count }, (_, index) => `'v${index}'`);
const point = fc.tuple(fc.integer(), fc.integer()).map(([x, y]) => `POINT(${x / 7}, ${y})`);
const line = fc.array(point, { minLength: 2 }).map((points) => `LINESTRING(${points})`);

export const STRINGS: Specimen[] = [
  // First, since only MariaDB gives geometry a place in the table map's list of character sets.
  { type: "point", extremes: ["ST_GeomFromText('POINT(1 2)', 4326)"], random: point, ...asHex },
  { type: "geometrycollection", random: line.map((sql) => `GEOMETRYCOLLECTION(${sql})`), ...asHex },
  { type: "geometry", random: fc.oneof(point, line), ...asHex },
  ...Object.entries({
    ...{ "binary(0)": 0, "binary(4)": 4, "binary(16)": 16, "binary(255)": 255, "varbinary(255)": 255 },
    ...{ "varbinary(256)": 256, tinyblob: 255, blob: 300, mediumblob: 9, longblob: 9 },
  }).map(([type, most]) => ({ type, extremes: ["''", `REPEAT(x'ff', ${most})`], random: bytes(most), ...asHex })),
  ...Object.entries({
    ...{ "char(1)": 1, "char(63)": 63, "char(64)": 64, "char(128)": 128, "char(255)": 255, "varchar(63)": 63 },
    ...{ "varchar(64)": 64, tinytext: 63, text: 9000, mediumtext: 70_000, longtext: 70_000 },
  }).map(([type, most]) => ({
    type: `${type} CHARSET utf8mb4`,
    extremes: ["''", "' '", `REPEAT('🙂', ${most})`, textLiteral("\ufeff")],
    random: anyText(most).map(textLiteral),
  })),
  ...["utf8mb4", "latin1", "ucs2", "utf32", "binary"].flatMap((charset) =>
    ["enum", "set"].map((kind) => ({
      type: `${kind}('é€', 'it''s', 'a\\\\b', ' x') CHARSET ${charset}`,
      random: fc.nat(kind === "enum" ? 4 : 15).map(String),
    })),
  ),
  { type: "set('', 'a', 'b')", random: fc.nat(7).map(String) },
  { type: `enum(${labels(300)})`, extremes: ["255", "256", "300"], random: fc.nat(300).map(String) },
  ...[9, 17, 33, 64].map((count) => ({
    type: `set(${labels(count)})`,
    extremes: [String(2n ** BigInt(count) - 1n)],
    random: fc.bigInt({ min: 0n, max: 2n ** BigInt(count) - 1n }).map(String),
  })),
];

/** Every character of the first plane, for a session variable. Each set keeps those that it has. */
export const EVERY_CHARACTER = Array.from({ length: 0x10000 }, (_, code) =>
  code >= 0xd800 && code < 0xe000 ? "" : String.fromCharCode(code),
).join("");

export const inCharset = (charset: string): Specimen[] => [
  { type: `char(20) CHARSET ${charset}`, extremes: ["'a  '"], random: anyText(20).map(textLiteral) },
  {
    type: `mediumtext CHARSET ${charset}`,
    extremes: [`REPLACE(CONVERT(@every USING ${charset}), CONVERT('??' USING ${charset}), '')`],
    random: anyText(20).map(textLiteral),
  },
];
