import { gap } from "../gap.js";
import { type BinlogEvent, EVENT, FLAG } from "./events.js";
import { type Gtid, GtidList, GtidSet, type GtidState } from "./gtid-set.js";
import { type Coordinates, formatPosition, isBefore, NO_FILE, type Position } from "./position.js";
import { Fields } from "./rows/fields.js";

const WRAP = 2 ** 32;

/** Follows where the stream is, and where reading would go on. */
export class Tracker {
  /** Where the stream is. Resuming by GTID starts it at the beginning of a file, before `resumesAt`. */
  seen: Coordinates;
  private resumesAt: Coordinates;
  gtids?: GtidState;
  /** How many transactions it has passed. */
  passed = 0;
  /** The set at the start of this file, by which a position without GTIDs gains them once they are on. */
  private earlierGtids?: GtidSet;

  constructor({ gtids, ...coordinates }: Position, isByGtid: boolean) {
    this.resumesAt = coordinates;
    this.seen = isByGtid ? NO_FILE : this.resumesAt;
    this.gtids = gtids;
  }

  get position(): string {
    return formatPosition({ ...this.resumesAt, gtids: this.gtids });
  }

  /** Returns true if the position has moved on, as it does with a new file. */
  note({ type, body, size, end, flags, seconds }: BinlogEvent): boolean {
    if (type === EVENT.rotate) {
      const fields = new Fields(body);
      this.seen = { offset: Number(fields.uint64()), file: fields.rest().toString() };
      if (!isBefore(this.resumesAt, this.seen)) return false;
      this.resumesAt = this.seen;
      return true;
    }
    const hasLearnt = type === EVENT.formatDescription && this.noteCreation(seconds);
    if (type === EVENT.previousGtids && !this.gtids) this.earlierGtids = GtidSet.decode(body);
    const isInFile = type !== EVENT.heartbeat && type !== EVENT.formatDescription && !(flags & FLAG.artificial);
    const expected = this.seen.offset + (isInFile ? size : 0);
    // A transaction of gigabytes takes its file past what an event's header can count.
    const offset = end === 0 ? expected : end + Math.max(0, Math.round((expected - end) / WRAP)) * WRAP;
    this.seen = { file: this.seen.file, created: this.seen.created, offset: Math.max(offset, this.seen.offset) };
    return hasLearnt;
  }

  /** A transaction has ended with the event noted last. Returns the position after it. */
  pass(gtid: Gtid | undefined): string {
    this.passed++;
    this.resumesAt = this.seen;
    this.gtids = gtid && (this.gtids ?? this.earlierGtids);
    this.earlierGtids = undefined;
    if (gtid) this.gtids?.add(gtid);
    return this.position;
  }

  hasReached(target: Position): boolean {
    return !isBefore(this.seen, target) || (target.gtids !== undefined && this.gtids?.covers(target.gtids) === true);
  }

  /** Only MariaDB lets a number come twice. */
  hasPassed(gtid: Gtid): boolean {
    return this.gtids instanceof GtidList && this.gtids.hasPassed(gtid);
  }

  /** Returns true if the position has just learnt its file's time. */
  private noteCreation(created: number): boolean {
    const { file, created: known } = this.resumesAt;
    this.seen = { ...this.seen, created };
    if (file !== this.seen.file || known === created) return false;
    if (known)
      throw gap(`${file} is not the file that the queue was read from: it is another server's, or the log was reset`);
    this.resumesAt = { ...this.resumesAt, created };
    return true;
  }
}
