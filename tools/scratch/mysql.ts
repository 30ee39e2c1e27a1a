import { setTimeout as sleep } from "node:timers/promises";
import { createConnection, type QueryError } from "mysql2/promise";
import type { Administer, Engine, Session } from "./engine.js";

const XA_STATEMENT = /\bXA\s+(PREPARE|COMMIT|ROLLBACK)\s+((?:'[^']*'|[^;'])+)/gi;
const LOOPBACK_HOSTS = ["127.0.0.1", "localhost", "[::1]"];
const LOCK_TIMEOUT_SECONDS = 20;

/** MySQL and MariaDB. */
export class MysqlEngine implements Engine {
  /** Prepared XA transactions outlive their sessions, and the server does not say which database they lock. */
  private readonly prepared = new Set<string>();

  async connect(url: string, onLost: () => void): Promise<Session> {
    const connection = await createConnection({
      uri: url,
      // Without TLS, caching_sha2_password needs the server's key, which nobody can replace on loopback.
      allowPublicKeyRetrieval: LOOPBACK_HOSTS.includes(new URL(url).hostname),
      multipleStatements: true,
      charset: "utf8mb4",
      supportBigNumbers: true,
      bigNumberStrings: true,
      dateStrings: true,
    });
    connection.on("error", onLost).on("end", onLost);
    let running = 0;
    return {
      query: async (sql: string): Promise<unknown[]> => {
        running++;
        try {
          const rows = lastRows(...(await connection.query(sql)));
          this.noteXa(sql, true);
          return rows;
        } catch (error) {
          const { code, fatal } = error as QueryError;
          if (fatal) onLost();
          // A duplicate id is someone else's transaction.
          if (code !== "ER_XAER_DUPID") this.noteXa(sql, false);
          throw error;
        } finally {
          running--;
        }
      },
      // A polite end would wait for a statement that may be blocked.
      end: async (): Promise<void> => (running > 0 ? connection.destroy() : connection.end()),
    };
  }

  async drop(name: string, administer: Administer): Promise<void> {
    const users = `SELECT id AS id FROM information_schema.processlist WHERE db = '${name}' AND id <> CONNECTION_ID()`;
    for (let rows = await administer<{ id: string }>(users); rows.length > 0; rows = await administer(users)) {
      for (const { id } of rows) await administer(`KILL ${id}`).catch(tolerate(/^ER_NO_SUCH_THREAD$/));
      await sleep(20);
    }
    for (const xid of [...this.prepared]) {
      await administer(`XA ROLLBACK ${xid}`).catch(tolerate(/^ER_XA(ER_NOTA|_RBROLLBACK)$/));
    }
    const patience = `lock_wait_timeout = ${LOCK_TIMEOUT_SECONDS}, innodb_lock_wait_timeout = ${LOCK_TIMEOUT_SECONDS}`;
    await administer(`SET SESSION ${patience}; DROP DATABASE ${name}`);
  }

  /** After a failure, any of the statements may have run. */
  private noteXa(sql: string, succeeded: boolean): void {
    for (const [, verb = "", xid = ""] of sql.matchAll(XA_STATEMENT)) {
      if (verb.toUpperCase() === "PREPARE") this.prepared.add(xid.trim());
      else if (succeeded) this.prepared.delete(xid.trim());
    }
  }
}

/** For several statements, mysql2 gives a list of results, and for each a list of fields or nothing. */
function lastRows(result: unknown, fields: readonly unknown[] | undefined): unknown[] {
  const several = fields?.some((field) => field === undefined || Array.isArray(field));
  const last = several ? (result as unknown[]).at(-1) : result;
  return Array.isArray(last) ? last : [];
}

function tolerate(codes: RegExp): (error: QueryError) => void {
  return (error) => {
    if (!codes.test(error.code)) throw error;
  };
}
