import { type Row, roughRowBytes, valueAt } from "../../src/model/change.js";
import { type Action, movesRow } from "./actions.js";
import { isWhole, type Mapping } from "./mapping.js";

/** What a row costs in memory besides its values' text: for itself, and for each value. */
const ROW_OVERHEAD_BYTES = 120;
const VALUE_OVERHEAD_BYTES = 16;

/** All that has happened to one key. The delete comes first. */
export interface NetRow {
  deletes: boolean;
  write?: "insert" | "update" | "correct";
  /** It has the key, also where nothing is written. */
  row: Row;
}

export interface NetTable {
  readonly mapping: Mapping;
  /** It is emptied before anything else. */
  isTruncated: boolean;
  readonly rows: Map<string | number, NetRow>;
}

/** Undefined for a key that cannot be matched by equality. */
function keyText({ key }: Mapping, row: Row): string | undefined {
  const values = key.length === 1 ? row[key[0]?.index ?? 0] : key.map(({ index }) => row[index]);
  if (!Array.isArray(values)) return typeof values === "string" ? values : undefined;
  return values.every((value) => typeof value === "string") ? JSON.stringify(values) : undefined;
}

/** A delete from a bus may have only its key's columns, and so another shape than the changes around it. */
function translated(action: Action, to: Mapping): Action | undefined {
  const { key, shape } = action.mapping;
  const identity = (mapping: Mapping): string =>
    JSON.stringify(mapping.key.map(({ index }) => mapping.shape.columns[index]));
  if (action.kind !== "delete" || key.length === 0 || identity(action.mapping) !== identity(to)) return undefined;
  const old = to.shape.columns.map(({ name }) =>
    valueAt(
      action.old,
      shape.columns.findIndex((column) => column.name === name),
    ),
  );
  return { kind: "delete", mapping: to, old };
}

const merged = (earlier: Row, later: Row): Row =>
  isWhole(later)
    ? later
    : later.map((value, index) => (typeof value === "number" ? (earlier[index] as Row[number]) : value));

const weightOf = (row: Row): number => roughRowBytes(row) + ROW_OVERHEAD_BYTES + VALUE_OVERHEAD_BYTES * row.length;

/** Compiles a run of actions to one for each row. Applied as `BulkWriter` does, they leave what the run would. */
export class NetChanges {
  readonly tables = new Map<string, NetTable>();
  /** About how much memory the rows take. */
  bytes = 0;

  /** False, with nothing changed, if the action cannot join those that it has. */
  add(action: Action): boolean {
    const { mapping } = action;
    const table = this.tables.get(mapping.name) ?? { mapping, isTruncated: false, rows: new Map() };
    const own = table.mapping === mapping ? action : translated(action, table.mapping);
    if (!own || mapping.needsEachChange || !this.join(table, own)) return false;
    this.tables.set(mapping.name, table);
    return true;
  }

  /** For while it holds nothing but truncates. */
  truncateNext(mapping: Mapping): void {
    this.tables.set(mapping.name, { mapping, isTruncated: true, rows: new Map() });
  }

  private join(table: NetTable, action: Action): boolean {
    const { mapping } = table;
    // What a delete does to other tables depends on which of their rows are there by then.
    const cascades = mapping.table.cascading.length > 0;
    if (action.kind === "truncate") return !cascades && this.truncate(table);
    if (mapping.key.length === 0)
      return (
        action.kind === "insert" &&
        this.put(table, table.rows.size, { deletes: false, write: "insert", row: action.row })
      );
    if (action.kind === "insert") return this.write(table, "insert", action.row);
    if (action.kind === "delete") return !cascades && this.remove(table, action.old);
    if (!movesRow(mapping, action.old, action.row)) return this.write(table, action.kind, action.row);
    return !cascades && mapping.canMoveRows && this.move(table, action.kind, action.old, action.row);
  }

  private truncate(table: NetTable): true {
    table.isTruncated = true;
    table.rows.clear();
    return true;
  }

  private put({ rows }: NetTable, key: string | number, net: NetRow): true {
    rows.set(key, net);
    this.bytes += weightOf(net.row);
    return true;
  }

  private remove(table: NetTable, old: Row): boolean {
    const key = keyText(table.mapping, old);
    if (key === undefined) return false;
    const net = table.rows.get(key);
    if (!net) return this.put(table, key, { deletes: true, row: old });
    if (net.write === "insert" && !net.deletes) return table.rows.delete(key);
    Object.assign(net, { deletes: true, write: undefined });
    return true;
  }

  private write(table: NetTable, write: NonNullable<NetRow["write"]>, row: Row): boolean {
    const key = keyText(table.mapping, row);
    if (key === undefined) return false;
    const net = table.rows.get(key);
    if (!net) return this.put(table, key, { deletes: false, write, row });
    // Where these disagree, the row is there twice or not at all, and the database shall say so.
    if (net.write ? write === "insert" : write === "update") return false;
    if (!net.write) {
      if (write === "insert" || isWhole(row)) Object.assign(net, { write: "insert", row });
      return true;
    }
    const later = merged(net.row, row);
    // Two parts of a row that may be missing must not add up to an insert.
    if (net.write === "correct" && !isWhole(net.row) && !isWhole(row) && isWhole(later)) return false;
    this.bytes += roughRowBytes(later) - roughRowBytes(net.row);
    net.row = later;
    return true;
  }

  /** A change of the key is a delete and an insert, if all of the row is known. */
  private move(table: NetTable, kind: "update" | "correct", old: Row, row: Row): boolean {
    const [from, to] = [keyText(table.mapping, old), keyText(table.mapping, row)];
    if (from === undefined || to === undefined) return false;
    const [source, target] = [table.rows.get(from), table.rows.get(to)];
    const whole = kind === "update" && source?.write ? merged(source.row, row) : row;
    const isSound = kind === "correct" || (!target?.write && (!source || source.write !== undefined));
    if (!isSound || !isWhole(whole)) return false;
    return this.remove(table, old) && this.write(table, kind === "update" ? "insert" : "correct", whole);
  }
}
