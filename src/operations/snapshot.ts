import type { Subscription } from "../config/subscriptions.js";
import { combined, RepcastError } from "../model/errors.js";
import { newRun, type SnapshotOrder } from "../queue/scans.js";
import { peek } from "../queue/view.js";
import { rowFilter } from "../select/row-filter.js";
import { planCapture } from "../server/plan.js";
import { establishedOf } from "../server/roster.js";
import { visitSource } from "../server/visit.js";
import { chosenFrom } from "./chosen-tables.js";

export interface SnapshotOptions {
  /** Names or patterns. Without any, all of the subscription's tables. */
  readonly table: readonly string[];
  readonly where?: string;
  readonly rate?: number;
}

/** Holds what is asked for against the source's catalog, so that a mistake shows now and not in the agent's log. */
export async function planSnapshot(
  subscription: Subscription,
  options: SnapshotOptions,
  dataFolder: string,
): Promise<SnapshotOrder> {
  const { table: texts, where, rate } = options;
  const catalog = await visitSource(subscription.source, (reader) => reader.tables());
  const established = peek(dataFolder, (queue) => establishedOf([subscription], queue));
  const plan = planCapture([subscription], catalog, established);
  const all = plan.tablesOf.get(subscription) ?? [];
  // A table that the agent does without is no reason to refuse the others, but one that it takes is.
  const isShort = all.length === 0 || all.length < (plan.takenBy.get(subscription)?.length ?? 0);
  const errors = [...plan.errors, ...(isShort ? plan.problems : [])];
  if (errors.length > 0 && (texts.length === 0 || all.length === 0)) throw combined(errors);
  const chosen = texts.length > 0 ? chosenFrom(all, texts, subscription) : all;
  if (chosen.length === 0)
    throw new RepcastError("setup", `no table matches ${subscription.name}`, "See repcast check.");
  for (const { table, renderer } of chosen) {
    if (table.obstacleToReading) throw table.obstacleToReading;
    renderer.checkSnapshot();
    if (where !== undefined) rowFilter(table, where);
  }
  const tables = chosen.map(({ table: { schema, name } }) => ({ schema, name }));
  return { subscription: subscription.name, run: newRun(), tables, condition: where, rate };
}
