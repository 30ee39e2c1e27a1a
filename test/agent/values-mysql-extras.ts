import fc from "fast-check";
import { anyDecimal, anyFloat, anyText, hexOf, type Specimen } from "./values-check.js";
import {
  anyDatetime,
  anyTime,
  asHex,
  bytes,
  EXTREME_DOUBLES,
  shortestFloat,
  textLiteral,
} from "./values-mysql-types.js";

const scalar = fc.oneof(
  fc.constantFrom("NULL", "TRUE", "FALSE"),
  fc
    .tuple(fc.bigInt({ min: -(2n ** 63n), max: 2n ** 64n - 1n }), fc.nat(63))
    .map(([n, bits]) => `${n >> BigInt(bits)}`),
  fc.nat(70_000).map((value) => `CAST(${value} AS UNSIGNED)`),
  anyFloat(8),
  anyDecimal(40, 15),
  anyText(150).map(textLiteral),
  bytes(130),
  anyTime.map((text) => `CAST(${text} AS TIME(6))`),
  anyDatetime().chain((text) => fc.constantFrom(`CAST(${text} AS DATETIME(6))`, `CAST(${text} AS DATE)`)),
);
const { document } = fc.letrec((tie) => ({
  value: fc.oneof({ maxDepth: 3 }, scalar, tie("document")),
  document: fc.oneof(
    fc.array(tie("value"), { maxLength: 5 }).map((values) => `JSON_ARRAY(${values})`),
    fc
      .array(fc.tuple(anyText(4).map(textLiteral), tie("value")), { maxLength: 5 })
      .map((members) => `JSON_OBJECT(${members})`),
  ),
}));

const NAMES = ["a", "b", "zz", "é", "山", "two words", 'q"\\\n', "", "9", "$x"];
const name = fc.constantFrom(...NAMES).map((text) => `.${JSON.stringify(text)}`);
const cell = fc.constantFrom("[0]", "[1]", "[2]", "[9]", "[last]", "[last-1]", "[last-9]");
const path = fc
  .oneof(
    name,
    ...[
      [name, cell],
      [name, name],
      [name, cell, name],
    ].map((legs) => fc.tuple(...legs).map((all) => all.join(""))),
  )
  .map((legs) => textLiteral(`$${legs}`));
const padded = fc
  .array(fc.constantFrom(...NAMES), { minLength: 6 })
  .map((names) =>
    names.map((key, index) => {
      const value =
        index % 2 ? `JSON_ARRAY(1, JSON_OBJECT('a', 2), REPEAT('s', 60))` : "JSON_OBJECT('b', 1.50, 'zz', 'y')";
      return `${textLiteral(key)}, ${value}`;
    }),
  )
  .map((members) => `JSON_OBJECT('padding', REPEAT('p', 900), ${members})`);
const partialUpdate = fc.oneof(
  fc
    .tuple(
      fc.constantFrom("JSON_SET", "JSON_REPLACE"),
      fc.array(fc.tuple(path, scalar), { minLength: 1, maxLength: 4 }),
    )
    .map(([change, pairs]) => `${change}($, ${pairs})`),
  fc.array(path, { minLength: 1, maxLength: 4 }).map((paths) => `JSON_REMOVE($, ${paths})`),
);

export const BINARY_JSON: Specimen[] = [
  {
    type: "json",
    extremes: [
      `JSON_ARRAY(${EXTREME_DOUBLES}, -1.2345678901234567e-15, 0.00, POINT(1, 2), b'101')`,
      "JSON_OBJECT('big', REPEAT('w', 70000), 'i', -123456, 'u', CAST(4000000000 AS UNSIGNED), 'in', JSON_ARRAY(1))",
      "JSON_ARRAY(REPEAT('w', 70000), -5, 123456, TRUE, CAST(70000 AS UNSIGNED), 5000000000)",
      "CONCAT(REPEAT('[', 100), REPEAT(']', 100))",
      ...["'null'", `'""'`, "'{}'", "'-0.0'"],
    ],
    random: document,
    json: JSON.parse,
  },
  { type: "json", random: scalar.map((sql) => `JSON_EXTRACT(JSON_ARRAY(${sql}), '$[0]')`), json: JSON.parse },
  ...Array.from({ length: 8 }, () => ({ type: "json", random: padded, update: partialUpdate, json: JSON.parse })),
];

export const VECTORS: Specimen[] = [
  {
    type: "vector(8)",
    random: fc.array(anyFloat(4), { minLength: 1, maxLength: 8 }).map((values) => {
      return `x'${hexOf(new Uint8Array(Float32Array.from(values, Number).buffer))}'`;
    }),
    text: "HEX($)",
    form: (hex) =>
      JSON.stringify([...new Float32Array(Uint8Array.from(Buffer.from(hex, "hex")).buffer)].map(shortestFloat)),
    comparable: (text) => JSON.stringify(JSON.parse(text)),
  },
  { type: "varchar(9) CHARSET latin1", random: anyText(9).map(textLiteral) },
];

const repeated = fc.tuple(anyText(5), fc.nat(50)).map(([text, times]) => textLiteral(text.repeat(times)));
const sparseAddress = fc
  .array(fc.constantFrom("0000", "0000", "0000", "ffff", "0001", "0a0b"), { minLength: 8, maxLength: 8 })
  .map((groups) => `x'${groups.join("")}'`);

export const MARIADB_TYPES: Specimen[] = [
  {
    type: "uuid",
    extremes: ["'00000000-0000-0000-0000-000000000000'", "'123e4567-e89b-12d3-a456-426655440000'", "UUID()"],
    random: fc.uuid().map((text) => `'${text}'`),
  },
  { type: "inet4", extremes: ["'0.0.0.0'", "'10.0.0.0'"], random: bytes(4, 4) },
  {
    type: "inet6",
    extremes: ["'::'", "'::1'", "'1::'", "'::1.2.3.4'", "'::ffff:1.2.3.4'", "'1:0:2:3:4:5:6:7'"],
    random: fc.oneof(bytes(16, 16), sparseAddress),
  },
  { type: "json", random: fc.json().map(textLiteral), json: JSON.parse },
  ...[
    "varchar(255) COMPRESSED CHARSET latin1",
    "varchar(254) COMPRESSED CHARSET latin1",
    "text COMPRESSED CHARSET utf8mb4",
  ].map((type) => ({ type, extremes: ["''", "REPEAT('c', 254)"], random: repeated })),
  ...["varbinary(2000)", "longblob"].map((type) => ({ type: `${type} COMPRESSED`, random: repeated, ...asHex })),
  { type: "varchar(9) CHARSET utf16 COLLATE utf16_uca1400_ai_ci", random: anyText(9).map(textLiteral) },
];
