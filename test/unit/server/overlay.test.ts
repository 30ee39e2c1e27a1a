import fc from "fast-check";
import { expect, test } from "vitest";
import { ABSENT, changesKey, UNAVAILABLE } from "../../../src/model/change.js";
import { Overlay } from "../../../src/server/snapshots/overlay.js";

const column = (name: string) => ({ name, type: { name: "text", kind: "text" } });
const table = { schema: "s", name: "t", columns: ["id", "small", "large"].map(column), key: [0] };
const change = (op: string, old, row, shape = table) => ({ op, table: shape, ordinal: 0, old, new: row });
const chunkOf = (rows, shape = table) =>
  new Overlay(
    shape,
    rows.map((row) => change("snapshot", null, row, shape)),
  );

const anyId = fc.constantFrom(..."abcd");
const anyStep = fc.record({
  op: fc.constantFrom("insert", "insert", "update", "update", "update", "delete", "truncate"),
  id: anyId,
  to: anyId,
  keepsLarge: fc.boolean(),
});

/** Plays the steps that are possible. Returns the log as PostgreSQL writes it, and the table before each entry. */
function play(steps) {
  const rows = new Map([..."abc"].map((id) => [id, [id, "first", `first ${id}`]]));
  const [log, states] = [[], [new Map(rows)]];
  for (const [index, { op, id, to, keepsLarge }] of steps.entries()) {
    const before = rows.get(id);
    if (op === "insert" ? rows.has(to) : !before || (op === "update" && to !== id && rows.has(to))) continue;
    const isKept = op === "update" && keepsLarge;
    const row = op === "insert" || op === "update" ? [to, `${index}`, isKept ? before[2] : `large ${index}`] : null;
    const old = op === "update" || op === "delete" ? [id, ABSENT, ABSENT] : null;
    if (op === "truncate") rows.clear();
    if (old) rows.delete(id);
    if (row) rows.set(to, row);
    log.push(change(op, old, isKept ? row.with(2, UNAVAILABLE) : row));
    states.push(new Map(rows));
  }
  return { log, states };
}

test("wherever the read fell among the changes, no row is stale and none that the log omits is missing", () => {
  const property = fc.property(fc.array(anyStep, { maxLength: 12 }), fc.nat(), (steps, moment) => {
    const { log, states } = play(steps);
    const [read, last] = [states[moment % states.length], states.at(-1)];
    const overlay = chunkOf([...read.values()]);
    const refused = log.find((entry) => !overlay.apply(entry));
    if (refused) return void expect([changesKey(refused), refused.new[2]]).toEqual([true, UNAVAILABLE]);
    const sent = new Map(overlay.changes.map((one) => [one.new[0], one.new]));
    for (const [id, row] of sent) expect(row).toEqual(last.get(id));
    const logged = new Set(log.map((entry) => entry.new?.[0]));
    expect([...last.keys()].filter((id) => !sent.has(id) && !logged.has(id))).toEqual([]);
  });
  fc.assert(property, { seed: 4, numRuns: 20_000 });
});

test("an update that leaves a large value out keeps the one that was read", () => {
  const overlay = chunkOf([["a", "1", "large"]]);
  overlay.apply(change("update", ["a", ABSENT, ABSENT], ["a", "2", UNAVAILABLE]));
  expect(overlay.changes).toMatchObject([{ op: "snapshot", old: null, new: ["a", "2", "large"] }]);
});

test("without a key, a delete takes one of several equal rows, and another table's takes none", () => {
  const keyless = { ...table, key: [] };
  const row = ["a", null, ""];
  const overlay = chunkOf([row, row, row], keyless);
  overlay.apply(change("delete", row, null, keyless));
  overlay.apply(change("delete", row, null, { ...keyless, name: "other" }));
  expect(overlay.changes).toHaveLength(2);
});

test("a change whose key is not stored asks for the chunk to be read again", () => {
  expect(chunkOf([["a", "1", ""]]).apply(change("delete", [ABSENT, ABSENT, ABSENT], null))).toBe(false);
});
