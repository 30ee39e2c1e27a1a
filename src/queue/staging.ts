import type { Store } from "./store.js";

/** A stored chunk, and how many of its changes count. */
export interface LogEntry {
  readonly chunk: number;
  readonly count: number;
  readonly bytes: number;
}

/** A source's chunks that are not in the log yet: those of its open transaction, and of its prepared ones. */
export class Staging {
  constructor(
    private readonly store: Store,
    private readonly source: string,
  ) {}

  /** `first` is how many of the transaction's changes come before the chunk. */
  add({ chunk, count, bytes }: LogEntry, first: number): void {
    this.store.run("INSERT INTO staged VALUES (?, ?, NULL, ?, ?, ?)", chunk, this.source, first, count, bytes);
  }

  /** Keeps the first `kept` changes of the open transaction. Whole chunks beyond them are left for pruning. */
  cutBack(kept: number): void {
    const open = "source = :source AND prepared IS NULL";
    const values = { source: this.source, kept };
    this.store.run(`UPDATE staged SET source = NULL WHERE ${open} AND first >= :kept`, values);
    this.store.run(`UPDATE staged SET count = :kept - first WHERE ${open} AND first + count > :kept`, values);
  }

  prepare(name: string): void {
    this.store.run("UPDATE staged SET prepared = ? WHERE source = ? AND prepared IS NULL", name, this.source);
  }

  preparedNames(): string[] {
    const sql = "SELECT DISTINCT prepared FROM staged WHERE source = ? AND prepared IS NOT NULL";
    return this.store.all<{ prepared: string }>(sql, this.source).map(({ prepared }) => prepared);
  }

  discard(name: string): void {
    this.store.run("UPDATE staged SET source = NULL WHERE source = ? AND prepared = ?", this.source, name);
  }

  /** Takes out the chunks of a prepared transaction, or with null of the open one, in their order. */
  take(name: string | null): LogEntry[] {
    const own = "source = ? AND prepared IS ?";
    this.store.run(`UPDATE staged SET source = NULL WHERE ${own} AND count = 0`, this.source, name);
    const entries = this.store.all<LogEntry>(
      `SELECT chunk, count, bytes FROM staged WHERE ${own} ORDER BY first`,
      this.source,
      name,
    );
    this.store.run(`DELETE FROM staged WHERE ${own}`, this.source, name);
    return entries;
  }
}
