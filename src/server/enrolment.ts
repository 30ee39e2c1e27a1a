import type { Config } from "../config/load.js";
import type { Findings } from "../contracts/reader.js";
import { RepcastError } from "../model/errors.js";
import type { QueueView } from "../queue/view.js";

/** What it takes to make the queue's subscriptions those of the configuration. */
export interface Enrolment extends Findings {
  readonly forget: readonly string[];
  readonly rename: readonly { readonly from: string; readonly to: string }[];
}

export function planEnrolment({ subscriptions }: Config, queue: QueueView): Enrolment {
  const plan = { errors: [] as RepcastError[], forget: [] as string[], rename: [] as { from: string; to: string }[] };
  const records = queue.cursorRecords();
  const known = new Set(records.map(({ subscription }) => subscription));
  for (const record of records) {
    const { subscription: name, source } = record;
    const heir =
      subscriptions.find((one) => one.name === name) ??
      subscriptions.find((one) => one.renamedFrom === name && !known.has(one.name));
    if (heir?.source.settings.name === source) {
      if (heir.name !== name) plan.rename.push({ from: name, to: heir.name });
      continue;
    }
    const undelivered = queue.undelivered(record);
    if (undelivered === 0) {
      plan.forget.push(name);
      continue;
    }
    const change = heir ? `no longer reads ${source}` : "is no longer in the configuration";
    const keep = heir ? "Put its connection back until they are delivered" : `Give its successor renamedFrom: ${name}`;
    const problem = `the subscription ${name} ${change}, but has ${undelivered} undelivered events`;
    plan.errors.push(new RepcastError("configuration", problem, `${keep}, or discard them with repcast drop ${name}.`));
  }
  const warnings = queue
    .sources()
    .filter((source) => !subscriptions.some((one) => one.source.settings.name === source))
    .map(
      (source) => `nothing reads ${source} now, but it still keeps its log for Repcast: run repcast teardown ${source}`,
    );
  return { ...plan, warnings };
}
