import { randomBytes } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";

export const uniqueName = (prefix: string): string => `${prefix}_${randomBytes(4).toString("hex")}`;

/** A PostgreSQL database with a name of its own, for a test, the demo or a benchmark. */
export class ScratchDatabase {
  readonly name = uniqueName("scratch");
  readonly url: string;
  private readonly clients = new Map<string, Promise<pg.Client>>();

  private constructor(private readonly serverUrl: string) {
    this.url = Object.assign(new URL(serverUrl), { pathname: `/${this.name}` }).href;
  }

  static async create(serverUrl: string, options = ""): Promise<ScratchDatabase> {
    const database = new ScratchDatabase(serverUrl);
    await database.administer(`CREATE DATABASE ${database.name} ${options}`);
    return database;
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
    const clients = [...this.clients.values()];
    this.clients.clear();
    await Promise.allSettled(clients.map(async (client) => (await client).end()));
  }

  async drop(): Promise<void> {
    await this.disconnect();
    const slots = `FROM pg_replication_slots WHERE database = '${this.name}'`;
    while ((await this.administer(`SELECT pg_terminate_backend(active_pid) ${slots} AND active`)).length > 0)
      await sleep(20);
    await this.administer(`SELECT pg_drop_replication_slot(slot_name) ${slots}`);
    await this.administer(`DROP DATABASE ${this.name} WITH (FORCE)`);
    await this.disconnect();
  }

  private async run<Row>(session: string, url: string, sql: string): Promise<Row[]> {
    let connecting = this.clients.get(session);
    if (!connecting) {
      const client = new pg.Client(url).on("error", () => this.clients.delete(session));
      connecting = client.connect().then(() => client);
      this.clients.set(session, connecting);
    }
    const results: pg.QueryResult | pg.QueryResult[] = await (await connecting).query(sql);
    return [results].flat().at(-1)?.rows ?? [];
  }
}
