import { setTimeout as sleep } from "node:timers/promises";
import type { Source } from "../config/connections.js";
import type { Subscription } from "../config/subscriptions.js";
import { combined } from "../model/errors.js";
import type { Queue } from "../queue/queue.js";
import type { Reporter } from "./reporter.js";
import type { Task } from "./retry.js";
import { establishedOf, muster, type Roster } from "./roster.js";
import { surveyFromOutside } from "./survey.js";
import { visitSource } from "./visit.js";

const AGAIN_AFTER_MS = 2000;

/** A standby sends nothing, so no table counts as sent that did not before. */
function unsent(roster: Roster, earlier?: Roster): Roster {
  const listings = Object.entries(roster.tables).map(([name, listing]) => [
    name,
    { ...listing, isSent: earlier?.tables[name]?.isSent ?? false },
  ]);
  return { ...roster, tables: Object.fromEntries(listings) };
}

/**
 * Holds a standby's subscriptions against the source while it waits. A mistake then shows at once, and what the source
 * changes later is no more a reason to stop for this agent than for the active one.
 */
export function rehearsal(source: Source, subscriptions: Subscription[], queue: Queue, reporter: Reporter): Task {
  return {
    reporter,
    retriesRefusals: () => false,
    async attempt({ signal }) {
      const established = establishedOf(subscriptions, queue);
      if (established.size === subscriptions.length) return "done";
      const { errors, takenBy } = await visitSource(
        source,
        (reader) => surveyFromOutside(reader, source, subscriptions, { queue, established }),
        signal,
      );
      signal.throwIfAborted();
      const mistakes = errors.filter(({ kind }) => kind !== "integrity");
      if (mistakes.length > 0) throw combined(mistakes);
      // The active agent is still setting the source up, or has a gap to deal with.
      if (errors.length > 0) return sleep(AGAIN_AFTER_MS, "again" as const, { signal });
      for (const [subscription, tables] of takenBy) {
        if (established.has(subscription)) continue;
        const earlier = queue.roster<Roster>(subscription.name);
        queue.saveRoster(subscription.name, unsent(muster(subscription, tables, earlier).roster, earlier));
      }
      return "done";
    },
  };
}
