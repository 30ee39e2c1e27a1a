import { setImmediate as nextTurn } from "node:timers/promises";
import type { Log } from "../../contracts/log.js";
import type { ChangeSink } from "../../contracts/reader.js";
import type { Operation } from "../../model/change.js";
import { RepcastError } from "../../model/errors.js";
import { PRIVATE_SCHEMA } from "../../model/sent.js";
import type { TableName } from "../../model/table.js";
import { timeTextOf } from "../../model/text-forms.js";
import type { CallReader } from "../calls.js";
import { gap } from "../gap.js";
import { blamingTable } from "./errors.js";
import { type BinlogEvent, EVENT, FLAG, INERT_EVENTS } from "./events.js";
import { readGroupStart } from "./group-start.js";
import type { Gtid } from "./gtid-set.js";
import { callIn } from "./messaging.js";
import { eventsInPayload } from "./payload.js";
import type { Position } from "./position.js";
import { readQuery } from "./query-event.js";
import { Fields, undecodable } from "./rows/fields.js";
import { ROW_EVENTS, readRows } from "./rows/row-event.js";
import type { Scope } from "./scope.js";
import { versionNumber } from "./server.js";
import { classify, xaName } from "./statements.js";
import type { TableMaps } from "./table-maps.js";
import type { Tracker } from "./tracker.js";

/** After so much of a compressed transaction, the queue gets a turn to store it. */
const TURN_BYTES = 2 ** 20;
const VERSION_BYTES = 50;

export interface AssemblerContext {
  /** Goes in front of an id that does not name its server by itself. */
  readonly identity: string;
  readonly charsets: ReadonlyMap<number, string>;
  readonly scope: Scope;
  readonly tables: TableMaps;
  readonly tracker: Tracker;
  readonly calls: CallReader;
  readonly sink: ChangeSink;
  readonly log: Log;
  readonly signal: AbortSignal;
  /** Whether a write to this table shows that Repcast applied the transaction. */
  marksApplied(table: TableName): boolean;
}

interface Group {
  readonly gtid?: Gtid;
  readonly name: string;
  isBegun: boolean;
  /** Whether Repcast itself wrote it, so that its rows are left out. */
  isApplied?: boolean;
  /** Ordinals count bytes of row events, not rows, so that they do not depend on which tables are decoded. */
  ordinal: number;
  savepoints?: Map<string, number>;
}

/** Turns the log's groups of events into transactions for the sink. */
export class Assembler {
  private group?: Group;

  constructor(private readonly context: AssemblerContext) {}

  hasReached(target: Position): boolean {
    return !this.group && this.context.tracker.hasReached(target);
  }

  /** The transaction that is being read, or else the position. */
  get place(): string {
    return this.group ? `transaction ${this.group.name}` : `after ${this.context.tracker.position}`;
  }

  /** If it returns a promise, the next event must wait for it. */
  take(event: BinlogEvent): Promise<void> | undefined {
    const { tracker, sink } = this.context;
    if (event.type === EVENT.rotate) this.abandon();
    if (tracker.note(event)) sink.advance(tracker.position, false);
    return event.type === EVENT.transactionPayload ? this.takePayload(event.body) : this.interpret(event);
  }

  private get open(): Group {
    if (!this.group) throw undecodable("an event stands outside any transaction");
    return this.group;
  }

  private interpret(event: BinlogEvent): Promise<void> | undefined {
    const { type, body } = event;
    const op = ROW_EVENTS.get(type);
    if (op) return this.takeRows(op, event);
    switch (type) {
      case EVENT.tableMap:
        return this.context.tables.take(body);
      case EVENT.gtid:
      case EVENT.anonymousGtid:
      case EVENT.taggedGtid:
      case EVENT.mariadbGtid:
        return this.begin(event);
      case EVENT.query:
      case EVENT.compressedQuery:
      case EVENT.executeLoadQuery:
        return this.takeStatement(event);
      case EVENT.xid:
        return this.commit();
      case EVENT.xaPrepare:
        return this.prepare(new Fields(body));
      case EVENT.incident:
        throw gap("the server has logged that it failed to log some changes");
      case EVENT.formatDescription:
        this.context.tables.noteWriter(versionNumber(new Fields(body, 2).bytes(VERSION_BYTES).toString()));
        return undefined;
      case EVENT.rotate:
      case EVENT.previousGtids:
      case EVENT.heartbeat:
        return undefined;
      default:
        if (INERT_EVENTS.has(type) || event.flags & FLAG.ignorable) return undefined;
        throw undecodable(`an event has the unknown type ${type}`);
    }
  }

