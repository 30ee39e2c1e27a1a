import type { ChunkLimit, FoundRows, Key, TableChunk } from "../contracts/scanner.js";
import { type Row, roughRowBytes } from "../model/change.js";
import { type Dialect, sqlLiteral, sqlName } from "../model/sql-literals.js";
import { type TableShape, TEXT } from "../model/table.js";
import { type KeyPart, type KeyValues, orderBy, rangesOf } from "./keyset.js";

/** How to select from a table as the catalog has it now. `Answer` is a row as the server sends it. */
export interface Readable<Answer> {
  readonly table: TableShape;
  readonly incarnation?: number;
  /** Empty if no index orders it. */
  readonly key: readonly KeyPart[];
  /** Differs whenever the rows may have another order. */
  readonly order: string;
  /** Differs whenever the answers would be read differently. */
  readonly version: string;
  /** Runs its SELECT with these clauses, and hands on each answer as it arrives. */
  select(clauses: string, take: (answer: Answer) => void): Promise<void>;
  rowOf(answer: Answer): Row;
  keyOf(answer: Answer): KeyValues;
}

/** The last key read, and the last that there was at the start. Rows beyond that come through the log. */
export interface Progress {
  readonly after: KeyValues | null;
  readonly end: KeyValues;
}

export interface Reading {
  readonly rows: readonly Row[];
  readonly bytes: number;
  /** Absent at the table's end. */
  readonly progress?: Progress;
}

export type ReadStep<Answer> = (
  readable: Readable<Answer>,
  progress: Progress | undefined,
  limit: ChunkLimit,
) => Promise<Reading>;

/** Reads ranges until the limit. Answers past its bytes are dropped as they come, so wide rows cannot fill memory. */
export async function collect<Answer>(
  { select, rowOf, keyOf }: Readable<Answer>,
  ranges: readonly string[],
  limit: ChunkLimit,
): Promise<{ rows: Row[]; bytes: number; stoppedAt?: KeyValues }> {
  const rows: Row[] = [];
  let bytes = 0;
  let stoppedAt: KeyValues | undefined;
  for (const range of ranges) {
    await select(`${range} LIMIT ${limit.rows - rows.length}`, (answer) => {
      if (stoppedAt) return;
      const row = rowOf(answer);
      bytes += roughRowBytes(row);
      if (rows.push(row) >= limit.rows || bytes >= limit.bytes) stoppedAt = keyOf(answer);
    });
    if (stoppedAt) break;
  }
  return { rows, bytes, stoppedAt };
}

async function readByKey<Answer>(
  readable: Readable<Answer>,
  progress: Progress | undefined,
  limit: ChunkLimit,
): Promise<Reading> {
  const { key } = readable;
  const end = progress?.end ?? (await collect(readable, [orderBy(key, "backward")], { ...limit, rows: 1 })).stoppedAt;
  if (!end) return { rows: [], bytes: 0 };
  const { stoppedAt, ...read } = await collect(readable, rangesOf(key, progress?.after ?? null, end), limit);
  return { ...read, progress: stoppedAt && { after: stoppedAt, end } };
}

/** Reads a chunk between two looks at the catalog that agree, so that it needs no transaction to fend off DDL. */
export async function readChunk<Answer>(
  describe: () => Promise<Readable<Answer> | undefined>,
  readKeyless: ReadStep<Answer>,
  from: unknown,
  limit: ChunkLimit,
): Promise<TableChunk | undefined> {
  const place = from as (Progress & { readonly order: string }) | null;
  for (let readable = await describe(); readable; ) {
    const { table, incarnation, key, order, version } = readable;
    const read: ReadStep<Answer> = key.length > 0 ? readByKey : readKeyless;
    // A place in another order says nothing of what is left, so the table is read again.
    const [outcome] = await Promise.allSettled([read(readable, place?.order === order ? place : undefined, limit)]);
    const failure = outcome.status === "rejected" ? outcome.reason : undefined;
    readable = await describe().catch((error: unknown) => Promise.reject(failure ?? error));
    if (readable?.version !== version || readable.order !== order) continue;
    if (outcome.status === "rejected") throw failure;
    const { rows, bytes, progress } = outcome.value;
    return { table, incarnation, rows, bytes, next: progress ? { ...progress, order } : null };
  }
  return undefined;
}

export async function lookUp<Answer>(
  { table, select, rowOf }: Readable<Answer>,
  dialect: Dialect,
  columns: readonly string[],
  keys: readonly Key[],
): Promise<FoundRows> {
  const types = columns.map((name) => table.columns.find((column) => column.name === name)?.type ?? TEXT);
  const tuples = keys.map(
    (key) => `(${types.map((type, index) => sqlLiteral(dialect, type, key[index] ?? null)).join(", ")})`,
  );
  const names = columns.map((name) => `t.${sqlName(dialect, name)}`);
  const rows: Row[] = [];
  if (keys.length > 0)
    await select(`WHERE (${names.join(", ")}) IN (${tuples.join(", ")})`, (answer) => rows.push(rowOf(answer)));
  return { table, rows };
}
