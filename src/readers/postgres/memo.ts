import type { Operation } from "../../model/change.js";

/**
 * Keeps out a table's changes that commit before `lsn`. A transaction that was open when the table was published is
 * logged only in part, and half a transaction must not be delivered.
 */
export interface Fence {
  readonly table: number;
  readonly operations: readonly Operation[];
  readonly lsn: string;
}

/** What the reader keeps in the queue, beside its position. */
export interface Memo {
  readonly systemId: string;
  readonly database: string;
  readonly slot: string;
  /** Whether Repcast created the slot, and so may drop it. */
  readonly ownsSlot: boolean;
  readonly publications: readonly string[];
  /** Whether Repcast keeps the publications' table lists, and may drop them. */
  readonly ownsPublications: boolean;
  /** A publication that is made again has the same name, but not the same id. Empty until they exist. */
  readonly publicationIds: readonly number[];
  /** The operations that are being captured, by table id. */
  readonly tables: Readonly<Record<number, readonly Operation[]>>;
  readonly fences: readonly Fence[];
}
