import { RepcastError } from "../model/errors.js";
import { qualifiedName, type TableName } from "../model/table.js";

const WAY_ON =
  "Changes may be missing, so Repcast will not go on by itself. To carry on, run repcast accept-gap for this " +
  "connection, with --snapshot to send its tables again.";

/** The source can no longer give every change after the queue's position. */
export const gap = (problem: string): RepcastError => new RepcastError("integrity", problem, WAY_ON);

/** The first gap among failures that may have been combined. */
export function gapIn({ message }: RepcastError): string | undefined {
  const line = message.split("\n").find((one) => one.endsWith(WAY_ON));
  return line?.slice(0, -`. ${WAY_ON}`.length);
}

export const partitionWarning = (table: TableName): string =>
  `${qualifiedName(table)} is partitioned, and rows that come or go with a whole partition are not in the log`;
