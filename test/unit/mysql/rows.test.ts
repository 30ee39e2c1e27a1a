import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { RepcastError } from "../../../src/model/errors.js";
import { ROW_EVENTS, readRows } from "../../../src/readers/mysql/rows/row-event.js";
import { readTableMap, readTableMapHead } from "../../../src/readers/mysql/rows/table-map.js";
import {
  bytes,
  COLUMNS,
  counted,
  DIALECT,
  decode,
  decodeValue,
  image,
  long,
  rowEvent,
  tableMap,
  uint,
} from "./rows-events.js";

const SEEDED = { seed: 20310203, numRuns: 5000 };
const ALL = Object.values(COLUMNS);
const PRESENT = ALL.map(() => true);
const VALUES = ALL.map(({ value }) => value);
const [ROW, TEXTS] = [image(VALUES), ALL.map(({ text }) => text)];
const MAP = tableMap();

const change = (operation: number, path: string, value?: string) =>
  bytes(operation, counted(path), value ? counted(bytes(value)) : []);
const partialUpdate = (...changes: Buffer[]) =>
  rowEvent(39, PRESENT, bytes(ROW, "01 01", image(VALUES.with(-1, long(bytes(changes))))));
const eventOf = (type: number) =>
  type === 39
    ? partialUpdate(change(0, "$.a[1]", "0401"), change(1, '$."é"', "050700"), change(2, "$.bb"))
    : rowEvent(type, PRESENT, ROW_EVENTS.get(type) === "update" ? bytes(ROW, ROW) : ROW);

const integrityError = (words: RegExp) =>
  expect.objectContaining({ kind: "integrity", message: expect.stringMatching(words) });

describe("whole events", () => {
  test.each([...ROW_EVENTS].filter(([type]) => type !== 39))("type %i is an %s", (type, op) => {
    const expected = [op === "insert" ? null : TEXTS, op === "delete" ? null : TEXTS];
    expect(decode(MAP, type, eventOf(type)).changes).toEqual([expected]);
  });

  test("a table keeps nothing of its map's bytes, and an event may hold several rows", () => {
    const [map, rows, nulls] = [Buffer.from(MAP), [], ALL.map(() => null)];
    const table = readTableMap(map, DIALECT);
    map.fill(0);
    readRows(30, rowEvent(30, PRESENT, bytes(image(nulls), ROW)), table, (_, row) => rows.push(row));
    expect(rows).toEqual([nulls, TEXTS]);
    expect(table.table).toMatchObject({ database: "shop", schema: "shop", name: "t", key: [0] });
  });

  test("a partial update applies its changes in order, and sorts a new member as the server does", () => {
    const event = partialUpdate(change(1, "$.c", "0402"), change(1, "$.a[9]", "0400"), change(2, "$.a[last-1]"));
    const [[old, row]] = decode(MAP, 39, event).changes;
    expect([old.at(-1), row.at(-1)]).toEqual([COLUMNS.doc.text, '{"a": [1, null], "c": false, "bb": 2.5}']);
  });

  test("a declared type counts only where the logged column could be of it", () => {
    const dialect = { ...DIALECT, declaredTypes: new Map([["c", "inet4"]]) };
    expect(decodeValue(COLUMNS.code, "020a01", dialect)).toBe("10.1.0.0");
    expect(decodeValue({ ...COLUMNS.code, metadata: "fe03" }, "020a01", dialect)).toBe("0a0100");
  });

  test("what the receiver of a row throws is not taken for the table's fault", () => {
    const failure = new RepcastError("transient", "the disk is full");
    const emit = () => {
      throw failure;
    };
    expect(() => readRows(30, eventOf(30), readTableMap(MAP, DIALECT), emit)).toThrow(/^the disk is full$/);
  });
});

describe("what cannot be read names the table and the fix", () => {
  test.each([
    ["no names", tableMap(COLUMNS, { hasNames: false }), /^shop\.t: .*SET GLOBAL binlog_row_metadata = FULL/],
    ["an unknown type", tableMap({ c: { type: 200 } }), /^shop\.t: .*unknown type 200/],
    ["an old DATETIME", tableMap({ c: { type: 12 } }), /^shop\.t: .*ALTER TABLE \.\.\. FORCE/],
    ["an unknown set", tableMap({ c: { ...COLUMNS.name, collation: 99 } }), /^shop\.t: column c: .*martian.*utf8mb4/],
    ["an unknown collation", tableMap({ c: { ...COLUMNS.name, collation: 98 } }), /^shop\.t: column c: .*collation 98/],
  ])("%s", (_, map, words) => {
    expect(readTableMapHead(map)).toEqual({ id: 7, schema: "shop", name: "t" });
    expect(() => readTableMap(map, DIALECT)).toThrow(integrityError(words));
  });

  test("a row without some columns", () => {
    const event = rowEvent(32, PRESENT.with(9, false), ROW);
    expect(() => decode(MAP, 32, event)).toThrow(integrityError(/^shop\.t: .*binlog_row_image = FULL/));
  });

  test.each([
    [0, "$.zz"],
    [0, "$"],
    [1, "$.a"],
    [1, "$.bb.c"],
    [0, "$.a[2]"],
    [0, "$.a[*]"],
    [3, "$.a"],
  ])("a partial update that does not fit: %i at %s", (operation, path) => {
    expect(() => decode(MAP, 39, partialUpdate(change(operation, path, "0400")))).toThrow(integrityError(/not fit/));
  });
});

