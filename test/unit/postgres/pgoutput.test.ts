import fc from "fast-check";
import { expect, test } from "vitest";
import { UNAVAILABLE } from "../../../src/model/change.js";
import { timeTextOf } from "../../../src/model/text-forms.js";
import { formatLsn, parseLsn } from "../../../src/readers/postgres/lsn.js";
import { decode } from "../../../src/readers/postgres/pgoutput.js";

const SEEDED = { seed: 14, numRuns: 500 };

const int = (bytes: number, value: number | bigint) => Buffer.from(value.toString(16).padStart(bytes * 2, "0"), "hex");
const join = (...parts) => Buffer.concat(parts.flat(9).map((part) => Buffer.from(part)));
const tupleBytes = (values) => [
  int(2, values.length),
  values.map((value) =>
    value === null ? "n" : value === UNAVAILABLE ? "u" : ["t", int(4, Buffer.byteLength(value)), value],
  ),
];

const anyText = fc.oneof(
  fc.string({ unit: "binary" }),
  fc.constantFrom("\ufeffmark", "é".repeat(100), "x".repeat(70_000)),
);
/** PostgreSQL has no text with a zero byte. */
const text = anyText.map((any) => any.replaceAll("\0", ""));
const name = text;
const uint32 = fc.integer({ min: 0, max: 2 ** 32 - 1 });
const uint64 = fc.bigInt(0n, 2n ** 64n - 1n);
const tuple = fc.array(fc.oneof(text, fc.constantFrom(null, UNAVAILABLE)));
const column = fc.record({ name, typeOid: uint32, typeModifier: fc.integer(), isInIdentity: fc.boolean() });

/** Each message, with its bytes as PostgreSQL's manual lays them out. */
const message = fc.oneof(
  fc
    .tuple(uint64, uint64, uint32)
    .map(([commitLsn, commitMicros, xid]) => [
      { tag: "begin", commitLsn, commitMicros, xid },
      join("B", int(8, commitLsn), int(8, commitMicros), int(4, xid)),
    ]),
  uint64.map((endLsn) => [{ tag: "commit", endLsn }, join("C\0", int(8, 1), int(8, endLsn), int(8, 2))]),
  fc
    .tuple(uint32, tuple)
    .map(([oid, row]) => [{ tag: "insert", oid, old: null, new: row }, join("I", int(4, oid), "N", tupleBytes(row))]),
  fc
    .tuple(uint32, fc.option(tuple), fc.constantFrom("K", "O"), tuple)
    .map(([oid, old, mark, row]) => [
      { tag: "update", oid, old, new: row },
      join("U", int(4, oid), old ? [mark, tupleBytes(old)] : [], "N", tupleBytes(row)),
    ]),
  fc
    .tuple(uint32, tuple)
    .map(([oid, old]) => [{ tag: "delete", oid, old, new: null }, join("D", int(4, oid), "K", tupleBytes(old))]),
  fc.array(uint32).map((oids) => [
    { tag: "truncate", oids },
    join(
      "T",
      int(4, oids.length),
      "\0",
      oids.map((oid) => int(4, oid)),
    ),
  ]),
  fc
    .tuple(uint32, name, name)
    .map(([oid, schema, type]) => [
      { tag: "type", oid, isBuiltIn: schema === "", name: type },
      join("Y", int(4, oid), `${schema}\0${type}\0`),
    ]),
  name.map((origin) => [{ tag: "origin" }, join("O", int(8, 7), `${origin}\0`)]),
  fc.record({ oid: uint32, schema: name, name, isFull: fc.boolean(), columns: fc.array(column) }).map((relation) => [
    { tag: "relation", relation },
    join(
      [
        "R",
        int(4, relation.oid),
        `${relation.schema}\0${relation.name}\0`,
        relation.isFull ? "f" : "d",
        int(2, relation.columns.length),
      ],
      relation.columns.map((one) => [
        int(1, Number(one.isInIdentity)),
        `${one.name}\0`,
        int(4, one.typeOid),
        int(4, one.typeModifier >>> 0),
      ]),
    ),
  ]),
);

const isUndecodable = expect.objectContaining({ kind: "integrity" });

test("every message decodes to what was encoded, with unsigned numbers and untouched text", () => {
  fc.assert(
    fc.property(message, ([decoded, bytes]) => void expect(decode(bytes)).toEqual(decoded)),
    SEEDED,
  );
});

test("a message that is cut short or padded stops the reader", () => {
  const property = fc.property(message, fc.nat(), ([, bytes], cut) => {
    expect(() => decode(join(bytes.subarray(0, cut % bytes.length)))).toThrow(isUndecodable);
    expect(() => decode(join(bytes, "?"))).toThrow(isUndecodable);
  });
  fc.assert(property, SEEDED);
});

test.each([
  join("Z"),
  join("I", int(4, 1), "N", int(2, 1), "b"),
  join("D", int(4, 1), "N", int(2, 0)),
  join("T", int(4, 2 ** 32 - 1), "\0"),
])("%o, which the protocol does not have, stops the reader", (bytes) =>
  expect(() => decode(bytes)).toThrow(isUndecodable),
);

test("an LSN keeps all of its 64 bits", () => {
  expect(formatLsn(2n ** 32n - 1n)).toBe("0/FFFFFFFF");
  expect(parseLsn("1A/0")).toBe(26n << 32n);
  fc.assert(
    fc.property(uint64, (lsn) => parseLsn(formatLsn(lsn)) === lsn),
    SEEDED,
  );
});

test.each([
  [0n, "2000-01-01T00:00:00Z"],
  [10_000_007n, "2000-01-01T00:00:10.000007Z"],
  [86_400_100_000n, "2000-01-02T00:00:00.1Z"],
])("the commit time %i is %s", (micros, time) =>
  expect(timeTextOf(Number(micros) + Date.UTC(2000, 0, 1) * 1000)).toBe(time),
);
