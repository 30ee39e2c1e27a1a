import type { RepcastError } from "../../model/errors.js";
import { gap } from "../gap.js";
import type { Arrangement } from "./arrangement.js";
import { parseLsn } from "./lsn.js";
import { hasFailoverSlots } from "./server.js";
import type { Session } from "./session.js";

/** Where the server's history left an earlier timeline. Undefined if it was never on it. */
export async function readFork(
  session: Session,
  earlier: number,
  current: number,
  signal: AbortSignal,
): Promise<string | undefined> {
  const sender = await session.sibling(signal, { replication: "database" });
  const [answer] = await sender.textRows(`TIMELINE_HISTORY ${current}`).finally(() => sender.close());
  return new RegExp(`^${earlier}\\t(\\S+)`, "m").exec(answer?.[1] ?? "")?.[1];
}

/** A promoted server soon writes past the queue's position, so only its history shows that it was behind. */
export function forkError({ server, memo, fork }: Arrangement, position: string): RepcastError | undefined {
  if (server.timeline === memo.timeline) return undefined;
  if (!fork) {
    return gap(
      `the server is on timeline ${server.timeline}, which does not follow from the queue's ${memo.timeline}: ` +
        "it is a former primary, or an older copy",
    );
  }
  if (parseLsn(position) <= parseLsn(fork)) return undefined;
  return gap(`the server was promoted at ${fork}, behind the queue's ${position}, so it lacks what was read between`);
}

/** What would turn a failover into a gap, where one is to be expected. */
export function failoverWarnings({ server, memo, slot }: Arrangement, hostCount: number): string[] {
  if (hostCount === 1 && !server.hasPhysicalSlots) return [];
  if (!hasFailoverSlots(server))
    return ["before PostgreSQL 17 a standby has no copy of the slot, so a failover is a gap"];
  const warnings: string[] = [];
  if (slot && !slot.isFailover) {
    warnings.push(
      `the slot ${memo.slot} is not copied to standbys, so a failover is a gap. With the agent stopped, run on a ` +
        `replication connection: ALTER_REPLICATION_SLOT ${memo.slot} (FAILOVER);`,
    );
  }
  if (!server.synchronizedSlots) {
    warnings.push(
      "synchronized_standby_slots is empty, so Repcast can get ahead of the standby, and a failover is then a gap. " +
        "Name the standby's slot: ALTER SYSTEM SET synchronized_standby_slots = 'standby1'; SELECT pg_reload_conf();",
    );
  }
  return warnings;
}
