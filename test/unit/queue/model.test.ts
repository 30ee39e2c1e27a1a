import { cpSync } from "node:fs";
import fc from "fast-check";
import { expect, test } from "vitest";
import { ABSENT, UNAVAILABLE } from "../../../src/model/change.js";
import { Queue } from "../../../src/queue/queue.js";
import { changeOf, readAll, temporaryFolder, transactionOf, writerFor } from "./support.js";

const value = fc.oneof(
  fc.string({ unit: "binary", maxLength: 8 }),
  fc.constantFrom(null, ABSENT, UNAVAILABLE),
  // Two of these outgrow a chunk.
  fc.constant("x".repeat(70_000)),
  fc.constant("y".repeat(140_000)),
);

const step = fc.oneof(
  { weight: 8, arbitrary: fc.record({ do: fc.constant("change"), value }) },
  { weight: 3, arbitrary: fc.constant({ do: "commit" }) },
  { weight: 2, arbitrary: fc.constant({ do: "sync" }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant("rollBack"), share: fc.integer({ min: 0, max: 4 }) }) },
  {
    weight: 3,
    arbitrary: fc.record({
      do: fc.constant("twoPhase"),
      name: fc.constantFrom("a", "b"),
      outcome: fc.constantFrom("commit", "commit", "rollback"),
    }),
  },
  { weight: 2, arbitrary: fc.record({ do: fc.constant("deliver"), share: fc.integer({ min: 0, max: 4 }) }) },
  { weight: 1, arbitrary: fc.constantFrom({ do: "reconnect" }, { do: "crash" }) },
);

/** Drives a real queue beside a list of what it must hold. */
class Trial {
  folder = temporaryFolder();
  queue: Queue;
  cursor: ReturnType<Queue["cursor"]>;
  writing: ReturnType<typeof writerFor>;
  /** Committed at the source, synced or not. */
  committed = [];
  open = [];
  prepared = {};
  transactions = 0;
  synced = { changes: 0, transactions: 0, cursor: 0, prepared: {} };

  constructor() {
    this.start();
  }

  start() {
    this.queue = Queue.open(this.folder, { maxSize: 500_000, retain: 3_600_000 });
    this.cursor = this.queue.cursor("main", "db", "now", {});
    this.writing = writerFor(this.queue);
  }

  change({ value }) {
    if (this.open.length === 0) this.writing.writer.begin(transactionOf(this.transactions + 1));
    this.open.push(changeOf([value], this.open.length));
    this.writing.writer.change(this.open.at(-1));
  }

  rollBack({ share }) {
    expect(this.writing.writer.mark()).toBe(this.open.length);
    this.open.length = Math.floor((this.open.length * share) / 4);
    this.writing.writer.rollBackTo(this.open.length);
  }

  /** Ends the open transaction, and returns its position. `changes` take effect with it. */
  end(changes) {
    const transaction = transactionOf(++this.transactions);
    if (this.open.length === 0) this.writing.writer.begin(transaction);
    for (const change of changes) {
      this.committed.push({
        sequence: this.committed.length + 1,
        transaction,
        endsTransaction: change === changes.at(-1),
        change,
      });
    }
    this.open = [];
    return transaction.position;
  }

  commit() {
    this.writing.writer.commit(this.end(this.open));
  }

  /** Prepares the open transaction under a free name, or else settles the one that has it. */
  twoPhase({ name, outcome }) {
    const { [name]: changes, ...others } = this.prepared;
    this.prepared = changes ? others : { ...others, [name]: this.open };
    if (!changes) return this.writing.writer.prepare(name, this.end([]));
    this.commit();
    expect(this.writing.writer.settle(name, outcome, this.end(outcome === "commit" ? changes : []))).toBe(true);
  }

  sync() {
    this.queue.flush();
    this.synced = {
      changes: this.committed.length,
      transactions: this.transactions,
      prepared: this.prepared,
      cursor: this.cursor.checkpoint.sequence,
    };
  }

  deliver({ share }) {
    const from = this.cursor.checkpoint.sequence;
    const sequence = from + Math.ceil(((this.synced.changes - from) * share) / 4);
    this.cursor.move({ sequence, parts: 0 }, { confirmed: 1, withheld: [], sizeLimit: 1 });
  }

  reconnect() {
    this.writing.writer.close();
    this.sync();
    this.open = [];
    this.writing = writerFor(this.queue);
  }

  /** A copy of the files is what a killed process leaves. */
  crash() {
    const copy = temporaryFolder();
    cpSync(this.folder, copy, { recursive: true });
    this.queue.close();
    this.folder = copy;
    this.committed.length = this.synced.changes;
    this.transactions = this.synced.transactions;
    this.prepared = this.synced.prepared;
    this.open = [];
    this.start();
    expect(this.cursor.checkpoint.sequence).toBe(this.synced.cursor);
  }

  check() {
    const position = `p${this.synced.transactions}`;
    expect(this.queue.bookmark("db").position).toBe(position);
    expect(this.writing.heard.stored.at(-1) ?? position).toBe(position);
    expect(readAll(this.queue, this.synced.cursor)).toEqual(
      this.committed.slice(this.synced.cursor, this.synced.changes),
    );
  }
}

test("through commits, rollbacks, two-phase commits, pruning, reconnections and crashes, a cursor reads exactly the synced transactions", () => {
  const property = fc.property(fc.array(step, { minLength: 10, maxLength: 60, size: "max" }), (steps) => {
    const trial = new Trial();
    try {
      for (const one of steps) {
        trial[one.do](one);
        trial.check();
      }
    } finally {
      trial.queue.close();
    }
  });
  fc.assert(property, { seed: 20_400_101, numRuns: 120 });
}, 120_000);
