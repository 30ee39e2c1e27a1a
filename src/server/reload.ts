import { isDeepStrictEqual } from "node:util";
import type { Source } from "../config/connections.js";
import { type Config, subscriptionsBySource } from "../config/load.js";
import { classified, combined, RepcastError } from "../model/errors.js";
import type { QueueView } from "../queue/view.js";
import { establishedOf } from "./roster.js";
import { startingPoint, survey } from "./survey.js";
import { visitSource } from "./visit.js";

export const isSameSource = (one: Source, other: Source | undefined): boolean =>
  one.acknowledge === other?.acknowledge && isDeepStrictEqual(one.settings, other.settings);

/** The subscriptions that `next` does not carry on under the same name and source. */
export function leavers(running: Config, next: Config): string[] {
  const isKept = (name: string, source: Source): boolean =>
    next.subscriptions.some(
      (one) => [one.name, one.renamedFrom].includes(name) && one.source.settings.name === source.settings.name,
    );
  return running.subscriptions.filter(({ name, source }) => !isKept(name, source)).map(({ name }) => name);
}

/** Throws what would keep `next` from running. It changes nothing, and the running configuration goes on meanwhile. */
export async function vet(next: Config, running: Config, queue: QueueView): Promise<void> {
  if (next.dataFolder !== running.dataFolder) {
    throw new RepcastError("configuration", "data cannot change while the agent runs", "Restart it instead.");
  }
  const findings = [...subscriptionsBySource(next)].map(async ([source, subscriptions]) => {
    const errors = await visitSource(source, async (reader) => {
      const bookmark = await startingPoint(reader, source, queue);
      return (await survey(reader, subscriptions, bookmark, establishedOf(subscriptions, queue))).errors;
    }).catch((error: unknown) => [classified(error)]);
    // An outage or a gap is not the new file's doing, and the running stream may have overtaken the bookmark.
    const isUnchanged = isSameSource(source, running.connections.get(source.settings.name)?.source);
    return errors.filter(({ kind }) => !isUnchanged || (kind !== "transient" && kind !== "integrity"));
  });
  const errors = (await Promise.all(findings)).flat();
  if (errors.length > 0) throw combined(errors);
}
