import type { Row } from "../model/change.js";
import type { TableShape } from "../model/table.js";
import { TableSelector } from "./table-selector.js";

export const NO_COLUMN_RULES = { exclude: [], mask: [], hash: [], rename: [] };

/** A snapshot's own `--where`, bound to a table. Throws if it does not fit. */
export function rowFilter(table: TableShape, text: string): (row: Row) => boolean {
  const selector = new TableSelector(table, { where: { text, at: "snapshot" }, columns: NO_COLUMN_RULES }, []);
  return (row) => selector.select({ op: "snapshot", table, ordinal: 0, old: null, new: row }) !== undefined;
}
