import { type Row, valueAt } from "../../src/model/change.js";
import { type ColumnType, qualifiedName, type TableShape } from "../../src/model/table.js";
import {
  BadRows,
  type Bound,
  type Encoder,
  type Grammar,
  sqlNameOf,
  type TargetColumn,
  type TargetTable,
} from "./database.js";
import { counterparts, keyOf } from "./fit.js";
import { adapted } from "./guesses.js";

/** A column of the source, and the one that it is written to. */
export interface Link {
  readonly index: number;
  readonly column: TargetColumn;
  /** The target's name, quoted. */
  readonly sql: string;
  readonly encode: Encoder;
}

/** The digits after the point that count, of a number or a time. */
function fractionDigits(text: string): number {
  const fraction = /\.(\d*)/.exec(text)?.[1] ?? "";
  let digits = fraction.length;
  while (fraction[digits - 1] === "0") digits--;
  return digits - Number(/\de([+-]?\d+)/i.exec(text)?.[1] ?? 0);
}

/** Databases round to a column's scale in silence. */
function unrounded(encode: Encoder, from: ColumnType, { name, type, sqlType }: TargetColumn): Encoder {
  const scale = ["integer", "bigint"].includes(type.kind) ? 0 : type.scale;
  const mayHaveFraction = ["decimal", "float", "time", "timestamp", "timestamptz"].includes(from.kind);
  if (scale === undefined || !mayHaveFraction || (from.scale ?? Number.POSITIVE_INFINITY) <= scale) return encode;
  return (text) => {
    if (fractionDigits(text) > scale)
      throw new BadRows(`${name} is ${sqlType} in the destination, and would round ${text.slice(0, 100)}`);
    return encode(text);
  };
}

/** How the rows of one shape go into one table. */
export class Mapping {
  /** Quoted. */
  readonly sql: string;
  /** Tells one table of the destination from another. */
  readonly name: string;
  /** The columns that are written. */
  readonly links: readonly Link[];
  readonly key: readonly Link[];
  /** Whether each change must reach the table by itself, since it has effects beyond its row. */
  readonly needsEachChange: boolean;
  /** Whether a row that is deleted and inserted under a new key ends as if it were updated. */
  readonly canMoveRows: boolean;

  constructor(
    readonly shape: TableShape,
    readonly table: TargetTable,
    grammar: Grammar,
  ) {
    const targets = counterparts(shape, table);
    const all = shape.columns.map(({ type }, index): Link => {
      const column = targets[index] as TargetColumn;
      const { from, adapt } = adapted(type, column);
      const write = unrounded(grammar.encoder(from, column.type), from, column);
      const encode = adapt ? (text: string): Bound => write(adapt(text)) : write;
      return { index, column, sql: grammar.quote(column.name), encode };
    });
    this.sql = sqlNameOf(grammar, table);
    this.name = qualifiedName(table);
    this.links = all.filter(({ column }) => column.written !== "never");
    this.key = keyOf(shape, table).map((index) => all[index] as Link);
    const isKey = (name: string): boolean => this.key.some(({ column }) => column.name === name);
    this.needsEachChange = table.hasTriggers || !table.cascading.every(isKey);
    this.canMoveRows = table.columns.every((column) => targets.includes(column) || column.written === "never");
  }

  /** The columns of which `row` has the value. */
  given(row: Row): readonly Link[] {
    return isWhole(row) ? this.links : this.links.filter(({ index }) => typeof row[index] !== "number");
  }

  /** Those that an update sets. It leaves a key alone unless that changes, and needs something to set. */
  updated(row: Row, changesKey: boolean): readonly Link[] {
    const given = this.given(row).filter(({ column }) => column.written === "always");
    const others = changesKey ? given : given.filter((link) => !this.key.includes(link));
    return others.length > 0 ? others : given;
  }

  /** For errors. */
  describe(row: Row | null): string {
    const values = this.key.map(({ column, index }) => `${column.name} = ${String(valueAt(row, index)).slice(0, 100)}`);
    return row && values.length > 0 ? `${this.name} (${values.join(", ")})` : this.name;
  }
}

export function isWhole(row: Row): boolean {
  for (const value of row) if (typeof value === "number") return false;
  return true;
}

export function boundValue({ index, encode, column }: Link, row: Row): Bound {
  const value = valueAt(row, index);
  if (typeof value === "number")
    throw new BadRows(`the log left out the value of ${column.name}, by which the row is found`);
  return value === null ? null : encode(value);
}
