import { crc32 } from "node:zlib";
import { describeChange, type Oracle, type Row } from "./oracle.js";
import { type Place, Wholeness } from "./wholeness.js";

const EXAMPLES = 3;

/** A message as a consumer gets it. */
export interface Received {
  readonly id: string;
  readonly body: string;
  /** Kafka's alone. */
  readonly place?: Place;
}

export type Take = (message: Received) => void;

export interface Promises {
  readonly isOnce: boolean;
  /** A source's transaction becomes visible whole. */
  readonly isAtomic: boolean;
}

export interface Counts {
  /** Committed changes that no message carries. */
  lost: number;
  /** Messages of a change that came before. */
  repeated: number;
  /** Repeats with another id or body than the first, and messages with the id of another change. */
  altered: number;
  /** First deliveries that came after that of a later version of their account. */
  disordered: number;
  /** Messages that carry no committed change. */
  uncommitted: number;
  /** Transactions with a Kafka commit between their messages; null where that is allowed. */
  split: number | null;
  /** Accounts whose last first delivery is not the table's balance. */
  wrongBalances: number;
}

export interface Verdict extends Readonly<Counts> {
  readonly changes: number;
  readonly messages: number;
  /** Each broken promise, with examples. */
  readonly breaches: readonly string[];
}

function parseChange(body: string): { readonly change: string; readonly table?: unknown; readonly row: Row } {
  try {
    const { op, table, new: row } = JSON.parse(body);
    return { change: describeChange(op, table, row), table, row };
  } catch {
    return { change: `unreadable: ${body}`, row: {} };
  }
}

/** Holds one subscription's messages against the oracle. Of a body, it keeps only a checksum. */
export class Tally {
  private messages = 0;
  private readonly found = new Map<keyof Counts, { count: number; readonly examples: string[] }>();
  /** By the change's number, the checksum of its first id and body. */
  private readonly firsts: (number | undefined)[];
  private readonly changeById = new Map<string, number>();
  private readonly accounts = new Map<number, { readonly highestVersion: number; readonly balance: number }>();
  private readonly wholeness = new Wholeness();

  constructor(
    private readonly oracle: Oracle,
    private readonly promises: Promises,
  ) {
    this.firsts = new Array(oracle.changes.size);
  }

  /** Takes the messages in the order of their queue, file or partition. */
  take({ id, body, place }: Received): void {
    this.messages++;
    const { change, table, row } = parseChange(body);
    const number = this.oracle.changes.get(change);
    const note = (count: keyof Counts): void =>
      this.note(
        count,
        `${change} (id ${id}, ${place ? `offset ${place.offset} of partition ${place.partition}` : `message ${this.messages}`})`,
      );
    if (place && this.promises.isAtomic && this.wholeness.splits(Number(row.transfer), place)) note("split");
    if (number === undefined) {
      note("uncommitted");
      return;
    }
    const [first, checksum] = [this.firsts[number], crc32(body, crc32(id))];
    const owner = this.changeById.get(id) ?? number;
    this.changeById.set(id, owner);
    if (owner !== number || checksum !== (first ?? checksum)) note("altered");
    if (first !== undefined) note("repeated");
    else if (table === "accounts" && !this.foldsInOrder(row)) note("disordered");
    this.firsts[number] ??= checksum;
  }

  /** To be called once, after the last message. */
  verdict(): Verdict {
    const { oracle, promises, messages } = this;
    for (const [change, number] of oracle.changes) if (this.firsts[number] === undefined) this.note("lost", change);
    for (const [id, balance] of oracle.balances) {
      const folded = this.accounts.get(id)?.balance;
      if (folded !== balance) this.note("wrongBalances", `account ${id} has ${balance}, but folds to ${folded}`);
    }
    const breaches = [...this.found]
      .filter(([name]) => name !== "repeated" || promises.isOnce)
      .map(([name, { count, examples }]) => `${count} ${name}, such as ${examples.join("; ")}`);
    if (messages === 0) breaches.push("it got no messages");
    else if (promises.isAtomic && !this.wholeness.hasSeenCommit) breaches.push("its topic shows no Kafka commit");
    const count = (name: keyof Counts): number => this.found.get(name)?.count ?? 0;
    return {
      changes: oracle.changes.size,
      messages,
      lost: count("lost"),
      repeated: count("repeated"),
      altered: count("altered"),
      disordered: count("disordered"),
      uncommitted: count("uncommitted"),
      split: promises.isAtomic ? count("split") : null,
      wrongBalances: count("wrongBalances"),
      breaches,
    };
  }

  private foldsInOrder({ id, version, balance }: Row): boolean {
    const highestVersion = Math.max(Number(version), this.accounts.get(Number(id))?.highestVersion ?? 0);
    this.accounts.set(Number(id), { highestVersion, balance: Number(balance) });
    return highestVersion === Number(version);
  }

  private note(name: keyof Counts, example: string): void {
    const found = this.found.get(name) ?? { count: 0, examples: [] };
    this.found.set(name, found);
    if (found.count++ < EXAMPLES) found.examples.push(example);
  }
}
