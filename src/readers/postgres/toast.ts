import type { ChangeSink } from "../../contracts/reader.js";
import { type Change, changesKey, roughBytes, UNAVAILABLE, type Value } from "../../model/change.js";
import { perShape, quoted, type TableShape } from "../../model/table.js";
import { FROM_SQL_TEXT } from "../../model/text-forms.js";
import { equalTo } from "../keyset.js";
import { type CatalogFacts, readTable } from "./catalog.js";
import { Misfit } from "./errors.js";
import { fromClause, readKey } from "./readable.js";
import type { Session } from "./session.js";
import { Visibility } from "./visibility.js";

const MOST_VALUES = 100;
const MOST_HELD_BYTES = 2 ** 20;

/** The SELECT list and clauses for one value of a row. Undefined if the table no longer has what that takes. */
type Lookup = (row: readonly Value[], column: number) => string | undefined;

interface Held {
  readonly change: Change;
  readonly oid: number;
  readonly missing: readonly number[];
}

export interface ToastContext {
  readonly session: Session;
  readonly facts: CatalogFacts;
  readonly sink: ChangeSink;
  readonly signal: AbortSignal;
  /** Without this, only a row that moves past a snapshot is completed. */
  readonly isAlways: boolean;
}

async function lookupFor(shape: TableShape, oid: number, { session, facts }: ToastContext): Promise<Lookup> {
  const table = await readTable(session, facts, oid);
  const key = table ? await readKey(session, table) : [];
  const indexes = key.map(({ name }) => shape.columns.findIndex((column) => column.name === name));
  const isAsLogged = (index: number): boolean => {
    const { name, type } = shape.columns[index] ?? {};
    return table?.columns.some((now) => now.name === name && now.type.name === type?.name) ?? false;
  };
  return (row, column) => {
    const { name = "" } = shape.columns[column] ?? {};
    const isStill = [column, ...indexes].every(isAsLogged);
    const values = indexes.flatMap((index) => {
      const value = row[index];
      return typeof value !== "string" ? [] : shape.columns[index]?.type.kind === "binary" ? `\\x${value}` : value;
    });
    if (!table || !isStill || key.length === 0 || values.length < key.length) return undefined;
    // format prints a value as the log does, and gives every branch of the union the same type.
    const text = `CASE num_nulls(t.${quoted(name)}) WHEN 0 THEN format('%s', t.${quoted(name)}) END`;
    return `${text}, pg_typeof(t.${quoted(name)})::oid ${fromClause(table)} WHERE ${equalTo(key, values).join(" AND ")}`;
  };
}

/** Stands before the sink, and reads from the table the large values that updates left out of the log. */
export class ToastFetcher {
  private held: Held[] = [];
  private heldBytes = 0;
  private wanted = 0;
  private readonly visibility: Visibility;
  private readonly cacheFor = perShape((): { lookup?: Lookup } => ({}));

  constructor(private readonly context: ToastContext) {
    this.visibility = new Visibility(context.session, context.signal);
  }

  get isEmpty(): boolean {
    return this.held.length === 0;
  }

  get isFull(): boolean {
    return this.wanted >= MOST_VALUES || this.heldBytes >= MOST_HELD_BYTES;
  }

  /** Passes a change on, unless it or an earlier one has to wait for `flush`. */
  add(change: Change, oid: number): void {
    const missing = change.op === "update" && change.new?.includes(UNAVAILABLE) ? this.missingFrom(change) : undefined;
    if (this.isEmpty && !missing?.length) {
      this.context.sink.change(change);
      return;
    }
    this.held.push({ change, oid, missing: missing ?? [] });
    this.heldBytes += roughBytes(change);
    this.wanted += missing?.length ?? 0;
  }

  /** One query serves all that is held. Each change goes on as its values arrive, so that they never pile up. */
  async flush(xid: number): Promise<void> {
    const { session, sink, facts } = this.context;
    const held: (Held | undefined)[] = this.held;
    const queries = await this.queriesFor(this.held);
    [this.held, this.heldBytes, this.wanted] = [[], 0, 0];
    // Until the transaction is visible, the table may give the value from before it.
    await this.visibility.await([xid]);
    let passed = 0;
    function passUpTo(end: number): void {
      for (; passed < end; held[passed++] = undefined) sink.change((held[passed] as Held).change);
    }
    function fill([place, column, text = null, typeOid]: (string | null)[]): void {
      if (Number(place) < passed) return;
      passUpTo(Number(place));
      const { table, new: row } = (held[Number(place)] as Held).change;
      const type = table.columns[Number(column)]?.type;
      // A column whose type has changed since gives text that the change's shape would misread.
      if (!type || type.name !== facts.types.typeOf(Number(typeOid))?.name) return;
      (row as Value[])[Number(column)] = text === null ? null : (FROM_SQL_TEXT[type.kind]?.(text) ?? text);
    }
    const fits = (sql: string): Promise<boolean> =>
      session.eachTextRow(sql, fill).then(
        () => true,
        (error: unknown) => (error instanceof Misfit ? false : Promise.reject(error)),
      );
    // A key that the table can no longer hold, such as an enum's former label, costs its own row's values alone.
    if (queries.length > 0 && !(await fits(queries.join(" UNION ALL ")))) for (const sql of queries) await fits(sql);
    passUpTo(held.length);
  }

  private missingFrom(change: Change): number[] {
    const { sink, isAlways } = this.context;
    const { table, new: row } = change;
    if (!isAlways && !(changesKey(change) && sink.isScanning(table))) return [];
    return (row ?? []).flatMap((value, index) => (value === UNAVAILABLE && sink.reads(table, index) ? index : []));
  }

  private async queriesFor(held: readonly Held[]): Promise<string[]> {
    const branches: string[] = [];
    for (const [place, { change, oid, missing }] of held.entries()) {
      const cache = this.cacheFor(change.table);
      for (const column of missing) {
        cache.lookup ??= await lookupFor(change.table, oid, this.context);
        const lookup = cache.lookup(change.new ?? [], column);
        if (lookup) branches.push(`SELECT ${place}, ${column}, ${lookup}`);
      }
    }
    return branches;
  }
}
