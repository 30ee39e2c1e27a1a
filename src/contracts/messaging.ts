import type { ConnectionSettings } from "./connection.js";

export type Script = "install" | "uninstall";

export type Values = readonly (string | number | boolean | null)[];

/** One open connection to the routines that the agent calls. It never retries or reconnects. */
export interface Line {
  /** Tells this agent's endpoints from those of other agents of the database. A standby has the same. */
  readonly agent: string;
  /** The most bytes that the values of one call may have. */
  readonly mostBytes: number;
  /** Where an installation that the user may not run looks like none, what to do then. */
  readonly ifHidden?: string;
  /** Calls a routine in a transaction of its own, which is durable when it resolves. One call at a time. */
  call(routine: string, values: Values): Promise<string | undefined>;
  /** Undefined if messaging is not installed. */
  version(): Promise<number | undefined>;
  /** Throws if what SQL sends would never be in the log. */
  requireLogged?(): Promise<void>;
  /** Whether a queue table holds a message that nobody has received. */
  hasWaitingMessages(): Promise<boolean>;
  run(statements: readonly string[]): Promise<void>;
  /** Never rejects. */
  close(): Promise<void>;
}

/** What a kind of database needs for messaging in SQL. */
export interface MessagingKind<Options = unknown> {
  /** Its folder in the package's `sql`. */
  readonly scripts: "postgres" | "mysql";
  /** Equal for the connections whose URLs lead to one installation. */
  installationOf(connection: ConnectionSettings<Options>): string;
  /** A script for the database's own client. An installation also gives the connection's user what the agent needs. */
  printed(script: Script, statements: readonly string[], connection: ConnectionSettings<Options>): string;
  open(connection: ConnectionSettings<Options>, signal: AbortSignal): Promise<Line>;
}
