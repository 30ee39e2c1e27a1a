import { qualifiedName } from "../../model/table.js";
import type { Queue } from "../../queue/queue.js";
import { type Remainder, remainderOf, type Scan } from "../../queue/scans.js";
import type { Roster } from "../roster.js";
import type { Snapshots } from "./mark.js";

/** A place is made of key values, and a condition may quote any. Neither may take a hidden one to the destination. */
function fitToShow(remainder: Remainder | undefined, tables: Roster["tables"]): Remainder[] {
  const shows = remainder && tables[qualifiedName(remainder)]?.shows;
  if (!remainder || (remainder.condition !== null && shows !== "all")) return [];
  return [shows ? remainder : { ...remainder, place: "null", rows: 0 }];
}

/** How a subscription's snapshots stand once the queue is delivered up to `sequence`. */
export function snapshotsAt(queue: Queue, subscription: string, sequence: number): Snapshots {
  const scans = queue.scansOf(subscription);
  const tables = queue.roster<Roster>(subscription)?.tables ?? {};
  const listings = Object.entries(tables);
  const ordered = listings.filter(([, { isSent }]) => isSent).map(([name, one]) => [name, one.incarnation ?? null]);
  return {
    ordered: Object.fromEntries(ordered),
    runs: [...new Set(scans.map(({ run }) => run))],
    remainders: scans.flatMap((scan) => fitToShow(remainderOf(scan, sequence), tables)),
  };
}

/** Carries on another agent's snapshots, in place of those of this one that would send the same rows. */
export function inherit(queue: Queue, subscription: string, { ordered, runs, remainders }: Snapshots): void {
  const tables = queue.roster<Roster>(subscription)?.tables ?? {};
  const isSameTable = (name: string): boolean =>
    name in tables && (ordered[name] ?? tables[name]?.incarnation) === tables[name]?.incarnation;
  const isCovered = (scan: Scan): boolean => {
    const name = qualifiedName(scan);
    return runs.includes(scan.run) || (scan.isDue === 1 && name in ordered && isSameTable(name));
  };
  for (const scan of queue.scansOf(subscription).filter(isCovered)) queue.scans.withdraw(scan);
  for (const remainder of remainders)
    if (isSameTable(qualifiedName(remainder))) queue.scans.add(subscription, remainder);
}
