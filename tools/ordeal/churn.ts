import type { ScratchDatabase } from "../scratch/database.js";

export const CHURNED_TABLE = "CREATE TABLE t (id bigint PRIMARY KEY, version int NOT NULL, note varchar(100))";
/** The first rows' ids are multiples of this, which leaves room between them. */
export const SPACING = 8;
const FILL_ROWS = 100_000;
const STATEMENTS_IN_TRANSACTION = 4;

/** Gives `t` its first rows, in SQL that every source takes. */
export async function fill(database: ScratchDatabase, rows: number): Promise<void> {
  const digit = Array.from({ length: 10 }, (_, value) => `SELECT ${value} AS d`).join(" UNION ALL ");
  const places = Array.from({ length: Math.log10(FILL_ROWS) }, (_, place) => place);
  const numbers = `SELECT ${places.map((place) => `p${place}.d * ${10 ** place}`).join(" + ")} AS n
    FROM ${places.map((place) => `(${digit}) p${place}`).join(", ")}`;
  for (let done = 0; done < rows; done += FILL_ROWS) {
    await database.query(`INSERT INTO t SELECT (n + ${done}) * ${SPACING}, 0, md5(concat(n, '')) FROM (${numbers}) ns
      WHERE n < ${rows - done} ORDER BY n`);
  }
}

/** Inserts, updates, deletes and changes keys in `t`, from a seed, until it is stopped. */
export class Churn {
  transactions = 0;
  /** Half of the changes go to these ids, which a test keeps on the rows that a snapshot is reading. */
  aim: { readonly from: number; readonly span: number };
  private readonly everywhere: Churn["aim"];
  private readonly taken = new Set<number>();
  private readonly recent: number[] = [];
  private isStopped = false;
  private readonly ended: Promise<void>;

  constructor(
    private readonly database: ScratchDatabase,
    rows: number,
    private seed = 1,
  ) {
    this.everywhere = this.aim = { from: 0, span: rows * SPACING };
    this.ended = this.run();
    // `stop` reports it.
    this.ended.catch(() => undefined);
  }

  /** Rejects if a statement has failed. */
  stop(): Promise<void> {
    this.isStopped = true;
    return this.ended;
  }

  private async run(): Promise<void> {
    for (; !this.isStopped; this.transactions++) {
      const statements = Array.from({ length: STATEMENTS_IN_TRANSACTION }, () => this.statement());
      await this.database.query(`BEGIN; ${statements.join("; ")}; COMMIT`, "churn");
    }
  }

  private statement(): string {
    const kind = this.below(5);
    if (kind === 0) return `INSERT INTO t VALUES (${this.freeId()}, 0, 'new')`;
    const where = `WHERE id = ${this.likelyId()}`;
    if (kind === 1) return `DELETE FROM t ${where}`;
    return `UPDATE t SET version = version + 1${kind === 2 ? `, id = ${this.freeId()}` : ""} ${where}`;
  }

  private anyId(): number {
    const { from, span } = this.below(2) === 0 ? this.aim : this.everywhere;
    return from + this.below(span);
  }

  private likelyId(): number {
    const first = this.anyId();
    return this.recent[this.below(this.recent.length * 3)] ?? first - (first % SPACING);
  }

  private freeId(): number {
    let id = this.anyId();
    while (id % SPACING === 0 || this.taken.has(id)) id += 1 + this.below(this.everywhere.span);
    this.taken.add(id);
    if (this.recent.push(id) > 50) this.recent.shift();
    return id;
  }

  /** Park and Miller's generator. */
  private below(limit: number): number {
    this.seed = (this.seed * 48_271) % 2_147_483_647;
    return Math.floor((this.seed / 2_147_483_647) * limit);
  }
}
