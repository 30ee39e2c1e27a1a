import { GtidSet } from "./gtid-set.js";
import { isBefore } from "./position.js";
import { readLogStatus, type Server } from "./server.js";
import type { Sql } from "./session.js";
import type { Tracker } from "./tracker.js";

/** Says whether reads now see every transaction that the stream had passed when the probe was made. */
export type Probe = () => Promise<boolean>;

async function readStatus(sql: Sql, pattern: string): Promise<string[]> {
  return (await sql.rawRows(`SHOW STATUS LIKE '${pattern}'`)).map(([, value]) => String(value));
}

/** MySQL adds a GTID to `gtid_executed` only after the engine has committed its transaction. */
function byGtids(sql: Sql, passed: GtidSet): Probe {
  return async () => {
    const [[executed] = []] = await sql.rawRows("SELECT @@global.gtid_executed");
    return GtidSet.parse(String(executed)).covers(passed);
  };
}

/**
 * MySQL counts a transaction as ongoing from when it is logged until the engine has committed it. Engines commit in
 * the order of the log, so the ongoing ones are its last. If the stream has passed at least as many since, no earlier
 * one is among them. Without that order, only a count of 0 proves anything.
 */
function byCount(sql: Sql, { variables }: Server, tracker: Tracker): Probe {
  const before = tracker.passed;
  return async () => {
    const later = variables.get("binlog_order_commits") === "ON" ? tracker.passed - before : 0;
    const [anonymous] = await readStatus(sql, "Ongoing_anonymous_transaction_count");
    const [[owned] = []] = await sql.rawRows("SELECT @@global.gtid_owned");
    return Number(anonymous) + String(owned).split("#").length - 1 <= later;
  };
}

/** MariaDB moves `Binlog_snapshot_position` under the lock with which it makes a group of commits visible. */
async function bySnapshotPosition(sql: Sql, server: Server): Promise<Probe> {
  const { end } = await readLogStatus(sql, server);
  return async () => {
    const [file = "", offset] = await readStatus(sql, "Binlog_snapshot_%");
    return !isBefore({ file, offset: Number(offset) }, end);
  };
}

/** A transaction is logged, and so streamed, before the engine commits it. Semi-synchronous replicas wait between. */
export async function probeVisibility(sql: Sql, server: Server, tracker: Tracker): Promise<Probe> {
  if (server.flavour === "mariadb") return bySnapshotPosition(sql, server);
  const hasGtids = server.hasGtids && tracker.gtids !== undefined;
  return hasGtids ? byGtids(sql, GtidSet.parse(String(tracker.gtids))) : byCount(sql, server, tracker);
}
