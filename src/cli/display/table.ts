/** Pads each cell to the width of its column. */
export function aligned(rows: readonly (readonly string[])[]): string[][] {
  const widths = rows[0]?.map((_, at) => Math.max(...rows.map((cells) => cells[at]?.length ?? 0))) ?? [];
  return rows.map((cells) => cells.map((cell, at) => cell.padEnd(widths[at] ?? 0)));
}
