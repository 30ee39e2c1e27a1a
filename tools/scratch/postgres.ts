import { setTimeout as sleep } from "node:timers/promises";
import pg from "pg";
import type { Administer, Engine, Session } from "./engine.js";

export class PostgresEngine implements Engine {
  async connect(url: string, onLost: () => void): Promise<Session> {
    const client = new pg.Client(url).on("error", onLost);
    await client.connect();
    return {
      async query(sql: string): Promise<unknown[]> {
        const results: pg.QueryResult | pg.QueryResult[] = await client.query(sql);
        return [results].flat().at(-1)?.rows ?? [];
      },
      end: () => client.end(),
    };
  }

  async drop(name: string, administer: Administer): Promise<void> {
    const slots = `FROM pg_replication_slots WHERE database = '${name}'`;
    while ((await administer(`SELECT pg_terminate_backend(active_pid) ${slots} AND active`)).length > 0)
      await sleep(20);
    await administer(`SELECT pg_drop_replication_slot(slot_name) ${slots}`);
    await administer(`DROP DATABASE ${name} WITH (FORCE)`);
  }
}
