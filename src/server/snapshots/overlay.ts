import { type Change, type Row, UNAVAILABLE, type Value, valueAt } from "../../model/change.js";
import { isSameTable, perShape, type TableShape } from "../../model/table.js";

const indexesOf = (names: readonly string[], { columns }: TableShape): number[] =>
  names.map((name) => columns.findIndex((column) => column.name === name));

/**
 * A chunk of existing rows, with the changes laid over it that were queued while it was read. Those may be older or
 * newer than the read, but each row ends as the last of them left it, so the chunk may follow them in the queue.
 */
export class Overlay {
  private readonly rows: (Change | undefined)[];
  /** Made at the first change of this table, which most chunks never see. */
  private places?: Map<string, number[]>;
  private readonly identifying: (table: TableShape) => number[];

  constructor(
    private readonly table: TableShape,
    rows: readonly Change[],
  ) {
    this.rows = [...rows];
    // Without a key, a row is known by all of its values.
    const names = table.columns.filter((_, index) => table.key.length === 0 || table.key.includes(index));
    this.identifying = perShape((shape) =>
      indexesOf(
        names.map(({ name }) => name),
        shape,
      ),
    );
  }

  get changes(): Change[] {
    return this.rows.filter((row) => row !== undefined);
  }

  /** False if it cannot tell what the change does to the rows. The chunk must then be read again. */
  apply(change: Change): boolean {
    const { op, table } = change;
    if (op === "snapshot" || !isSameTable(table, this.table)) return true;
    if (op === "truncate") this.rows.fill(undefined);
    const [before, after] = [this.identityOf(table, change.old), this.identityOf(table, change.new)];
    if (this.table.key.length === 0) {
      const place = before ? this.placesOf(before).pop() : undefined;
      if (place !== undefined) this.rows[place] = undefined;
      return before !== undefined;
    }
    if (before === undefined || after === undefined) return false;
    const [[from], [to]] = [this.placesOf(before), this.placesOf(after)];
    // The read may have met another row under either key, so it cannot supply what a change of key left out.
    if (to !== undefined && before !== after && change.new?.includes(UNAVAILABLE)) return false;
    const earlier = from === undefined ? undefined : this.rows[from];
    if (from !== undefined) this.rows[from] = undefined;
    if (to !== undefined) this.rows[to] = { ...change, op: "snapshot", old: null, new: completed(change, earlier) };
    return true;
  }

  /** Null for no row, and undefined if the log left out a value that it takes. */
  private identityOf(table: TableShape, row: Row | null): string | null | undefined {
    const values = row && this.identifying(table).map((index) => valueAt(row, index));
    return values && (values.some((value) => typeof value === "number") ? undefined : JSON.stringify(values));
  }

  private placesOf(identity: string | null): number[] {
    if (!this.places) {
      const places = new Map<string, number[]>();
      this.rows.forEach((change, place) => {
        const own = change && this.identityOf(change.table, change.new);
        if (own && !places.get(own)?.push(place)) places.set(own, [place]);
      });
      this.places = places;
    }
    return (identity === null ? undefined : this.places.get(identity)) ?? [];
  }
}

/** A value that the update left alone is the one that the row had. */
function completed({ table, new: row }: Change, earlier: Change | undefined): Row | null {
  if (!earlier || !row?.includes(UNAVAILABLE)) return row;
  const indexes = indexesOf(
    table.columns.map(({ name }) => name),
    earlier.table,
  );
  return row.map((value, column): Value => {
    const known = earlier.new?.[indexes[column] ?? -1];
    return value === UNAVAILABLE && known !== undefined ? known : value;
  });
}
