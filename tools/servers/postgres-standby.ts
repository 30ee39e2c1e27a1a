import { writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import pg from "pg";
import { RepcastError } from "../../src/model/errors.js";
import { freePort } from "./ports.js";
import { appendSettings, CONTEXT, handToNobody, launchPlan, type PostgresOptions } from "./postgres.js";
import { postgresProgram } from "./postgres-programs.js";
import { isRoot, run } from "./process.js";
import { type Address, type Plan, type Server, startServer } from "./server.js";
import { reach, type Standby } from "./standby.js";

export interface PostgresStandby extends Standby {
  /**
   * Waits until a failover slot would survive a promotion, and is as far on as it is on the primary now.
   * Unless the slot was made after the last write, its consumer must be confirming positions meanwhile.
   */
  slotSynced(name: string): Promise<void>;
}

type Options = Pick<PostgresOptions, "settings" | "version">;

/** Names both the physical slot and the application. */
const NAME = "standby";
const FIRST_TO_SYNC_SLOTS = 17;

/** Starts a physical standby, with the primary's users and settings. The version is the primary's by default. */
export async function startPostgresStandby(primary: Address, options: Options = {}): Promise<PostgresStandby> {
  const standby = await startServer("postgres-standby", (folder) => prepare(folder, primary, options));
  return {
    ...standby,
    caughtUp: () => caughtUp(primary, standby),
    cutOff: () => cutOff(standby),
    promote: () => promote(standby),
    slotSynced: (name) => slotSynced(primary, standby, name),
  };
}

async function prepare(folder: string, primary: Address, options: Options): Promise<Plan<Address>> {
  const major = await ask<number>(primary, "SELECT current_setting('server_version_num')::int / 10000");
  const program = await postgresProgram("postgres", options.version ?? String(major));
  const port = await freePort();
  const data = join(folder, "data");
  if (isRoot) await handToNobody(program, folder, []);
  await run({
    ...CONTEXT,
    cwd: folder,
    program: join(dirname(program), "pg_basebackup"),
    args: ["-d", primary.url, "-D", data, "--create-slot", "--slot", NAME, "--checkpoint=fast", "--no-sync"],
  });
  await writeFile(join(data, "standby.signal"), "");
  // This file is read last, so it also overrides what ALTER SYSTEM has set on the primary.
  await appendSettings(join(data, "postgresql.auto.conf"), {
    port: String(port),
    // The URL has the database name that synchronising slots needs.
    primary_conninfo: `${primary.url}?application_name=${NAME}`,
    primary_slot_name: NAME,
    wal_retrieve_retry_interval: "200ms",
    // With the primary's values, it would wait for a standby of its own once promoted.
    synchronous_standby_names: "",
    ...(major >= FIRST_TO_SYNC_SLOTS && {
      synchronized_standby_slots: "",
      hot_standby_feedback: "on",
      sync_replication_slots: "on",
    }),
    ...options.settings,
  });
  const url = Object.assign(new URL(primary.url), { port: String(port) }).href;
  return { details: { url, port }, ...launchPlan(program, data) };
}

async function caughtUp(primary: Address, standby: Server): Promise<void> {
  const position = await ask<string>(primary, "SELECT pg_current_wal_flush_lsn()");
  await reach(standby, `replay ${position}`, () => ask(standby, "SELECT pg_last_wal_replay_lsn() >= $1", position));
}

async function cutOff(standby: Server): Promise<void> {
  await ask(standby, "ALTER SYSTEM SET primary_conninfo = ''");
  await ask(standby, "SELECT pg_reload_conf()");
  const gone = "SELECT count(*) = 0 FROM pg_stat_activity WHERE backend_type IN ('walreceiver', 'slotsync worker')";
  await reach(standby, "stop receiving", () => ask(standby, gone));
}

async function promote(standby: Server): Promise<void> {
  await ask(standby, "SELECT pg_promote(wait => false)");
  await reach(standby, "become writable", () => ask(standby, "SELECT NOT pg_is_in_recovery()"));
}

async function slotSynced(primary: Address, standby: Server, name: string): Promise<void> {
  const slot = "FROM pg_replication_slots WHERE slot_name = $1";
  const position = await ask<string | undefined>(primary, `SELECT confirmed_flush_lsn ${slot} AND failover`, name);
  if (!position) {
    throw new RepcastError("setup", `The primary has no failover slot "${name}"`, "Create it with failover = true.");
  }
  const synced = `SELECT count(*) = 1 ${slot}
    AND synced AND NOT temporary AND invalidation_reason IS NULL AND confirmed_flush_lsn >= $2`;
  await reach(standby, `synchronise the slot "${name}"`, async () => {
    if (await ask(standby, synced, name, position)) return true;
    // The copy is temporary until the slot's catalog_xmin reaches the copy's. That moves only when the consumer
    // confirms a record of the running transactions, which the primary by itself logs every 15 seconds.
    await ask(primary, "SELECT pg_log_standby_snapshot()");
    // Wakes the worker that copies slots, which sleeps for up to 30 seconds.
    await ask(standby, "SELECT pg_reload_conf()");
    return false;
  });
}

/** The first value of the result. A connection for each question leaves none to be broken by a crash. */
async function ask<Value>({ url }: Address, text: string, ...values: string[]): Promise<Value> {
  // The query fails with the same error.
  const client = new pg.Client(url).on("error", () => {});
  await client.connect();
  try {
    return (await client.query({ text, values, rowMode: "array" })).rows[0]?.[0];
  } finally {
    await client.end();
  }
}
