import type { Change } from "./change.js";
import type { Address } from "./message.js";
import type { ColumnType } from "./table.js";

export interface Parameter {
  readonly type: ColumnType;
  readonly text: string | null;
}

/** A function string's statement. Each parameter stands between two of its texts. */
export interface Statement {
  readonly texts: readonly string[];
  readonly parameters: readonly Parameter[];
}

/** One change for a database to apply. */
export interface Step {
  /** As the subscription sees it. */
  readonly change: Change;
  /** Names the table that it goes to. One object serves all the changes of a table, unless it depends on the row. */
  readonly address: Address;
  /** What the user's function string runs in its place. */
  readonly statements?: readonly Statement[];
}

/** A source transaction, or a part of a large one, as a database takes it. */
export interface Work {
  /** The same for all of a transaction's parts: the place in the queue of the first change that it applies. */
  readonly transaction: number;
  readonly commitTime: string;
  readonly steps: readonly Step[];
  /** About how large its rows are. */
  readonly bytes: number;
  /** Why one of its changes gave no step, so that the transaction cannot be applied whole. */
  readonly fault?: string;
}
