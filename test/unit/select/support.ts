import type { Change, Row } from "../../../src/model/change.js";
import type { ColumnType, TableShape, ValueKind } from "../../../src/model/table.js";
import { compileCondition } from "../../../src/select/expression/compile.js";
import { parseExpression } from "../../../src/select/expression/parse.js";
import { rulesFor, type Selection } from "../../../src/select/selection.js";
import { TableSelector } from "../../../src/select/table-selector.js";
import { selectionOf } from "../config/support.js";

export const SEEDED = { seed: 20310203, numRuns: 300 };

const typeOf = (kind: ValueKind | "uuid"): ColumnType => ({ kind: kind === "uuid" ? "other" : kind, name: kind });

export type Cells = Record<string, readonly [kind: ValueKind | "uuid", value: string | null]>;

export function truthOf(expression: string, cells: Cells = {}): boolean | null {
  return compileCondition<Cells>(parseExpression(expression), ({ name }) => ({
    type: typeOf(cells[name][0]),
    read: (row) => row[name][1],
  }))(cells);
}

/** A table in `public` whose key is its first column. */
export function tableOf(name: string, kinds: Record<string, ValueKind>): TableShape {
  const columns = Object.entries(kinds).map(([column, kind]) => ({ name: column, type: typeOf(kind) }));
  return { database: "shop", schema: "public", name, columns, key: [0] };
}

export const ORDERS = tableOf("orders", { id: "integer", region: "text", price: "decimal", card: "text" });

export const insert = (row: Row, table = ORDERS): Change => ({ op: "insert", table, ordinal: 7, old: null, new: row });
export const update = (old: Row, row: Row): Change => ({ ...insert(row), op: "update", old });
export const deletion = (old: Row): Change => ({ ...insert(old), op: "delete", old, new: null });
export const TRUNCATE: Change = { ...insert([]), op: "truncate", new: null };

export const bound = (selection: Selection, table = ORDERS): TableSelector =>
  new TableSelector(table, rulesFor(selection, table), selection.operations);

export const selectorOf = async (settings: Record<string, unknown>, table = ORDERS): Promise<TableSelector> =>
  bound(await selectionOf(settings), table);

export const namesOf = (table: TableShape): string[] => table.columns.map(({ name }) => name);
