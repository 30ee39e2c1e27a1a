import { ACCOUNT_COUNT, OPENING_BALANCE } from "./checker/oracle.js";
import { Random } from "./random.js";

export const WRITER_COUNT = 4;
export const BANK_TABLES = ["accounts", "transfers", "receipts"];
/** In SQL that every source takes. Each row names the transfer that wrote it, and so its transaction. */
export const SCHEMA = `
  CREATE TABLE accounts (id int PRIMARY KEY, version int NOT NULL, balance int NOT NULL, transfer int NOT NULL);
  CREATE TABLE transfers (transfer int PRIMARY KEY, amount int NOT NULL,
    debited int NOT NULL, debited_version int NOT NULL, debited_balance int NOT NULL,
    credited int NOT NULL, credited_version int NOT NULL, credited_balance int NOT NULL);
  CREATE TABLE receipts (transfer int, line int, amount int NOT NULL, PRIMARY KEY (transfer, line));
  CREATE TABLE markers (marker varchar(40) PRIMARY KEY)`;

const tuples = (count: number, tuple: (index: number) => string): string =>
  Array.from({ length: count }, (_, index) => `(${tuple(index)})`).join(",");

export const OPEN_ACCOUNTS = `INSERT INTO accounts VALUES ${tuples(ACCOUNT_COUNT, (id) => `${id},0,${OPENING_BALANCE},0`)}`;

/** At InnoDB's default level, a rollback to a savepoint leaves locks on gaps, over which writers can deadlock. */
const BEGIN = "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN";

/** No committed transfer is as large, so what is rolled back cannot pass for one. */
const FORBIDDEN_AMOUNT = 666_666;
const LARGE_ONE_IN = 2000;
/** The first writer's transaction of this number is large, so that even a short run has one. */
const FIRST_LARGE = 20;
const LONGEST_PAUSE_MS = 500;

export interface Transaction {
  /** Begins the transaction, and leaves it open. */
  readonly work: string;
  readonly ending: "COMMIT" | "ROLLBACK";
  readonly pauseMs: number;
}

interface Transfer {
  readonly transfer: number;
  readonly debited: number;
  readonly credited: number;
  readonly amount: number;
  readonly receipts: number;
}

/** The accounts are locked in the order of their ids, so that writers never deadlock. */
function statementsOf({ transfer, debited, credited, amount, receipts }: Transfer): string[] {
  const updates = [Math.min(debited, credited), Math.max(debited, credited)].map(
    (id) => `UPDATE accounts SET version = version + 1, balance = balance ${id === debited ? "-" : "+"} ${amount},
      transfer = ${transfer} WHERE id = ${id}`,
  );
  const record = `INSERT INTO transfers
    SELECT ${transfer}, ${amount}, d.id, d.version, d.balance, c.id, c.version, c.balance
    FROM accounts d, accounts c WHERE d.id = ${debited} AND c.id = ${credited}`;
  const lines = tuples(receipts, (line) => `${transfer},${line},${amount}`);
  return [...updates, record, ...(lines ? [`INSERT INTO receipts VALUES ${lines}`] : [])];
}

/** The endless sequence of one writer's transactions. */
export function* planTransactions(seed: number, source: string, writer: number): Generator<Transaction, never> {
  const random = new Random(seed, `${source} writer ${writer}`);
  const receipts = (): number => random.between(2000, 4000);
  for (let count = 1; ; count++) {
    const debited = random.between(0, ACCOUNT_COUNT - 1);
    const isFirstLarge = writer === 0 && count === FIRST_LARGE;
    const real: Transfer = {
      transfer: count * WRITER_COUNT + writer,
      debited,
      credited: (debited + random.between(1, ACCOUNT_COUNT - 1)) % ACCOUNT_COUNT,
      amount: random.between(1, 100),
      receipts: isFirstLarge || random.oneIn(LARGE_ONE_IN) ? receipts() : 0,
    };
    const undone = (): string[] =>
      statementsOf({ ...real, amount: FORBIDDEN_AMOUNT, receipts: random.oneIn(100) ? receipts() : 1 });
    const isRolledBack = !isFirstLarge && random.oneIn(12);
    const statements = isRolledBack ? undone() : statementsOf(real);
    // After both updates, so that the savepoint has committed work on either side.
    if (!isRolledBack && random.oneIn(8))
      statements.splice(2, 0, "SAVEPOINT s", ...undone(), "ROLLBACK TO SAVEPOINT s");
    yield {
      work: [BEGIN, ...statements].join("; "),
      ending: isRolledBack ? "ROLLBACK" : "COMMIT",
      pauseMs: random.between(0, LONGEST_PAUSE_MS),
    };
  }
}
