import type { RepcastError } from "../../model/errors.js";
import { gap } from "../gap.js";
import { parseLsn } from "./lsn.js";
import type { Session } from "./session.js";

export interface Slot {
  readonly database: string | null;
  readonly plugin: string | null;
  readonly isLost: boolean;
  /** Whether standbys may keep a copy of it. */
  readonly isFailover: boolean;
  /** Null while the slot is being created. */
  readonly confirmed: string | null;
  readonly retainedBytes: number;
  readonly serverLsn: string;
}

const SELECT_SLOT = `
  SELECT database, plugin, coalesce(wal_status = 'lost', false) AS "isLost", confirmed_flush_lsn AS confirmed,
    to_jsonb(s) @> '{"failover": true}' AS "isFailover",
    coalesce(pg_current_wal_lsn() - restart_lsn, 0)::float8 AS "retainedBytes", pg_current_wal_lsn() AS "serverLsn"
  FROM pg_replication_slots s WHERE slot_name = $1`;

export async function readSlot(session: Session, name: string): Promise<Slot | undefined> {
  return (await session.rows<Slot>(SELECT_SLOT, [name]))[0];
}

/** Waits for the transactions that are writing to end, and returns where the slot starts. */
export async function createSlot(session: Session, name: string, isFailover: boolean): Promise<string | undefined> {
  const sql = `SELECT lsn FROM pg_create_logical_replication_slot($1, 'pgoutput'${isFailover ? ", failover => true" : ""})`;
  return (await session.rowsEventually<{ lsn: string }>(sql, [name]))[0]?.lsn;
}

export async function dropSlot(session: Session, name: string): Promise<void> {
  await session.rows("SELECT pg_drop_replication_slot($1)", [name]);
}

/** Why the slot cannot give the changes from `position` on. */
export function gapAt(position: string, name: string, slot: Slot | undefined): RepcastError | undefined {
  if (!slot) return gap(`the slot ${name} is gone, with the log after ${position}`);
  if (slot.isLost) return gap(`the slot ${name} was invalidated, and the log after ${position} is gone`);
  if (!slot.confirmed || parseLsn(slot.confirmed) > parseLsn(position)) {
    return gap(
      `the slot ${name} is at ${slot.confirmed}, past the queue's ${position}: it was made again or read by ` +
        "something else, or the data folder is an old copy",
    );
  }
  if (parseLsn(position) <= parseLsn(slot.serverLsn)) return undefined;
  return gap(`the server's log ends at ${slot.serverLsn}, before the queue's ${position}: it is an older copy`);
}

/** Whether the slot's WAL sender is at work, and not waiting for the log or for its client. */
export async function isDecoding(session: Session, name: string): Promise<boolean> {
  const sql = `SELECT FROM pg_replication_slots JOIN pg_stat_activity ON pid = active_pid
               WHERE slot_name = $1 AND coalesce(wait_event_type, '') NOT IN ('Client', 'Activity')`;
  return (await session.rows(sql, [name])).length > 0;
}
