import { RepcastError } from "../model/errors.js";
import { qualifiedName, type TableName } from "../model/table.js";

/** The source can no longer give every change after the queue's position. */
export function gap(problem: string): RepcastError {
  const remedy =
    "Changes may be missing, so Repcast will not go on by itself. To carry on, run repcast accept-gap for this " +
    "connection, with --snapshot to send its tables again.";
  return new RepcastError("integrity", problem, remedy);
}

export const partitionWarning = (table: TableName): string =>
  `${qualifiedName(table)} is partitioned, and rows that come or go with a whole partition are not in the log`;
