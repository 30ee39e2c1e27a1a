import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src/model/errors.js";
import type { ScratchDatabase } from "../scratch/database.js";
import type { SourceName } from "./options.js";
import type { Site } from "./sites.js";
import { planTransactions, type Transaction, WRITER_COUNT } from "./transfers.js";

const NAP_MS = 20;
const RETRY_MS = 250;
/** A writer may learn only with its next statement that its connection is gone. */
const GRACE_MS = 2000;

interface Writer {
  readonly session: string;
  readonly transactions: Generator<Transaction, never>;
  /** How many of its next pauses it leaves out. */
  haste: number;
}

/** One source's database, and the writers that run transfers in it. */
export class Bank {
  private readonly writers: readonly Writer[];
  private writing?: Promise<unknown>;
  private isPaused = true;

  constructor(
    readonly name: SourceName,
    readonly site: Site,
    readonly database: ScratchDatabase,
    seed: number,
    private readonly fail: (problem: string) => void,
  ) {
    this.writers = Array.from({ length: WRITER_COUNT }, (_, writer) => ({
      session: `writer ${writer}`,
      transactions: planTransactions(seed, name, writer),
      haste: 0,
    }));
  }

  resume(): void {
    if (!this.isPaused) return;
    this.isPaused = false;
    this.writing = Promise.all(this.writers.map((writer) => this.write(writer)));
  }

  /** Resolves once no transaction is open. */
  async pause(): Promise<void> {
    this.isPaused = true;
    await this.writing;
  }

  /** Has each writer run its next so many transactions without a pause. */
  hurry(transactions: number): void {
    for (const writer of this.writers) writer.haste = Math.max(writer.haste, transactions);
  }

  private async write(writer: Writer): Promise<void> {
    while (!this.isPaused) {
      const { work, ending, pauseMs } = writer.transactions.next().value;
      const startedMs = Date.now();
      try {
        // Only the ending is sent apart: on a new connection it does nothing, where half of the work would commit.
        await this.database.query(work, writer.session);
        await this.database.query(ending, writer.session);
      } catch (error) {
        // It may have committed or not, and is not tried again: the tables say which.
        if (this.site.upSinceMs < startedMs - GRACE_MS) this.fail(`a writer of ${this.name}: ${messageOf(error)}`);
        await this.database.query("ROLLBACK", writer.session).catch(() => undefined);
        await sleep(RETRY_MS);
      }
      const dueMs = Date.now() + pauseMs;
      while (writer.haste === 0 && !this.isPaused && Date.now() < dueMs) await sleep(NAP_MS);
      if (writer.haste > 0) writer.haste--;
    }
  }
}
