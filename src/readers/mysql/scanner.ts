import type { ChunkLimit, Scanner, TableChunk } from "../../contracts/scanner.js";
import { formatSize } from "../../contracts/units.js";
import { RepcastError } from "../../model/errors.js";
import { qualifiedName, type TableName } from "../../model/table.js";
import { collect, type Readable, type Reading, readChunk } from "../chunks.js";
import { INVISIBLE_COMMIT, outwait } from "../patience.js";
import type { Answer } from "./answer.js";
import { describing } from "./catalog.js";
import { readableOf } from "./readable.js";
import type { Server } from "./server.js";
import type { Session } from "./session.js";
import type { Tracker } from "./tracker.js";
import { probeVisibility } from "./visibility.js";

const KEYLESS: ChunkLimit = { rows: 100_000, bytes: 16 * 2 ** 20 };

/** SQL has no name for the place of a row without a key, so such a table cannot be read in parts. */
async function readWhole(readable: Readable<Answer>): Promise<Reading> {
  const { stoppedAt, ...read } = await collect(readable, [""], { ...KEYLESS, rows: KEYLESS.rows + 1 });
  if (!stoppedAt) return read;
  const limit = `${KEYLESS.rows} rows or ${formatSize(KEYLESS.bytes)}`;
  const problem = `${qualifiedName(readable.table)} has no key by which to read it in chunks, and has more than ${limit}`;
  throw new RepcastError("setup", problem, "Give it a primary key; an invisible column will do.");
}

export class MysqlScanner implements Scanner {
  private constructor(
    private readonly session: Session,
    private readonly server: Server,
    private readonly tracker: Tracker,
    private readonly signal: AbortSignal,
  ) {}

  static async open(beside: Session, server: Server, tracker: Tracker, signal: AbortSignal): Promise<MysqlScanner> {
    const session = await beside.sibling(signal);
    // The server's default may be one that reads uncommitted rows, or locks those that it reads.
    await session.rows("SET SESSION TRANSACTION ISOLATION LEVEL READ COMMITTED");
    // A key of prefixes has to be sorted, and by default a sort looks only at a value's first kilobyte.
    await session.rows("SET max_sort_length = 65536, sort_buffer_size = 8388608");
    return new MysqlScanner(session, server, tracker, signal);
  }

  async estimate(table: TableName): Promise<number> {
    const query = { select: "TABLE_ROWS AS count", from: "TABLES" };
    return Number((await describing<TableName & { count: number }>(this.session, query, table))[0]?.count ?? 0);
  }

  async awaitVisibility(_: TableName, waiting: (reason: string) => void): Promise<void> {
    const isVisible = await probeVisibility(this.session, this.server, this.tracker);
    await outwait(async () => ((await isVisible()) ? undefined : INVISIBLE_COMMIT), this.signal, waiting);
  }

  read(table: TableName, from: unknown, limit: ChunkLimit): Promise<TableChunk | undefined> {
    return readChunk(() => readableOf(this.session, this.server.flavour, table), readWhole, from, limit);
  }

  close(): Promise<void> {
    return this.session.close();
  }
}
