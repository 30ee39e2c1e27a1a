import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { kindsFor } from "../../src/config/connections.js";
import { ABSENT, UNAVAILABLE } from "../../src/model/change.js";
import { IS_FULL_RUN } from "../support/matrix.js";
import { createReplica, REPLICAS } from "../support/replicas.js";

const KEYS = 90;
const INTEGER = { kind: "integer", name: "int4" };
const TEXT = { kind: "text", name: "text" };
const COLUMNS = [
  { name: "id", type: INTEGER },
  { name: "part", type: TEXT },
  { name: "small", type: TEXT },
  { name: "large", type: TEXT },
];
const SHAPES = [[0], [0, 1]].map((key, index) => ({
  database: "d",
  schema: "public",
  name: `t${index}`,
  columns: COLUMNS,
  key,
}));

const value = fc.option(fc.constantFrom("", "a", "A ", "it's", "\\N", "tab\t\n", "é🙂"), { freq: 6 });
const moves = fc.array(
  fc.record({
    table: fc.nat(1),
    kind: fc.oneof(
      { arbitrary: fc.constant("write"), weight: 400 },
      { arbitrary: fc.constant("delete"), weight: 130 },
      { arbitrary: fc.constant("move"), weight: 12 },
      { arbitrary: fc.constant("truncate"), weight: 1 },
    ),
    id: fc.nat(KEYS),
    to: fc.nat(KEYS),
    small: value,
    large: value,
    leftOut: fc.constantFrom([], [], [3], [2]),
    ends: fc.nat(200).map((number) => number === 0),
  }),
  { minLength: 500, maxLength: 700 },
);

/** Plays the moves on a model, and gives the groups of changes that a source would log for them. */
function history(all) {
  const tables = SHAPES.map(() => new Map());
  const groups = [[]];
  for (const { table: index, kind, id, to, small, large, leftOut, ends } of all) {
    const [rows, table] = [tables[index], SHAPES[index]];
    const before = rows.get(id);
    const old = before?.map((one, at) => (table.key.includes(at) ? one : ABSENT)) ?? null;
    const log = (op, old, row) => groups.at(-1).push({ op, table, ordinal: 0, old, new: row });
    const key = before && kind === "move" && !rows.has(to) ? to : id;
    const row = [String(key), `p${key % 3}`, small, large];
    if (kind === "truncate") rows.clear();
    else rows.delete(id);
    if (kind === "truncate") log("truncate", null, null);
    else if (before && kind === "delete") log("delete", old, null);
    else if (before) {
      log(
        "update",
        old,
        row.map((one, at) => (leftOut.includes(at) ? UNAVAILABLE : one)),
      );
      rows.set(
        key,
        row.map((one, at) => (leftOut.includes(at) ? before[at] : one)),
      );
    } else {
      log("insert", null, row);
      rows.set(key, row);
    }
    if (ends) groups.push([]);
  }
  return { groups, expected: tables.map((rows) => [...rows.values()].map((row) => row.map(String).join(" ")).sort()) };
}

async function apply(url: string, settings: object, prefix: string, groups) {
  const { connector: kind } = await kindsFor(url);
  const connection = { name: "replica", url, options: kind.options.parse({}), folder: "/", timeoutMs: 30_000 };
  const context = { ...connection, target: kind.target.parse(settings), onceKey: prefix };
  const connector = await kind.open({ ...context, signal: new AbortController().signal, onBlocked() {} });
  const addresses = SHAPES.map(({ name }) => ({ schema: "", table: `${prefix}_${name}` }));
  const emptying = SHAPES.map((table) => ({ op: "truncate", table, ordinal: 0, old: null, new: null }));
  try {
    await connector.journal.recover();
    for (const [index, changes] of [emptying, ...groups].entries()) {
      const steps = changes.map((change) => ({ change, address: addresses[SHAPES.indexOf(change.table)] }));
      const work = { transaction: index, commitTime: "2031-02-03T04:05:06Z", steps, bytes: 1 };
      await connector.write([{ work }], { isInOrder: false, isUnsettled: () => false });
      await connector.journal.commit({ progress: String(index), snapshots: "" });
    }
  } finally {
    await connector.close();
  }
}

describe.each(REPLICAS)("%s", (name) => {
  test("net changes leave what the same changes leave row by row, with key changes, truncates and values left out", async () => {
    const replica = await createReplica(name);
    const ways = {
      single: { compile: false },
      compiled: { compileAbove: 0 },
      corrected: { compileAbove: 0, autocorrection: true },
      converted: { compileAbove: 0, convert: ["i2di", "u2di"] },
    };
    const property = fc.asyncProperty(fc.noShrink(fc.noBias(moves)), async (all) => {
      const { groups, expected } = history(all);
      for (const [prefix, settings] of Object.entries(ways)) {
        await apply(replica.url, settings, prefix, groups);
        for (const [index, { name }] of SHAPES.entries())
          expect(await replica.lines(`SELECT * FROM ${prefix}_${name}`), prefix).toEqual(expected[index]);
      }
    });
    await fc.assert(property, { seed: 20310203, numRuns: IS_FULL_RUN ? 25 : name === "DuckDB" ? 1 : 4 });
  }, 600_000);
});
