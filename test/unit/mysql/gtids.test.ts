import fc from "fast-check";
import { expect, test } from "vitest";
import { GtidList, GtidSet } from "../../../src/readers/mysql/gtid-set.js";
import { formatPosition, isBefore, parsePosition } from "../../../src/readers/mysql/position.js";
import { Tracker } from "../../../src/readers/mysql/tracker.js";

const [A, B] = ["a", "b"].map((digit) => `${digit.repeat(8)}-0000-0000-0000-000000000000`);
const gtids = fc.array(fc.record({ origin: fc.constantFrom(A, B, `${A}:tag`), number: fc.bigInt(1n, 12n) }), {
  maxLength: 40,
  size: "max",
});

function setOf(list): GtidSet {
  const set = new GtidSet();
  for (const gtid of list) set.add(gtid);
  return set;
}

test("a set covers exactly what was added to it, in any order, and survives its text and its bytes", () => {
  const property = fc.property(gtids, gtids, (added, more) => {
    const set = setOf(added);
    const asked = more.slice(0, 2);
    const has = ({ origin, number }) => added.some((one) => one.origin === origin && one.number === number);
    expect([set.covers(setOf(asked)), set.covers(setOf(added.toReversed()))]).toEqual([asked.every(has), true]);
    expect([`${GtidSet.parse(`${set}`)}`, `${GtidSet.decode(set.encode())}`]).toEqual([`${set}`, `${set}`]);
  });
  fc.assert(property, { seed: 3, numRuns: 500 });
});

test("a set is read as the server prints it", () => {
  const printed = `${A.toUpperCase()}:1-3:4:9223372036854775806:x:7,\n${B}:5`;
  expect(`${GtidSet.parse(printed)}`).toBe(`${A}:1-4:9223372036854775806,${A}:x:7,${B}:5`);
});

test("MariaDB's state is the latest transaction of each domain, even if its number is lower", () => {
  const list = GtidList.parse("0-1-9,5-1-2");
  list.add({ text: "0-2-7" });
  expect([`${list}`, list.covers(GtidList.parse("5-1-2")), list.covers(GtidList.parse("0-1-3"))]).toEqual([
    "0-2-7,5-1-2",
    true,
    false,
  ]);
});

test.each(["a:b (x).000001:4", "binlog.000002:157@99 ()", `binlog.000002:157 (${A}:1-2)`])(
  "the position %s reads back",
  (text) => {
    expect(formatPosition(parsePosition(text, "mysql"))).toBe(text);
  },
);

test("the millionth file comes after the others", () => {
  expect(isBefore({ file: "log.999999", offset: 9 }, { file: "log.1000000", offset: 4 })).toBe(true);
});

test("an offset goes on past 4 GB, where an event's header starts again from 0", () => {
  const tracker = new Tracker({ file: "log.1", offset: 1000 }, false);
  for (let count = 1; count <= 5; count++)
    tracker.note({ type: 30, size: 2 ** 30, end: (1000 + count * 2 ** 30) % 2 ** 32, flags: 0 });
  expect(tracker.pass(undefined)).toBe(`log.1:${1000 + 5 * 2 ** 30}`);
});
