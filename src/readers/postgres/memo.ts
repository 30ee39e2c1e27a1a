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

/** Where a fence stands until the transactions that it must keep out are known to have ended. */
export const OPEN_END = "FFFFFFFF/FFFFFFFF";

/** A table's place in a publication. Its form stands for the publication, the row filter and the column list. */
export interface Entry {
  readonly id: number;
  readonly form: string;
}

/** What the reader keeps in the queue, beside its position. */
export interface Memo {
  /** Tells this data folder from another agent's. */
  readonly agent: string;
  readonly systemId: string;
  /** Goes in front of ids. It is the system id, unless a gap has let the same positions come again. */
  readonly identity: string;
  /** The one that the position is on. */
  readonly timeline: number;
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
  /** By table id. A table that was taken out of a publication and put back has an entry of that form with a new id. */
  readonly entries: Readonly<Record<number, Entry>>;
  readonly fences: readonly Fence[];
}
