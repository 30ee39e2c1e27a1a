import type { Store } from "./store.js";

const SEPARATOR = " ";

/** The digests of a source's latest messages. They are stored with those messages, and outlast their pruning. */
export class Seen {
  private readonly digests = new Set<string>();
  /** Goes through the set as it grows. A new one would first pass over all that has been deleted. */
  private readonly oldest = this.digests.values();
  private unsaved: string[] = [];
  /** How many have ever been stored. */
  private total = 0;

  constructor(
    private readonly store: Store,
    private readonly source: string,
    private readonly window: number,
  ) {
    const sql = "SELECT last, digests FROM seen WHERE source = ? ORDER BY last";
    for (const { last, digests } of store.all<{ last: number; digests: string }>(sql, source)) {
      this.total = last;
      for (const digest of digests.split(SEPARATOR)) this.remember(digest);
    }
  }

  /** Notes one that is new. */
  isRepeat(digest: string): boolean {
    if (this.digests.has(digest)) return true;
    // A piece of a longer text would keep all of that.
    this.remember(Buffer.from(digest).toString("latin1"));
    this.unsaved.push(digest);
    return false;
  }

  write(): void {
    const { store, source, unsaved } = this;
    if (unsaved.length === 0) return;
    const last = this.total + unsaved.length;
    store.run("INSERT INTO seen VALUES (?, ?, ?)", source, last, unsaved.join(SEPARATOR));
    store.run("DELETE FROM seen WHERE source = ? AND last <= ?", source, last - this.window);
  }

  committed(): void {
    this.total += this.unsaved.length;
    this.unsaved = [];
  }

  private remember(digest: string): void {
    this.digests.add(digest);
    if (this.digests.size > this.window) this.digests.delete(this.oldest.next().value ?? "");
  }
}
