import { counted } from "../../contracts/units.js";
import type { SnapshotStatus } from "../../operations/snapshot-progress.js";
import { harmless } from "../terminal.js";

const BAR_CELLS = 20;
const CLEAR_LINE = "\r\u001b[K";

const grouped = (count: number): string => count.toLocaleString("en-US");

/** An estimate may be too low, so only the end is shown as complete. */
function shareOf({ state, rows, estimatedRows }: SnapshotStatus): number {
  return state === "done"
    ? 1
    : Math.min(0.99, state === "delivering" ? 1 : rows / (estimatedRows || Number.POSITIVE_INFINITY));
}

export function describeSnapshot(snapshot: SnapshotStatus): string {
  const { state, table, tables, tablesRead, rows, estimatedRows, reason } = snapshot;
  if (state !== "reading") {
    const extent = state === "failed" ? `${tablesRead} of ${counted(tables, "table")}` : counted(tables, "table");
    return `${state}, ${grouped(rows)} rows of ${extent}${reason ? `; ${reason}` : ""}`;
  }
  const count = `${grouped(rows)}${estimatedRows ? ` of about ${grouped(estimatedRows)}` : ""} rows`;
  const place = tables > 1 ? `${table} (${tablesRead + 1} of ${tables})` : table;
  return `${Math.floor(shareOf(snapshot) * 100)}%, ${count}, ${place}${reason ? `; ${reason}` : ""}`;
}

export function progressBar(name: string, snapshot: SnapshotStatus): string {
  const filled = Math.floor(shareOf(snapshot) * BAR_CELLS);
  return `${name} ${"█".repeat(filled).padEnd(BAR_CELLS, "░")} ${describeSnapshot(snapshot)}`;
}

/** One line at the foot of a terminal, which is drawn over. */
export class FootLine {
  private text = "";

  constructor(private readonly stream: NodeJS.WriteStream) {}

  show(text: string): void {
    if (text === "" && this.text === "") return;
    // A line that wrapped could not be drawn over.
    this.text = [...harmless(text).replace(/\s/g, " ")].slice(0, (this.stream.columns || 80) - 1).join("");
    this.stream.write(`${CLEAR_LINE}${this.text}`);
  }

  /** Writes whole lines, which stay. */
  above(lines: string): void {
    this.stream.write(this.text ? `${CLEAR_LINE}${lines}${this.text}` : lines);
  }
}
