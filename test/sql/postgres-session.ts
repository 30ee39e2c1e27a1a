import pg from "pg";
import { afterAll, afterEach, beforeAll } from "vitest";
import { scriptOf } from "../../src/messaging/scripts.js";
import { ScratchDatabase, uniqueName } from "../../tools/scratch/database.js";

// biome-ignore lint/suspicious/noExplicitAny: rows are whatever the statement selects
export type Row = Record<string, any>;

export const AGENT = "agent";
const ENDPOINTS = [
  { name: "bus", kind: "bus" },
  { name: "other", kind: "bus" },
  { name: "log", kind: "file" },
  { name: "depot", kind: "database" },
];

export const serverUrl = (): string => process.env.POSTGRES_URL as string;
export const localQueue = (): string => `local?queue=${uniqueName("q")}`;
export const digestOf = (number: number): string => number.toString(16).padStart(32, "0");

/** A message as the agent deposits or transfers it. */
export const arrival = (body: string | null, more: Row = {}): Row => ({
  ...{ digest: null, id: "id", key: null, contentType: "text/plain", body, isBinary: false },
  ...{ properties: {}, headers: {}, sentAtMs: null, fault: null, ...more },
});

/** One connection, as a user of the routines or as the agent. */
export class Session {
  readonly warnings: string[] = [];

  private constructor(private readonly client: pg.Client) {
    client.on("notice", ({ severity, message = "" }) => severity === "WARNING" && this.warnings.push(message));
    // Dropping the database ends its connections.
    client.on("error", () => {});
  }

  static async open(url: string): Promise<Session> {
    const client = new pg.Client(url);
    await client.connect();
    return new Session(client);
  }

  async rows(sql: string, ...values: unknown[]): Promise<Row[]> {
    return [await this.client.query(sql, values)].flat().at(-1)?.rows ?? [];
  }

  async column(sql: string, ...values: unknown[]): Promise<Row[string][]> {
    return (await this.rows(sql, ...values)).map((row) => Object.values(row)[0]);
  }

  async value(sql: string, ...values: unknown[]): Promise<Row[string]> {
    return (await this.column(sql, ...values))[0];
  }

  /** Calls a public routine, with positional and then named arguments. */
  call(routine: string, positional: unknown[] = [], named: Row = {}): Promise<Row[string]> {
    return this.value(`SELECT ${callOf(routine, positional, named)}`, ...positional, ...Object.values(named));
  }

  table(routine: string, positional: unknown[], named: Row = {}): Promise<Row[]> {
    return this.rows(`SELECT * FROM ${callOf(routine, positional, named)}`, ...positional, ...Object.values(named));
  }

  send(body: string | null, endpoint: string | null, named: Row = {}): Promise<string | null> {
    return this.call("msgsend", [body, endpoint], named);
  }

  async sendAll(endpoint: string, bodies: string[], named: Row = {}): Promise<void> {
    for (const body of bodies) await this.send(body, endpoint, named);
  }

  receive(endpoint: string, named: Row = {}): Promise<string | null> {
    return this.call("msgrecv", [endpoint], named);
  }

  /** The bodies of one batch, from a queue or a subscription. */
  async drain(source: string, named: Row = {}): Promise<string[]> {
    const routine = source.includes("?") ? "msgrecv_batch" : "msgconsume_batch";
    return (await this.table(routine, [source], { max_count: 10_000, ...named })).map(({ body }) => body);
  }

  async subscribe(topic: string, named: Row = {}): Promise<string> {
    const name = uniqueName("s");
    await this.table("msgadmin", ["register", name, topic], named);
    await this.call("msgsubscribe", [name]);
    return name;
  }

  /** The exception queue's messages that came from `origin`. */
  exceptionsOf(origin: string): Promise<Row[]> {
    return this.rows("SELECT body, reason, retries FROM repcast.messages WHERE origin = $1 ORDER BY sent_at", origin);
  }

  agent(routine: string, ...values: unknown[]): Promise<Row[string]> {
    const texts = values.map((value) => (Array.isArray(value) ? JSON.stringify(value) : value));
    const places = values.map((_, index) => `$${index + 1}`);
    return this.value(`SELECT repcast_private.agent_${routine}(${places}) AS result`, ...texts);
  }

  async rolledBack<Result>(work: () => Promise<Result>): Promise<Result> {
    await this.rows("BEGIN");
    return work().finally(() => this.rows("ROLLBACK"));
  }

  async run(script: "install" | "uninstall"): Promise<void> {
    await this.rows("BEGIN");
    try {
      for (const file of scriptOf("postgres", script)) await this.rows(file);
    } finally {
      // After an error, this rolls back.
      await this.rows("COMMIT");
    }
  }

  close(): Promise<void> {
    return this.client.end();
  }
}

function callOf(routine: string, positional: unknown[], named: Row): string {
  const labels = [...positional.map(() => ""), ...Object.keys(named).map((name) => `${name} => `)];
  return `repcast.${routine}(${labels.map((label, index) => `${label}$${index + 1}`)})`;
}

/** A database with messaging installed and endpoints announced. Gives what opens a session for one test. */
export function useMessaging(options = ""): () => Promise<Session> {
  let database: ScratchDatabase;
  const sessions: Session[] = [];
  const open = async (): Promise<Session> => {
    const session = await Session.open(database.url);
    sessions.push(session);
    return session;
  };
  beforeAll(async () => {
    database = await ScratchDatabase.create(serverUrl(), options);
    const installer = await open();
    await installer.run("install");
    await installer.agent("announce", AGENT, ENDPOINTS);
  });
  afterEach(() => Promise.all(sessions.splice(0).map((session) => session.close())));
  afterAll(() => database.drop());
  return open;
}
