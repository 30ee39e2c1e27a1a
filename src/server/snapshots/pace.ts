import type { ChunkLimit, TableChunk } from "../../contracts/scanner.js";

/** Nothing is known yet of how wide the rows are, or how slow the table is. */
export const FIRST_ROWS = 256;
const GROWTH = 4;
const CHUNK_BYTES = 4 * 2 ** 20;
/** A read holds back the source's vacuum or purge, and makes DDL wait. */
const LONGEST_READ_MS = 500;

/** Two chunks may wait for their subscription, and must not fill a small queue. */
export const bytesWithin = (queueLimit: number): number => Math.min(CHUNK_BYTES, queueLimit / 8);

/** How many rows to ask for after a read under `limit` gave these in `tookMs`. */
export function rowsAfter(
  limit: ChunkLimit,
  { rows, bytes }: Pick<TableChunk, "rows" | "bytes">,
  tookMs: number,
): number {
  const fitting = bytes > 0 ? (limit.bytes * rows.length) / bytes : Number.POSITIVE_INFINITY;
  // A slow link makes even the smallest read slow, and smaller ones would gain nothing.
  const timely = Math.max(FIRST_ROWS, (limit.rows * LONGEST_READ_MS) / Math.max(tookMs, 1));
  return Math.ceil(Math.min(limit.rows * GROWTH, fitting, timely));
}

/** When reading may go on after `rows` were read from `startMs`. */
export const restUntil = (startMs: number, rows: number, rowsPerSecond: number | null | undefined): number =>
  rowsPerSecond ? startMs + (rows * 1000) / rowsPerSecond : 0;
