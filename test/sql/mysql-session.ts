import { type Connection, createConnection } from "mysql2/promise";
import { afterEach, beforeAll, describe, onTestFinished } from "vitest";
import { ScratchDatabase, uniqueName } from "../../tools/scratch/database.js";
import { installOnce } from "./mysql-install.js";

// biome-ignore lint/suspicious/noExplicitAny: tests assert on whatever shape the server gives
export type Row = Record<string, any>;

/** One connection, with the routines that most tests call. */
export class Session {
  private constructor(readonly connection: Connection) {}

  static async open(url: string): Promise<Session> {
    const connection = await createConnection({
      uri: url,
      allowPublicKeyRetrieval: true,
      multipleStatements: true,
      supportBigNumbers: true,
      dateStrings: true,
    });
    // A statement that waits for a lock then fails, where it would hang.
    await connection.query("SET innodb_lock_wait_timeout = 2");
    return new Session(connection);
  }

  /** The rows of the last statement that gave any. */
  async rows(sql: string, ...values: unknown[]): Promise<Row[]> {
    const [result] = await this.connection.query(sql, values.map(asParameter));
    if (!Array.isArray(result)) return [];
    const isSeveral = result.some((part) => Array.isArray(part) || "affectedRows" in part);
    return (isSeveral ? (result.findLast(Array.isArray) ?? []) : result) as Row[];
  }

  async value(sql: string, ...values: unknown[]): Promise<Row[string]> {
    return Object.values((await this.rows(sql, ...values))[0] ?? {})[0];
  }

  send(body: string | null, endpoint: string | null, options: unknown = null): Promise<string> {
    return this.value("SELECT repcast.msgsend(?, ?, ?)", body, endpoint, options);
  }

  receive(endpoint: string, selector: string | null = null, timeout = 0): Promise<string | null> {
    return this.value("CALL repcast.msgrecv(?, ?, ?, @body); SELECT @body", endpoint, selector, timeout);
  }

  consume(subscription: string): Promise<string | null> {
    return this.value("CALL repcast.msgconsume(?, NULL, 0, @body); SELECT @body", subscription);
  }

  /** Receives what is due, and gives the bodies. */
  async drain(endpoint: string): Promise<string[]> {
    const batch = await this.value("CALL repcast.msgrecv_batch(?, NULL, 0, 1000, @batch); SELECT @batch", endpoint);
    return JSON.parse(batch).map((message: Row) => message.body);
  }

  async browse(source: string, selector: string | null = null): Promise<Row[]> {
    return JSON.parse(await this.value("CALL repcast.msgbrowse(?, ?, 1000, @batch); SELECT @batch", source, selector));
  }

  header(name: string): Promise<string | null> {
    return this.value("SELECT repcast.msgheader(?)", name);
  }

  async subscribe(topic: string, options: { selector?: string; durable?: boolean } = {}): Promise<string> {
    const name = uniqueName("subscription");
    await this.rows("CALL repcast.msgadmin('register', ?, ?, ?, ?)", name, topic, options.selector, options.durable);
    await this.rows("CALL repcast.msgsubscribe(?)", name);
    return name;
  }

  /** Calls one of the agent's routines, as the agent does. */
  async agent(routine: string, ...values: unknown[]): Promise<Row[string]> {
    await this.rows("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; START TRANSACTION");
    const result = await this.value(`CALL repcast_private.agent_${routine}(${values.map(() => "?")})`, ...values);
    await this.rows("COMMIT");
    return result;
  }

  /** Announces an endpoint, for an agent that has the same name. */
  async announce(kind: "bus" | "file" | "database"): Promise<string> {
    const name = uniqueName(kind);
    await this.agent("announce", name, [{ name, kind }]);
    return name;
  }

  async feeds(agent: string, prefetch = 100): Promise<Row[]> {
    return JSON.parse(await this.agent("feeds", agent, prefetch));
  }

  /** Moves the session's clock this many seconds from the real one, and stops it there. */
  async shiftClock(seconds: number): Promise<void> {
    await this.rows("SET timestamp = DEFAULT; SET timestamp = UNIX_TIMESTAMP(SYSDATE(6)) + ?", seconds);
  }
}

function asParameter(value: unknown): unknown {
  return typeof value === "object" && value !== null && !Buffer.isBuffer(value) ? JSON.stringify(value) : value;
}

export const localQueue = (): string => `local?queue=${uniqueName("queue")}`;
export const localTopic = (): string => `local?topic=${uniqueName("topic")}`;

/** A message as the agent hands it over. */
export function arrival(body: string | null, fields: object = {}): object {
  const plain = { digest: null, id: "id", key: null, contentType: "text/plain", isBinary: false, fault: null };
  return { ...plain, body, properties: {}, headers: {}, sentAtMs: null, ...fields };
}

export interface Suite {
  readonly url: string;
  readonly isMariadb: boolean;
  /** A session that ends with the test. */
  open(url?: string): Promise<Session>;
  /** A session in a database of its own, which is dropped after the test. */
  openScratch(): Promise<Session>;
}

/** Without a URL, the driver would try whatever listens on its default port. */
function urlIn(variable: string): string {
  const url = process.env[variable];
  if (!url) throw new Error(`${variable} is not set. Run the tests with the project's vitest.config.ts.`);
  return url;
}

/** Declares the same tests for the shared MySQL and the shared MariaDB. */
export function onBothServers(declare: (suite: Suite) => void): void {
  describe.each([
    ["MySQL", urlIn("MYSQL_URL")],
    ["MariaDB", urlIn("MARIADB_URL")],
  ])("%s", (name, url) => {
    const sessions: Session[] = [];
    beforeAll(() => installOnce(url));
    afterEach(() => {
      for (const session of sessions.splice(0)) session.connection.destroy();
    });
    async function open(sessionUrl = url): Promise<Session> {
      const session = await Session.open(sessionUrl);
      sessions.push(session);
      return session;
    }
    async function openScratch(): Promise<Session> {
      const database = await ScratchDatabase.create(url);
      onTestFinished(() => database.drop());
      return open(database.url);
    }
    declare({ url, isMariadb: name === "MariaDB", open, openScratch });
  });
}

/** The same server for another user, who may have no right to the URL's database. */
export const urlFor = (url: string, username: string, password: string): string =>
  Object.assign(new URL(url), { username, password, pathname: "/" }).href;
