import { createHash } from "node:crypto";
import type { Subscription } from "../config/subscriptions.js";
import type { SourceTable } from "../contracts/reader.js";
import { qualifiedName, type TableName } from "../model/table.js";
import type { QueueView } from "../queue/view.js";
import { treatmentsOf } from "../select/column-rules.js";
import { rulesFor, tableEntriesOf } from "../select/selection.js";
import { hasWildcard, matchesTable, type TablePattern } from "../select/table-pattern.js";
import { type Baseline, baselineOf } from "./renames.js";

export interface Listing extends TableName {
  /** Absent where any table of this name is the same one. */
  readonly incarnation?: number;
  /** Whether a snapshot of it has been ordered. */
  readonly isSent: boolean;
  readonly columns?: Baseline;
  /** What the column rules leave as it is. Absent if they hide a column of the key. */
  readonly shows?: "all" | "key";
}

/** What a subscription had when it was last held against its source. It tells a new table from a new configuration. */
export interface Roster {
  readonly fingerprint: string;
  readonly patterns: readonly TablePattern[];
  readonly exclusions: readonly TablePattern[];
  /** By qualified name. */
  readonly tables: Readonly<Record<string, Listing>>;
}

/** A roster as it will be, and the tables whose rows must be sent for that. */
export interface Muster {
  readonly roster: Roster;
  readonly due: readonly TableName[];
}

const PLACES = new Set(["at", "origin", "folder"]);

/** Stays the same when lines or files are only moved. */
function fingerprintOf({ recipe, snapshot }: Subscription): string {
  const json = JSON.stringify([recipe, snapshot], (key, value) => (PLACES.has(key) ? undefined : value));
  return createHash("sha256").update(json).digest("hex");
}

export function isListed(roster: Roster | undefined, table: TableName & Pick<Listing, "incarnation">): boolean {
  const listing = roster?.tables[qualifiedName(table)];
  return listing !== undefined && (listing.incarnation ?? table.incarnation) === table.incarnation;
}

/** The rosters of the subscriptions that have fitted their source as they are now. What misfits since is its doing. */
export function establishedOf(subscriptions: readonly Subscription[], queue: QueueView): Map<Subscription, Roster> {
  const established = new Map<Subscription, Roster>();
  for (const subscription of subscriptions) {
    const roster = queue.roster<Roster>(subscription.name);
    if (roster?.fingerprint === fingerprintOf(subscription)) established.set(subscription, roster);
  }
  return established;
}

/** A table that the subscription was already asking for, but whose first rows the log may lack. */
function isLate(table: SourceTable, { patterns, exclusions }: Roster): boolean {
  const matches = (pattern: TablePattern): boolean => matchesTable(pattern, table);
  const takes = (pattern: TablePattern): boolean =>
    matches(pattern) && (table.matchesWildcards || !hasWildcard(pattern));
  return table.incarnation !== undefined && patterns.some(takes) && !exclusions.some(matches);
}

function shownOf({ recipe }: Subscription, table: SourceTable): Listing["shows"] {
  const rules = rulesFor(recipe.selection, table);
  const isShown = rules ? treatmentsOf(table, rules.columns).map((treatment) => treatment === "show") : [];
  if (!table.key.every((index) => isShown[index])) return undefined;
  return isShown.every(Boolean) ? "all" : "key";
}

/** `missed` are the tables whose first rows are unsent, where the source knows that better than `earlier` does. */
export function muster(
  subscription: Subscription,
  tables: readonly SourceTable[],
  earlier: Roster | undefined,
  missed?: ReadonlySet<SourceTable>,
): Muster {
  const { selection } = subscription.recipe;
  const due: TableName[] = [];
  const listings = tables.map((table): [string, Listing] => {
    const { schema, name, incarnation } = table;
    const before = earlier?.tables[qualifiedName(table)];
    const isKnown = isListed(earlier, table);
    const wasSent = isKnown && before?.isSent === true;
    const lacksRows = missed?.has(table) ?? (!isKnown && earlier !== undefined && isLate(table, earlier));
    const isDue = (subscription.snapshot && !wasSent) || (lacksRows && selection.operations.includes("insert"));
    if (isDue) due.push({ schema, name });
    const columns = baselineOf(subscription, table, before?.columns);
    const shows = shownOf(subscription, table);
    return [qualifiedName(table), { schema, name, incarnation, isSent: wasSent || isDue, columns, shows }];
  });
  const roster = {
    fingerprint: fingerprintOf(subscription),
    patterns: tableEntriesOf(selection).map(({ pattern }) => pattern),
    exclusions: selection.exclude.map(({ pattern }) => pattern),
    tables: Object.fromEntries(listings),
  };
  return { roster, due };
}

export const tablesIn = ({ tables }: Roster): TableName[] =>
  Object.values(tables).map(({ schema, name }) => ({ schema, name }));

/** For after a gap, behind which the same tables may have been restored or copied to another server. */
export function byNameAlone(roster: Roster): Roster {
  const listings = Object.entries(roster.tables).map(([name, one]) => [name, { ...one, incarnation: undefined }]);
  return { ...roster, tables: Object.fromEntries(listings) };
}
