import type { Replica } from "../../contracts/replica.js";
import type { Browser, FoundRows, Key } from "../../contracts/scanner.js";
import { indexOfName } from "../../contracts/spelling.js";
import { ABSENT, type Row, type Value, valueAt } from "../../model/change.js";
import { RepcastError } from "../../model/errors.js";
import type { Address } from "../../model/message.js";
import { qualifiedName, type TableName, type TableShape, TEXT } from "../../model/table.js";
import { canonical } from "./canonical.js";

const CHUNK = { rows: 2000, bytes: 4 * 2 ** 20 };

export type Side = "source" | "replica";

export interface Pairing {
  readonly source: Browser;
  readonly replica: Replica;
  readonly sourceTable: TableName;
  /** The source's names for the columns of the key. */
  readonly sourceKey: readonly string[];
  readonly address: Address;
  /** The table as the subscription sees it. */
  readonly shape: TableShape;
  /** The source's rows as the subscription sees them. */
  select(found: FoundRows): FoundRows;
}

/** A table of the source and its copy. Rows from either side come in the columns of `shape`. */
export class Pair {
  readonly shape: TableShape;
  readonly replicaTable: TableName;
  private replicaKey?: readonly string[];

  constructor(private readonly pairing: Pairing) {
    this.shape = pairing.shape;
    this.replicaTable = pairing.replica.tableAt(pairing.address);
  }

  /** A copy that does not exist has no rows. */
  async *chunks(side: Side): AsyncGenerator<Row[]> {
    let from: unknown = null;
    do {
      const chunk = await this.pairing[side].read(this.tableOf(side), from, CHUNK);
      yield this.aligned(side, chunk);
      from = chunk?.next ?? null;
    } while (from !== null);
  }

  /** That side's rows with the keys of `rows`, by `identityOf`. */
  async counterparts(side: Side, rows: readonly Row[]): Promise<Map<string, Row>> {
    const found = new Map<string, Row>();
    const columns = side === "source" ? this.pairing.sourceKey : await this.keyAtReplica();
    for (let start = 0; columns && start < rows.length; start += CHUNK.rows) {
      const keys = rows
        .slice(start, start + CHUNK.rows)
        .map((row): Key => this.shape.key.map((index) => String(row[index])));
      for (const row of this.aligned(side, await this.pairing[side].lookUp(this.tableOf(side), columns, keys)))
        found.set(this.identityOf(row), row);
    }
    return found;
  }

  /** The same on both sides for one row: its key, or without one all its values. */
  identityOf(row: Row): string {
    const { key, columns } = this.shape;
    return JSON.stringify((key.length > 0 ? key : [...columns.keys()]).map((index) => this.canonicalAt(row, index)));
  }

  differingColumns(one: Row, other: Row): string[] {
    const differs = (index: number): boolean =>
      one[index] !== other[index] && this.canonicalAt(one, index) !== this.canonicalAt(other, index);
    return this.shape.columns.filter((_, index) => differs(index)).map(({ name }) => name);
  }

  /** Deletes first, since a collation may take an orphan's key for a missing row's. */
  repair(orphans: readonly Row[], rows: readonly Row[]): Promise<void> {
    const { replica, address, shape: table } = this.pairing;
    return replica.repair([
      ...orphans.map((old) => ({ address, change: { op: "delete", table, ordinal: 0, old, new: null } as const })),
      ...rows.map((row) => ({ address, change: { op: "snapshot", table, ordinal: 0, old: null, new: row } as const })),
    ]);
  }

  private tableOf(side: Side): TableName {
    return side === "source" ? this.pairing.sourceTable : this.replicaTable;
  }

  private canonicalAt(row: Row, index: number): Value {
    const value = valueAt(row, index);
    return typeof value === "string" ? canonical(this.shape.columns[index]?.type ?? TEXT, value) : value;
  }

  private placesIn({ columns }: TableShape): number[] {
    const names = columns.map(({ name }) => name);
    return this.shape.columns.map(({ name }) => indexOfName(name, names));
  }

  /** Undefined while there is no such table. */
  private async keyAtReplica(): Promise<readonly string[] | undefined> {
    const found = this.replicaKey ? undefined : await this.pairing.replica.lookUp(this.replicaTable, [], []);
    if (!found) return this.replicaKey;
    const places = this.placesIn(found.table);
    this.replicaKey = this.shape.key.map((index) => {
      const name = found.table.columns[places[index] ?? -1]?.name;
      if (name !== undefined) return name;
      throw new RepcastError("setup", `the replica lacks the key column ${this.shape.columns[index]?.name}`, "Add it.");
    });
    return this.replicaKey;
  }

  private aligned(side: Side, found: FoundRows | undefined): Row[] {
    if (!found && side === "source")
      throw new RepcastError("setup", `${qualifiedName(this.pairing.sourceTable)} is gone from the source`);
    if (!found) return [];
    const { table, rows } = side === "source" ? this.pairing.select(found) : found;
    const places = this.placesIn(table);
    return rows.map((row) => places.map((place) => (place < 0 ? ABSENT : valueAt(row, place))));
  }
}
