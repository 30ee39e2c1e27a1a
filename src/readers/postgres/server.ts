import type { Findings } from "../../contracts/reader.js";
import { RepcastError } from "../../model/errors.js";
import type { Session } from "./session.js";

export interface Server {
  readonly version: number;
  readonly systemId: string;
  /** 0 on a standby. */
  readonly timeline: number;
  readonly hasPhysicalSlots: boolean;
  /** Null before PostgreSQL 17. */
  readonly synchronizedSlots: string | null;
  readonly walLevel: string;
  readonly isStandby: boolean;
  readonly maxWalSenders: number;
  readonly maxSlots: number;
  readonly freeSlots: number;
  readonly keepsUnlimitedWal: boolean;
  readonly synchronousStandbys: string;
  readonly mayReplicate: boolean;
  readonly mayCreate: boolean;
  /** Quoted for SQL. */
  readonly sqlUser: string;
  readonly sqlDatabase: string;
}

const SELECT_SERVER = `
  SELECT current_setting('server_version_num')::int AS version,
    (SELECT system_identifier::text FROM pg_control_system()) AS "systemId",
    CASE WHEN pg_is_in_recovery() THEN 0
      ELSE ('x' || left(pg_walfile_name(pg_current_wal_lsn()), 8))::bit(32)::int END AS timeline,
    EXISTS (SELECT FROM pg_replication_slots WHERE slot_type = 'physical') AS "hasPhysicalSlots",
    current_setting('synchronized_standby_slots', true) AS "synchronizedSlots",
    current_setting('wal_level') AS "walLevel", pg_is_in_recovery() AS "isStandby",
    current_setting('max_wal_senders')::int AS "maxWalSenders",
    current_setting('max_replication_slots')::int AS "maxSlots",
    (current_setting('max_replication_slots')::int - (SELECT count(*) FROM pg_replication_slots))::int AS "freeSlots",
    current_setting('max_slot_wal_keep_size', true) = '-1' AS "keepsUnlimitedWal",
    current_setting('synchronous_standby_names') AS "synchronousStandbys",
    EXISTS (SELECT FROM pg_roles WHERE rolname = current_user AND (rolsuper OR rolreplication)
                                    OR rolname = 'rds_replication' AND pg_has_role(oid, 'MEMBER')) AS "mayReplicate",
    has_database_privilege(current_database(), 'CREATE') AS "mayCreate",
    quote_ident(current_user) AS "sqlUser", quote_ident(current_database()) AS "sqlDatabase"`;

/** From PostgreSQL 18, stored generated columns can be published, and must be if they are in an identity. */
export const logsStoredColumns = ({ version }: Server): boolean => version >= 180000;

export const hasFailoverSlots = ({ version }: Server): boolean => version >= 170000;

export const readServer = (session: Session): Promise<Server> => session.row<Server>(SELECT_SERVER);

/** Commits must never wait on Repcast, nor count it as a copy that could take over. */
export function synchronousStandbyError(setting: string, applicationName: string): RepcastError | undefined {
  const names = (setting.match(/"(?:[^"]|"")*"|[^\s,()]+/g) ?? []).map((name) =>
    name.replace(/^"|"$/g, "").replaceAll('""', '"').toLowerCase(),
  );
  if (!names.includes("*") && !names.includes(applicationName.toLowerCase())) return undefined;
  return new RepcastError(
    "setup",
    `synchronous_standby_names is '${setting}', which matches ${applicationName}, so commits would wait on Repcast`,
    "Name the real standbys: ALTER SYSTEM SET synchronous_standby_names = 'standby1'; SELECT pg_reload_conf();",
  );
}

export function inspectServer(server: Server, applicationName: string, { errors, warnings }: Findings): void {
  const refuse = (problem: string, remedy: string): unknown => errors.push(new RepcastError("setup", problem, remedy));
  const restartWith = (setting: string): string => `Run: ALTER SYSTEM SET ${setting}; and restart PostgreSQL.`;
  if (server.version < 140000) refuse("this server is older than PostgreSQL 14", "Upgrade it.");
  if (server.isStandby) refuse("this server is a standby", "Connect to the primary.");
  if (server.walLevel !== "logical") refuse(`wal_level is ${server.walLevel}`, restartWith("wal_level = logical"));
  if (server.maxWalSenders === 0) refuse("max_wal_senders is 0", restartWith("max_wal_senders = 10"));
  if (!server.mayReplicate) {
    const remedy = `Run: ALTER ROLE ${server.sqlUser} REPLICATION; or on RDS: GRANT rds_replication TO ${server.sqlUser};`;
    refuse(`the user ${server.sqlUser} may not read the log`, remedy);
  }
  const synchronous = synchronousStandbyError(server.synchronousStandbys, applicationName);
  if (synchronous) errors.push(synchronous);
  if (server.keepsUnlimitedWal) {
    warnings.push(
      "max_slot_wal_keep_size is unlimited, so a stopped agent can fill the database's disk. To cap that, run: " +
        "ALTER SYSTEM SET max_slot_wal_keep_size = '50GB'; SELECT pg_reload_conf();",
    );
  }
}
