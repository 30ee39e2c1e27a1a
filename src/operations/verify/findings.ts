import type { Row } from "../../model/change.js";

export const DIFFERENCES = ["missing", "orphaned", "different"] as const;
export type DifferenceKind = (typeof DIFFERENCES)[number];

export interface Difference {
  readonly kind: DifferenceKind;
  /** The source's, or for an orphan the replica's. */
  readonly row: Row;
  /** Those that differ. */
  readonly columns?: readonly string[];
}

/** What the comparison of one table works with, and adds to. */
export interface Comparison {
  /** The kinds that the subscription is meant to prevent. */
  readonly kinds: ReadonlySet<DifferenceKind>;
  readonly repairs: boolean;
  /** The source's rows so far. */
  rows: number;
  /** The rows that changed between all the looks at them, so that nothing can be said of them. */
  changing: number;
  /** Waits until the replica has all that the source has committed by now, if an agent can get it there. */
  catchUp(): Promise<void>;
  found(difference: Difference, isRepaired: boolean): Promise<void>;
}
