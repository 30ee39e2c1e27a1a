export const ACCOUNT_COUNT = 50;
export const OPENING_BALANCE = 1000;

export type Row = Readonly<Record<string, unknown>>;

/** What a source committed, worked out from its tables alone. */
export interface Oracle {
  /** Every committed change as `describeChange` gives it, with a number that counts from 0. */
  readonly changes: ReadonlyMap<string, number>;
  /** By account. */
  readonly balances: ReadonlyMap<number, number>;
}

/** The same text for a change, whether it comes from a table or from a message. */
export function describeChange(operation: unknown, table: unknown, row: Row): string {
  const values = Object.keys(row)
    .sort()
    .map((column) => `${column}=${row[column]}`);
  return [operation, table, ...values].join(" ");
}

function accountChange(row: Row): string {
  return describeChange(row.version === 0 ? "insert" : "update", "accounts", row);
}

/** Each transfer records what it made of both accounts, so the tables hold the accounts' whole history. */
export async function readOracle(query: (sql: string) => Promise<Row[]>): Promise<Oracle> {
  const changes = new Map<string, number>();
  const add = (change: string): unknown => changes.set(change, changes.size);
  const accounts = await query("SELECT * FROM accounts");
  const transfers = await query("SELECT * FROM transfers");
  for (const { id } of accounts) add(accountChange({ id, version: 0, balance: OPENING_BALANCE, transfer: 0 }));
  for (const row of transfers) {
    for (const side of ["debited", "credited"]) {
      const { transfer, [side]: id, [`${side}_version`]: version, [`${side}_balance`]: balance } = row;
      add(accountChange({ id, version, balance, transfer }));
    }
    add(describeChange("insert", "transfers", row));
  }
  for (const row of await query("SELECT * FROM receipts")) add(describeChange("insert", "receipts", row));

  const total = (column: string): number => accounts.reduce((sum, row) => sum + Number(row[column]), 0);
  if (transfers.length === 0) throw new Error("the writers committed no transfer, so there is nothing to check");
  if (total("version") !== 2 * transfers.length || total("balance") !== accounts.length * OPENING_BALANCE) {
    throw new Error("the database's own accounts do not agree with its transfers, so it cannot be the oracle");
  }
  return { changes, balances: new Map(accounts.map(({ id, balance }) => [Number(id), Number(balance)])) };
}