  private async takePayload(body: Buffer): Promise<void> {
    let bytes = 0;
    for (const event of eventsInPayload(body)) {
      const taking = this.interpret(event);
      if (taking) await taking;
      bytes += event.size;
      if (bytes < TURN_BYTES) continue;
      bytes = 0;
      await nextTurn(undefined, { signal: this.context.signal });
    }
  }

  /** A group that a crash of the server cut short was never committed. */
  private abandon(): void {
    if (this.group) this.context.sink.rollBackTo(0);
    this.group = undefined;
  }

  private begin(event: BinlogEvent): undefined {
    const { sink, tracker, tables, identity, log } = this.context;
    const { gtid, commitMicros, isBegun } = readGroupStart(event);
    const name = gtid?.text ?? `${tracker.seen.file}:${tracker.seen.offset - event.size}`;
    const id = gtid && event.type !== EVENT.mariadbGtid ? name : `${identity}:${name}`;
    if (gtid && tracker.hasPassed(gtid)) {
      log.warn(
        `${name} does not come after the one before it, so ids and messages may repeat. Turn gtid_strict_mode on.`,
      );
    }
    this.abandon();
    tables.trim();
    this.group = { gtid, name, isBegun, ordinal: 0 };
    sink.begin({ id, xid: name, position: name, commitTime: timeTextOf(commitMicros) });
  }

  /** Ends the group, and returns the position after it. */
  private end(): string {
    const { gtid } = this.open;
    this.group = undefined;
    return this.context.tracker.pass(gtid);
  }

  private commit(): undefined {
    this.context.sink.commit(this.end());
  }

  private prepare(fields: Fields): undefined {
    const [isOnePhase, format, globalBytes, branchBytes] = [
      fields.uint(1),
      fields.uint(4),
      fields.uint(4),
      fields.uint(4),
    ];
    const name = xaName(fields.bytes(globalBytes).toString("hex"), fields.bytes(branchBytes).toString("hex"), format);
    if (isOnePhase) this.commit();
    else this.context.sink.prepare(name, this.end());
  }

  private takeRows(op: Operation, { type, body }: BinlogEvent): undefined {
    const { open: group } = this;
    const { sink, tables, calls, marksApplied } = this.context;
    const { operations, logged, table: name } = tables.tableOfRows(body);
    group.isApplied ||= marksApplied(name);
    let ordinal = group.ordinal;
    try {
      // A trigger on a table that Repcast loads may send too.
      const isCall = name.schema === PRIVATE_SCHEMA;
      if (logged && operations.has(op) && (isCall || !group.isApplied)) {
        if (logged instanceof RepcastError) throw logged;
        const { table } = logged;
        readRows(type, body, logged, (old, row) => {
          const change = isCall
            ? calls.changeOf(callIn(table, row), ordinal++)
            : { op, table, ordinal: ordinal++, old, new: row };
          if (change) sink.change(change);
        });
      }
    } catch (error) {
      throw error instanceof RepcastError && error.kind === "integrity" ? blamingTable(error) : error;
    }
    group.ordinal = Math.max(group.ordinal + body.length, ordinal);
  }

  private takeStatement(event: BinlogEvent): Promise<void> | undefined {
    const { sink, scope, tables, charsets, log } = this.context;
    const { open: group } = this;
    const query = readQuery(event, charsets);
    const statement = classify(query);
    const endIfAlone = (): undefined => (group.isBegun ? undefined : this.commit());
    switch (statement.kind) {
      case "begin":
        group.isBegun = true;
        return undefined;
      case "rollback":
        sink.rollBackTo(0);
        return this.commit();
      case "commit":
        return this.commit();
      case "savepoint":
        group.savepoints = (group.savepoints ?? new Map()).set(statement.name, sink.mark());
        return undefined;
      case "rollbackTo":
        // A savepoint from before the first write is not logged.
        sink.rollBackTo(group.savepoints?.get(statement.name) ?? 0);
        return undefined;
      case "xaRollback":
        sink.settle(statement.name, "rollback", this.end());
        return undefined;
      case "xaCommit":
        if (sink.settle(statement.name, "commit", this.end())) return undefined;
        log.warn(`the XA transaction ${statement.name} was prepared before the first run, so its rows are not sent`);
        return undefined;
      case "truncate": {
        const table = scope.truncated(statement.table, query);
        if (!table) return endIfAlone();
        return tables.shapeOf(table).then((shape) => {
          sink.change({ op: "truncate", table: shape, ordinal: group.ordinal++, old: null, new: null });
          endIfAlone();
        });
      }
      default:
        scope.judge(statement, query);
        // CREATE TABLE ... SELECT is the one definition that stands within a transaction.
        sink.catalogChanged();
        if (!group.isBegun) tables.noteDefinition();
        return endIfAlone();
    }
  }
}
