import { execFile, spawn } from "node:child_process";
import { once } from "node:events";
import { existsSync } from "node:fs";
import { mkdtemp, readFile, rm, writeFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { createConnection } from "mysql2/promise";
import pg from "pg";
import { afterEach, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { ScratchDatabase } from "../../tools/scratch/database.js";
import { startMariadb, startMysql, startPostgres } from "../../tools/servers/index.js";

async function show(url: string, setting: string): Promise<string> {
  const client = new pg.Client(url);
  await client.connect();
  try {
    return (await client.query("SELECT current_setting($1) AS value", [setting])).rows[0].value;
  } finally {
    await client.end();
  }
}

describe("npm run servers", () => {
  let stateFolder: string;

  async function servers(args: string[], variables: NodeJS.ProcessEnv = {}): Promise<string> {
    const env = { ...process.env, POSTGRES_URL: undefined, REPCAST_SERVERS: stateFolder, ...variables };
    return (await promisify(execFile)("npm", ["run", "-s", "servers", "--", ...args], { env })).stdout;
  }

  beforeEach(async () => {
    stateFolder = await mkdtemp(join(tmpdir(), "repcast-state-"));
  });

  afterEach(async () => {
    await servers(["down"]);
    await rm(stateFolder, { recursive: true });
  });

  test("up starts one server however often it runs, and down removes that one alone", async () => {
    const [first, second] = await Promise.all([servers(["up", "postgres"]), servers(["up", "postgres"])]);
    expect(first).toMatch(/^export POSTGRES_URL=postgres:\S+\n$/);
    expect(second).toBe(first);
    const url = first.slice("export POSTGRES_URL=".length).trim();
    expect(await show(url, "wal_level")).toBe("logical");
    const data = await show(url, "data_directory");

    expect(await servers(["down"], { POSTGRES_URL: url })).toBe("unset POSTGRES_URL\n");
    await expect(show(url, "wal_level")).rejects.toThrow("ECONNREFUSED");
    expect(existsSync(data)).toBe(false);
    expect(await show(process.env.POSTGRES_URL as string, "wal_level")).toBe("logical");
  });

  test("up passes on a URL from the environment, quoted for the shell", async () => {
    const POSTGRES_URL = "postgres://127.0.0.1/shop?sslmode=require&application_name=x";
    expect(await servers(["up", "postgres"], { POSTGRES_URL })).toBe(`export POSTGRES_URL='${POSTGRES_URL}'\n`);
  });

  test("down spares a process that has taken over a dead server's id", async () => {
    const bystander = spawn("cat", { detached: true });
    onTestFinished(() => void bystander.kill());
    const folder = await mkdtemp(join(stateFolder, "data-"));
    const entry = { pid: bystander.pid, folder, killSignal: "SIGKILL", url: "postgres://127.0.0.1" };
    await writeFile(join(stateFolder, "postgres.json"), JSON.stringify(entry));

    await servers(["down"]);
    expect(existsSync(folder)).toBe(false);
    expect(bystander.signalCode).toBeNull();
  });

  test("a mistake gets its remedy and exit code 2", async () => {
    await expect(servers(["up", "oracle"])).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringContaining("postgres, mysql"),
    });
    await expect(servers(["up", "postgres"], { POSTGRES_VERSION: "9" })).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringContaining("14 or later"),
    });
    await expect(servers(["up", "mysql"], { MYSQL_URL: undefined, MYSQL_VERSION: "5.7" })).rejects.toMatchObject({
      code: 2,
      stderr: expect.stringContaining("8.0, 8.4, 9"),
    });
  });
});

describe("a private server", () => {
  test("comes back after a halt, on the same port and with the same data", async () => {
    const server = await startPostgres({ settings: { TimeZone: "Asia/Tokyo" } });
    onTestFinished(server.stop);
    await server.halt();
    await expect(show(server.url, "TimeZone")).rejects.toThrow("ECONNREFUSED");
    expect(await readFile(server.logFile, "utf8")).toContain("database system is shut down");
    await server.start();
    expect(await show(server.url, "TimeZone")).toBe("Asia/Tokyo");
  });

  test("ends with its owner, even one that is killed", async () => {
    const script = `const { startPostgres } = await import("./tools/servers/index.ts");
      console.log((await startPostgres()).url);
      process.stdin.resume();`;
    const owner = spawn(process.execPath, ["--import", "tsx", "--input-type=module", "--eval", script]);
    onTestFinished(() => void owner.kill());
    const url = String((await once(owner.stdout, "data"))[0]).trim();
    const data = await show(url, "data_directory");

    owner.kill("SIGKILL");
    await expect.poll(() => existsSync(data), { timeout: 20_000 }).toBe(false);
    await expect(show(url, "wal_level")).rejects.toThrow("ECONNREFUSED");
  });
});

describe.each([
  { name: "MySQL", start: startMysql, variable: "MYSQL_URL" },
  { name: "MariaDB", start: startMariadb, variable: "MARIADB_URL" },
])("$name", ({ start, variable }) => {
  test("a private server has its settings and TLS, and keeps its data over a halt", async () => {
    const server = await start({ secure: true, settings: { binlog_row_metadata: "MINIMAL" } });
    onTestFinished(server.stop);
    const ssl = { ca: await readFile(server.certificates.ca, "utf8") };
    const query = async (sql: string): Promise<unknown> => {
      const connection = await createConnection({ uri: server.url, ssl });
      return (await connection.query(sql).finally(() => connection.end()))[0];
    };
    await query("CREATE TABLE t AS SELECT 7 AS id");
    await server.halt();
    await expect(query("SELECT 1")).rejects.toThrow("ECONNREFUSED");
    await server.start();
    expect(await query("SELECT id, @@binlog_row_metadata AS metadata FROM t")).toEqual([
      { id: 7, metadata: "MINIMAL" },
    ]);
  });

  test("a scratch database gives the last statement's rows, with every digit", async () => {
    const database = await ScratchDatabase.create(process.env[variable] as string);
    onTestFinished(() => database.drop());
    expect(
      await database.query("SELECT 1; SELECT 18446744073709551615 AS n, DATE '2031-02-03' AS d, '🍵' AS t"),
    ).toEqual([{ n: "18446744073709551615", d: "2031-02-03", t: "🍵" }]);
    expect(await database.query("SELECT 1; DO 1")).toEqual([]);
  });

  test("a scratch database drops despite unfinished transactions, and spares another's", async () => {
    const create = (): Promise<ScratchDatabase> => ScratchDatabase.create(process.env[variable] as string);
    const [database, other] = [await create(), await create()];
    onTestFinished(() => other.drop());
    for (const one of [database, other]) {
      const xid = `'${one.name}', 'a;b'`;
      await one.query("CREATE TABLE t (id int PRIMARY KEY)");
      await one.query(`XA START ${xid}; INSERT INTO t VALUES (1); XA END ${xid}; XA PREPARE ${xid}`, "prepared");
    }
    await database.query(`XA START '${database.name}'; INSERT INTO t VALUES (2)`, "open");
    database.query("INSERT INTO t VALUES (1)", "blocked").catch(() => undefined);
    await database.query("DO SLEEP(0.2)");

    await database.drop();
    expect(await other.query(`SHOW DATABASES LIKE '${database.name}'`)).toEqual([]);
    expect(await other.query(`XA COMMIT '${other.name}', 'a;b'; SELECT id FROM t`, "prepared")).toEqual([{ id: 1 }]);
  });
});
