import type { Operation } from "../model/change.js";
import { RepcastError } from "../model/errors.js";
import type { Address } from "../model/message.js";
import type { Dialect } from "../model/sql-literals.js";
import type { TableName, TableShape } from "../model/table.js";
import type { Step } from "../model/work.js";
import type { Browser } from "./scanner.js";

/** How a subscription loads a database. */
export interface Loading {
  readonly dialect: Dialect;
  /** The operations that are never applied. */
  readonly discards: readonly Operation[];
  /** Set where changes wait for the next multiple of this time. */
  readonly everyMs?: number;
}

/** How the core wants some work applied. */
export interface Manner {
  /** Row by row in the order of the log, however much there is. */
  readonly isInOrder: boolean;
  /** Whether a table of the source may have rows that the destination lacks, or has in a later state. */
  isUnsettled(table: TableShape): boolean;
}

export interface Suspects {
  /** The first and the last `transaction` that may be to blame. */
  readonly first: number;
  readonly last: number;
  /** Whether they were compiled to net changes, so that they may still succeed in the order of the log. */
  readonly wereCompiled: boolean;
  /** Set where later transactions would fail alike, so that `onError` does not apply. */
  readonly suspends?: boolean;
}

/** A database will not take some of what was written since the last commit, and has kept none of it. */
export class Rejection extends RepcastError {
  constructor(
    reason: string,
    readonly suspects: Suspects,
  ) {
    super("event", reason);
  }
}

/** Nothing is wrong, but what was written since the last commit has been given up, and must be written again. */
export class Redo extends RepcastError {
  constructor(reason: string) {
    super("transient", reason);
  }
}

/** A database that a subscription loads, as `verify` needs it. */
export interface Replica extends Browser {
  tableAt(address: Address): TableName;
  /** Applies rows with autocorrection, as a running agent then does with all that the source committed before. */
  repair(steps: readonly Step[]): Promise<void>;
}
