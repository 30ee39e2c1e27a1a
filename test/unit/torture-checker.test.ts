import { readdirSync, readFileSync } from "node:fs";
import { describe, expect, test } from "vitest";
import { readOracle } from "../../tools/torture/checker/oracle.js";
import { Tally } from "../../tools/torture/checker/tally.js";

const account = (id, version, balance, transfer) => ({ id, version, balance, transfer });
const transfer = (number, amount, [debited, debited_version, debited_balance], [credited, version, balance]) => ({
  ...{ transfer: number, amount, debited, debited_version, debited_balance },
  ...{ credited, credited_version: version, credited_balance: balance },
});
const TABLES = {
  accounts: [account(1, 2, 993, 5), account(2, 2, 1007, 5)],
  transfers: [transfer(4, 10, [1, 1, 990], [2, 1, 1010]), transfer(5, 3, [2, 2, 1007], [1, 2, 993])],
  receipts: [{ transfer: 5, line: 0, amount: 3 }],
};
const oracleOf = (tables) => readOracle(async (sql) => tables[sql.split(" ").at(-1)]);
const message = (id, op, table, row, more = {}) => ({ id, body: JSON.stringify({ op, table, new: row, ...more }) });
const HISTORY = [
  message("a", "insert", "accounts", account(1, 0, 1000, 0)),
  message("b", "insert", "accounts", account(2, 0, 1000, 0)),
  message("c", "update", "accounts", account(1, 1, 990, 4)),
  message("d", "update", "accounts", account(2, 1, 1010, 4)),
  message("e", "insert", "transfers", TABLES.transfers[0]),
  message("f", "update", "accounts", account(1, 2, 993, 5)),
  message("g", "update", "accounts", account(2, 2, 1007, 5)),
  message("h", "insert", "transfers", TABLES.transfers[1]),
  message("i", "insert", "receipts", TABLES.receipts[0]),
];
const pick = (ids: string) => [...ids].map((id) => HISTORY.find((one) => one.id === id));

/** The counts that are not zero, and whether the run would pass. */
async function check(messages, promises = {}) {
  const tally = new Tally(await oracleOf(TABLES), { isOnce: false, isAtomic: false, ...promises });
  for (const one of messages) tally.take(one);
  const { changes, messages: taken, breaches, ...counts } = tally.verdict();
  expect([changes, taken]).toEqual([HISTORY.length, messages.length]);
  return { ...Object.fromEntries(Object.entries(counts).filter(([, count]) => count)), passes: breaches.length === 0 };
}

describe("the torture test's checker", () => {
  test.each([
    ["the whole history", "abcdefghi", { passes: true }],
    ["another order between keys", "bdgacfieh", { passes: true }],
    ["repeats that follow newer messages", "abcdefghicd", { repeated: 2, passes: true }],
    ["a lost update that a later one covers", "abdefghi", { lost: 1, passes: false }],
    ["a lost last update", "abcdeghi", { lost: 1, wrongBalances: 1, passes: false }],
    ["lost inserts", "abcdfgh", { lost: 2, passes: false }],
    ["a loss that a repeat makes up in number", "abcdefghh", { lost: 1, repeated: 1, passes: false }],
    ["an early version that comes late", "cabdefghi", { disordered: 1, passes: false }],
    ["a last version that comes early", "abfdecghi", { disordered: 1, wrongBalances: 1, passes: false }],
    ["nothing", "", { lost: 9, wrongBalances: 2, passes: false }],
  ])("counts %s", async (_, ids, expected) => {
    expect(await check(pick(ids))).toEqual(expected);
  });

  test("allows no repeat where exactly-once is promised", async () => {
    expect(await check(HISTORY, { isOnce: true })).toEqual({ passes: true });
    expect(await check(pick("abccdefghi"), { isOnce: true })).toEqual({ repeated: 1, passes: false });
  });

  test.each([
    ["id", { ...HISTORY[8], id: "z" }],
    ["body", message("i", "insert", "receipts", TABLES.receipts[0], { xid: 7 })],
  ])("fails a repeat with another %s", async (_, repeat) => {
    expect(await check([...HISTORY, repeat])).toEqual({ repeated: 1, altered: 1, passes: false });
  });

  test("fails one id for two changes", async () => {
    expect(await check([...pick("abcdefgh"), { ...HISTORY[8], id: "h" }])).toEqual({ altered: 1, passes: false });
  });

  test.each([
    ["a value that was rolled back", message("z", "update", "accounts", account(1, 1, -665666, 4))],
    ["a version that another transfer got", message("z", "update", "accounts", account(1, 1, 990, 9))],
    ["a row that the table lacks", message("z", "insert", "receipts", { transfer: 5, line: 1, amount: 3 })],
    ["another operation", message("z", "update", "receipts", TABLES.receipts[0])],
    ["a delete", message("z", "delete", "receipts", null)],
    ["a torn body", { id: "z", body: '{"op":"ins' }],
  ])("takes %s for uncommitted", async (_, stray) => {
    expect(await check([...HISTORY, stray])).toEqual({ uncommitted: 1, passes: false });
  });

  test.each([
    ["commits between transactions", ["ab|cde||fghi"], { passes: true }],
    ["several transactions in a commit", ["acf|", "bde|ghi"], { passes: true }],
    ["a commit within a transaction", ["ab|cd|efghi"], { split: 1, passes: false }],
    ["two within one", ["ab|cde|f|g|hi"], { split: 1, passes: false }],
    ["one that shows in a single partition", ["ac|f", "bdeg|hi"], { split: 1, passes: false }],
    ["no commit at all", ["abcdefghi"], { passes: false }],
  ])("finds by Kafka's offsets %s", async (_, partitions, expected) => {
    const messages = partitions.flatMap((ids, partition) =>
      pick(ids).flatMap((one, offset) => (one ? { ...one, place: { partition, offset } } : [])),
    );
    expect(await check(messages, { isOnce: true, isAtomic: true })).toEqual(expected);
  });

  test("refuses tables that contradict themselves, or have no transfer", async () => {
    await expect(oracleOf({ ...TABLES, transfers: TABLES.transfers.slice(1) })).rejects.toThrow(/do not agree/);
    await expect(oracleOf({ ...TABLES, transfers: [] })).rejects.toThrow(/no transfer/);
  });

  test("imports nothing from the rest of the project", () => {
    const folder = new URL("../../tools/torture/checker/", import.meta.url);
    const code = readdirSync(folder).map((name) => readFileSync(new URL(name, folder), "utf8"));
    const imported = [...code.join("").matchAll(/from "(.+)"/g)].map(([, name]) => name);
    expect(new Set(imported.filter((name) => !/^(node:|\.\/)/.test(name)))).toEqual(new Set(["amqplib", "rhea"]));
  });
});