describe("damage", () => {
  /** Whether the rows were read. They must then be well-formed, and otherwise the error must be explained. */
  function survives(map: Buffer, type: number, event: Buffer) {
    let result: ReturnType<typeof decode>;
    try {
      result = decode(map, type, event);
    } catch (error) {
      if (error instanceof RepcastError && error.kind === "integrity") return false;
      throw error;
    }
    const { columns } = result.table;
    for (const row of result.changes.flat().filter(Boolean)) {
      expect(row.map((value) => typeof (value ?? ""))).toEqual(columns.map(() => "string"));
      for (const [index, { type }] of columns.entries()) {
        if (["json", "integer", "bigint", "decimal"].includes(type.kind) && type.name !== "year")
          JSON.parse(row[index]);
      }
    }
    return true;
  }

  const byte = fc.oneof(fc.nat(255), fc.constantFrom(0, 1, 0x7f, 0x80, 0xfb, 0xfc, 0xfd, 0xfe, 0xff));
  const edit = fc.tuple(fc.noBias(fc.nat(9999)), fc.constantFrom([1, 1], [1, 1], [1, 1], [1, 0], [0, 1], [4, 4]), byte);
  const edits = fc.array(edit, { minLength: 1, maxLength: 3 });
  const damaged = (original: Buffer, list) =>
    list.reduce((buffer, [place, [removed, added], value]) => {
      const at = place % buffer.length;
      return bytes(buffer.subarray(0, at), Buffer.alloc(added, value), buffer.subarray(at + removed));
    }, original);

  test.each([...ROW_EVENTS.keys()])("an event of type %i is refused wherever it is cut", (type) => {
    const event = eventOf(type);
    const readable = [...event.keys(), event.length].filter((end) => survives(MAP, type, event.subarray(0, end)));
    expect(readable).toEqual([event.length]);
  });

  test("a table map is refused wherever it is cut, unless it then is a keyless table's", () => {
    const readable = [...MAP.keys()].filter((end) => survives(MAP.subarray(0, end), 30, eventOf(30)));
    expect(readable).toEqual([MAP.length - 3]);
  });

  test("a corrupted row event gives an integrity error or well-formed rows", () => {
    const property = fc.property(fc.constantFrom(30, 39, 39, ...ROW_EVENTS.keys()), edits, (type, list) => {
      survives(MAP, type, damaged(eventOf(type), list));
    });
    fc.assert(property, SEEDED);
  });

  test("a corrupted table map gives an integrity error or well-formed rows", () => {
    const property = fc.property(fc.constantFrom(30, 39), edits, (type, list) => {
      survives(damaged(MAP, list), type, eventOf(type));
    });
    fc.assert(property, SEEDED);
  });

  test("any bytes as a value of any type give an integrity error or a well-formed row", () => {
    const opaque = fc.tuple(fc.constantFrom(7, 10, 11, 12, 246, 253), fc.array(byte, { minLength: 8, maxLength: 8 }));
    const values = fc.oneof(
      fc.tuple(fc.constantFrom(...ALL), fc.array(byte, { maxLength: 9 }).map(bytes)),
      opaque.map(([type, data]) => [COLUMNS.doc, long(bytes(15, type, 8, data))]),
    );
    const property = fc.property(values, ([column, value]) => {
      survives(tableMap({ c: column }), 30, rowEvent(30, [true], image([value])));
    });
    fc.assert(property, SEEDED);
  });

  const nested = (depth: number, entries: number) => {
    let array = bytes("0000 0400");
    const header = 4 + 3 * entries;
    for (let level = 0; level < depth; level++) {
      array = bytes(
        uint(entries, 2),
        uint(header + array.length, 2),
        Array(entries).fill(bytes(2, uint(header, 2))),
        array,
      );
    }
    return bytes(2, array);
  };

  test.each([
    ["holds itself", bytes("02 0100 0700 02 0000")],
    ["doubles at each of 90 levels", nested(90, 2)],
    ["is 9,000 levels deep", nested(9000, 1)],
    ["claims four billion elements", bytes("03 ffffffff ffffffff")],
  ])("a JSON document that %s is refused", (_, document) => {
    expect(() => decodeValue(COLUMNS.doc, long(document))).toThrow(integrityError(/JSON document is damaged/));
  });
});
