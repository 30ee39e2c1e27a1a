import { once } from "node:events";
import type { Bookmark } from "../contracts/reader.js";
import type { RepcastError } from "../model/errors.js";
import type { Health, Role } from "../model/health.js";
import { Committer, type Participant } from "./committer.js";
import { Cursor } from "./cursor.js";
import { lockFolder } from "./lock.js";
import { LogWriter, type WriterListener } from "./log-writer.js";
import { type Limits, Retention } from "./retention.js";
import { Store } from "./store.js";
import { type CursorRecord, QueueView } from "./view.js";

const EXPIRE_EVERY_MS = 5000;
const HEALTH_WITHIN_MS = 100;
const UNLIMITED: Limits = { maxSize: Number.POSITIVE_INFINITY, retain: Number.POSITIVE_INFINITY };

/** The stable queue, for the one process that may change it. */
export class Queue extends QueueView {
  /** From when it is over its size with no history left to give up, until it is within it again. */
  isFull = false;
  /** Whether the last commit found history to give up, so that the next may too. */
  isEvicting = false;
  /** As of the last commit. */
  sizeLimit = Number.POSITIVE_INFINITY;
  private readonly committer: Committer;
  private readonly retention: Retention;
  private readonly expiry: NodeJS.Timeout;
  private readonly unsavedHealth = new Map<string, readonly [Role, string, string]>();

  private readonly expiring: Participant = {
    write: () => {
      if (this.retention.expire(Date.now())) this.committer.enlist(this.expiring, 1);
    },
  };

  private readonly savingHealth: Participant = {
    write: () => {
      for (const row of this.unsavedHealth.values()) this.store.run("REPLACE INTO status VALUES (?, ?, ?)", ...row);
    },
    committed: () => this.unsavedHealth.clear(),
  };

  private constructor(
    store: Store,
    limits: Limits,
    private readonly unlock: () => void,
  ) {
    super(store);
    this.retention = new Retention(store, limits);
    this.committer = new Committer(store, () => this.makeRoom());
    this.expiry = setInterval(() => this.committer.enlist(this.expiring, 0), EXPIRE_EVERY_MS);
  }

  /** Takes the folder's lock. Without limits, history is pruned only to save the disk. */
  static open(folder: string, limits = UNLIMITED): Queue {
    const unlock = lockFolder(folder);
    try {
      return new Queue(Store.forWriting(folder), limits, unlock);
    } catch (error) {
      unlock();
      throw error;
    }
  }

  saveBookmark(source: string, { position, memo }: Bookmark): void {
    // Without a position, no commit of what was prepared will ever be read.
    if (position === null) this.store.run("UPDATE staged SET source = NULL WHERE source = ?", source);
    this.store.run(
      `INSERT INTO sources (name, position, memo) VALUES (?, ?, ?)
       ON CONFLICT DO UPDATE SET position = excluded.position, memo = excluded.memo`,
      source,
      position,
      JSON.stringify(memo),
    );
  }

  /** A source has one writer at a time, and a saved bookmark before its first. */
  writer(source: string, listener: WriterListener): LogWriter {
    return new LogWriter(source, this.store, this.codec, this.committer, listener);
  }

  /** The subscription's cursor, made if it is new. `recipe` is stored with what it delivers. */
  cursor(subscription: string, source: string, start: "now" | "earliest", recipe: unknown): Cursor {
    // Pruning may have taken the beginning of a large transaction, and the rest must not pass for the whole.
    const earliest = "SELECT last - count FROM log WHERE source = ? AND NOT continues ORDER BY last LIMIT 1";
    const sequence = (start === "earliest" ? this.store.number(earliest, source) : undefined) ?? this.head(source);
    const insert = "INSERT OR IGNORE INTO cursors (subscription, source, sequence, parts) VALUES (?, ?, ?, 0)";
    this.store.run(insert, subscription, source, sequence);
    const record = this.store.get<CursorRecord>("SELECT * FROM cursors WHERE subscription = ?", subscription);
    if (!record) throw this.store.damage(`the cursor of ${subscription} is missing`);
    return new Cursor(record, recipe, this.store, this.codec, this.committer);
  }

  rename(from: string, to: string): void {
    this.store.transaction(() => {
      for (const table of ["cursors", "deliveries", "exceptions"]) {
        this.store.run(`UPDATE ${table} SET subscription = ? WHERE subscription = ?`, to, from);
      }
    });
  }

  forget(subscription: string): void {
    this.store.transaction(() => {
      for (const table of ["cursors", "deliveries", "exceptions"]) {
        this.store.run(`DELETE FROM ${table} WHERE subscription = ?`, subscription);
      }
      this.store.run("DELETE FROM status WHERE role = 'subscription' AND name = ?", subscription);
    });
  }

  report(role: Role, name: string, health: Health): void {
    this.unsavedHealth.set(`${role} ${name}`, [role, name, JSON.stringify(health)]);
    this.committer.enlist(this.savingHealth, HEALTH_WITHIN_MS);
  }

  async nextCommit(signal: AbortSignal): Promise<void> {
    await once(this.committer, "committed", { signal });
  }

  /** Returns what removes the listener. */
  onCommit(listener: () => void): () => void {
    this.committer.on("committed", listener);
    return () => this.committer.off("committed", listener);
  }

  onFailure(listener: (error: RepcastError) => void): void {
    this.committer.on("failed", listener);
  }

  /** Stores everything that waits for a commit. */
  flush(): void {
    const failure = this.committer.tryCommit();
    if (failure) throw failure;
  }

  override close(): void {
    try {
      this.flush();
    } finally {
      clearInterval(this.expiry);
      this.committer.stop();
      super.close();
      this.unlock();
    }
  }

  private makeRoom(): void {
    this.sizeLimit = this.retention.sizeLimit();
    this.isEvicting = this.retention.evict(this.sizeLimit);
    const isOver = this.usedBytes > this.sizeLimit;
    this.isFull = isOver && (this.isFull || !this.isEvicting);
    if (isOver && this.isEvicting) this.committer.schedule(0);
  }
}
