import { randomBytes } from "node:crypto";
import type { Engine, Session } from "./engine.js";
import { MysqlEngine } from "./mysql.js";
import { PostgresEngine } from "./postgres.js";

export const uniqueName = (prefix: string): string => `${prefix}_${randomBytes(4).toString("hex")}`;

/** A PostgreSQL, MySQL or MariaDB database with a name of its own, for a test, the demo or a benchmark. */
export class ScratchDatabase {
  readonly url: string;
  private readonly engine: Engine;
  private readonly sessions = new Map<string, Promise<Session>>();

  private constructor(
    private readonly serverUrl: string,
    readonly name = uniqueName("scratch"),
  ) {
    this.url = Object.assign(new URL(serverUrl), { pathname: `/${this.name}` }).href;
    this.engine = serverUrl.startsWith("mysql:") ? new MysqlEngine() : new PostgresEngine();
  }

  static async create(serverUrl: string, options = ""): Promise<ScratchDatabase> {
    const database = new ScratchDatabase(serverUrl);
    await database.administer(`CREATE DATABASE ${database.name} ${options}`);
    return database;
  }

  /** The same database on a server that replicates this one's. */
  at(serverUrl: string): ScratchDatabase {
    return new ScratchDatabase(serverUrl, this.name);
  }

  /** Runs SQL and returns the last statement's rows. Sessions have names, so that transactions can interleave. */
  async query<Row = Record<string, unknown>>(sql: string, session = "main"): Promise<Row[]> {
    return this.run(session, this.url, sql);
  }

  /** Runs SQL from outside the database. */
  async administer<Row = Record<string, unknown>>(sql: string): Promise<Row[]> {
    return this.run("outside", this.serverUrl, sql);
  }

  async disconnect(): Promise<void> {
    const sessions = [...this.sessions.values()];
    this.sessions.clear();
    await Promise.allSettled(sessions.map(async (session) => (await session).end()));
  }

  async drop(): Promise<void> {
    await this.disconnect();
    await this.engine.drop(this.name, (sql) => this.administer(sql)).finally(() => this.disconnect());
  }

  private async run<Row>(name: string, url: string, sql: string): Promise<Row[]> {
    return (await (await (this.sessions.get(name) ?? this.open(name, url))).query(sql)) as Row[];
  }

  private open(name: string, url: string): Promise<Session> {
    const forget = (): void => {
      if (this.sessions.get(name) === session) this.sessions.delete(name);
    };
    const session = this.engine.connect(url, forget);
    session.catch(forget);
    this.sessions.set(name, session);
    return session;
  }
}
