import type { Subscription } from "../config/subscriptions.js";
import { combined, RepcastError } from "../model/errors.js";
import { qualifiedName } from "../model/table.js";
import { newRun, type SnapshotOrder } from "../queue/scans.js";
import { peek } from "../queue/view.js";
import { fixedAddressOf, functionStringFor } from "../render/step-renderer.js";
import { rowFilter } from "../select/row-filter.js";
import { type BoundTable, planCapture } from "../server/plan.js";
import { establishedOf } from "../server/roster.js";
import { visitDestination, visitSource } from "../server/visit.js";
import { chosenFrom } from "./chosen-tables.js";

export interface SnapshotOptions {
  /** Names or patterns. Without any, all of the subscription's tables. */
  readonly table: readonly string[];
  readonly where?: string;
  readonly rate?: number;
}

/** A row without a key cannot replace the one that a copy has already. */
async function requireNoDoubling(subscription: Subscription, chosen: readonly BoundTable[]): Promise<void> {
  const { recipe } = subscription;
  const keyless = chosen
    .map(({ selector }) => selector.table)
    .filter((table) => table.key.length === 0 && !functionStringFor(recipe, table, "snapshot"));
  const addresses = keyless.map((table) => fixedAddressOf(recipe, table)).filter((address) => address !== undefined);
  if (addresses.length === 0) return;
  await visitDestination(subscription, async ({ replica }) => {
    for (const address of addresses) {
      const copy = await replica?.read(replica.tableAt(address), null, { rows: 1, bytes: 1 });
      if (!copy?.rows.length || copy.table.key.length > 0) continue;
      const problem = `${qualifiedName(copy.table)} has rows and no key, so a snapshot would double them`;
      throw new RepcastError("setup", problem, "Empty it first, or choose other tables with --table.");
    }
  });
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
  if (subscription.loading && where === undefined) await requireNoDoubling(subscription, chosen);
  const tables = chosen.map(({ table: { schema, name } }) => ({ schema, name }));
  return { subscription: subscription.name, run: newRun(), tables, condition: where, rate };
}
