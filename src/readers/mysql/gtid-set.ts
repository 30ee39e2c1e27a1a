import { Fields } from "./rows/fields.js";

/** A transaction's global id. `origin` is MySQL's UUID with its tag, or MariaDB's domain and server. */
export interface Gtid {
  readonly origin: string;
  readonly number: bigint;
  readonly text: string;
}

/** The transactions that have been read. */
export interface GtidState {
  add(gtid: Gtid): void;
  covers(other: this): boolean;
  /** In the server's own syntax. */
  toString(): string;
}

type Interval = [first: bigint, last: bigint];

/** The top byte of the count marks the encoding that has tags. */
const TAGGED = 1n;

export const uuidOf = (bytes: Buffer): string =>
  bytes.toString("hex").replace(/(.{8})(.{4})(.{4})(.{4})/, "$1-$2-$3-$4-");

function uint64(value: bigint | number): Buffer {
  const bytes = Buffer.alloc(8);
  bytes.writeBigUInt64LE(BigInt(value));
  return bytes;
}

/** MySQL's set: for each origin, sorted intervals that do not touch. */
export class GtidSet implements GtidState {
  private readonly origins = new Map<string, Interval[]>();

  static parse(text: string): GtidSet {
    const set = new GtidSet();
    for (const entry of text.toLowerCase().split(",")) {
      const [uuid = "", ...parts] = entry.trim().split(":");
      let origin = uuid;
      for (const part of parts) {
        const [first = "", last = first] = part.split("-");
        if (/^\d/.test(part)) set.addInterval(origin, [BigInt(first), BigInt(last)]);
        else origin = `${uuid}:${part}`;
      }
    }
    return set;
  }

  static decode(bytes: Buffer): GtidSet {
    const set = new GtidSet();
    const fields = new Fields(bytes);
    const head = fields.uint64();
    const isTagged = head >> 56n === TAGGED;
    for (let count = isTagged ? BigInt.asUintN(48, head >> 8n) : head; count > 0; count--) {
      const uuid = uuidOf(fields.bytes(16));
      const tag = isTagged ? fields.bytes(fields.uint(1) / 2).toString() : "";
      for (let intervals = fields.uint64(); intervals > 0; intervals--) {
        set.addInterval(tag ? `${uuid}:${tag}` : uuid, [fields.uint64(), fields.uint64() - 1n]);
      }
    }
    return set;
  }

  add({ origin, number }: Gtid): void {
    const newest = this.origins.get(origin)?.at(-1);
    if (newest && newest[1] + 1n === number) newest[1] = number;
    else this.addInterval(origin, [number, number]);
  }

  covers(other: GtidSet): boolean {
    return [...other.origins].every(([origin, intervals]) =>
      intervals.every(([first, last]) => this.origins.get(origin)?.some((own) => own[0] <= first && last <= own[1])),
    );
  }

  /** Servers before 8.3 know no tags, so their encoding is used wherever it will do. */
  encode(): Buffer {
    const isTagged = [...this.origins.keys()].some((origin) => origin.includes(":"));
    const count = BigInt(this.origins.size);
    const parts = [uint64(isTagged ? (TAGGED << 56n) | (count << 8n) | TAGGED : count)];
    for (const [origin, intervals] of this.origins) {
      const [uuid = "", tag = ""] = origin.split(":");
      parts.push(Buffer.from(uuid.replaceAll("-", ""), "hex"));
      if (isTagged) parts.push(Buffer.of(tag.length * 2), Buffer.from(tag));
      parts.push(uint64(intervals.length), ...intervals.flatMap(([first, last]) => [uint64(first), uint64(last + 1n)]));
    }
    return Buffer.concat(parts);
  }

  toString(): string {
    let text = "";
    for (const [origin, intervals] of this.origins) {
      text += text ? `,${origin}` : origin;
      for (const [first, last] of intervals) text += first === last ? `:${first}` : `:${first}-${last}`;
    }
    return text;
  }

  private addInterval(origin: string, added: Interval): void {
    const merged: Interval[] = [];
    for (const interval of [...(this.origins.get(origin) ?? []), added].sort((a, b) => (a[0] < b[0] ? -1 : 1))) {
      const previous = merged.at(-1);
      if (!previous || previous[1] + 1n < interval[0]) merged.push(interval);
      else if (previous[1] < interval[1]) previous[1] = interval[1];
    }
    this.origins.set(origin, merged);
  }
}

const domainOf = (gtid: string): string => gtid.slice(0, gtid.indexOf("-"));

/** MariaDB's state: the latest transaction of each domain. */
export class GtidList implements GtidState {
  private readonly domains = new Map<string, string>();

  static parse(text: string): GtidList {
    const list = new GtidList();
    for (const gtid of text.match(/[\d-]+/g) ?? []) list.add({ text: gtid });
    return list;
  }

  add({ text }: Pick<Gtid, "text">): void {
    this.domains.set(domainOf(text), text);
  }

  /** A domain's numbers need not rise, so only the very same transaction proves anything. */
  covers(other: GtidList): boolean {
    return [...other.domains].every(([domain, gtid]) => this.domains.get(domain) === gtid);
  }

  hasPassed({ text, number }: Gtid): boolean {
    const latest = this.domains.get(domainOf(text));
    return latest !== undefined && number <= BigInt(latest.slice(latest.lastIndexOf("-") + 1));
  }

  toString(): string {
    return [...this.domains.values()].join(",");
  }
}
