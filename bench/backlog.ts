// Drains one backlog twice: with pg_recvlogical to nowhere, which is the source's own pace, and with Repcast to Kafka.
import { execFile } from "node:child_process";
import { readFileSync } from "node:fs";
import { devNull } from "node:os";
import { join } from "node:path";
import { promisify } from "node:util";
import { Command } from "commander";
import { parseCount } from "../src/cli/arguments.js";
import { defaultName } from "../src/readers/postgres/options.js";
import { ScratchDatabase } from "../tools/scratch/database.js";
import { ScratchProject } from "../tools/scratch/project.js";
import { ensureServers, kcatProgram, postgresProgram } from "../tools/servers/index.js";

interface Options {
  readonly rows: number;
  readonly transactionRows: number;
  readonly format: string;
}

const run = promisify(execFile);

const TABLE = `CREATE TABLE orders (id bigint PRIMARY KEY, customer int, item text, quantity int, price numeric(10, 2),
  region varchar(8), is_paid boolean, ordered_at timestamptz, due date, note text)`;

/** Loaded into the agent, to leave its own account of its memory and CPU. */
const USAGE_HOOK = `import { writeFileSync } from "node:fs";
  process.on("exit", () => writeFileSync("usage.json", JSON.stringify(process.resourceUsage())));`;

const fill = ({ rows, transactionRows }: Options): string => `DO $$ BEGIN
  FOR low IN 1..${rows} BY ${transactionRows} LOOP
    INSERT INTO orders SELECT n, n % 50000, 'item ' || n % 997, n % 9, n % 10000 / 100.0, 'EU-' || n % 7, n % 2 = 0,
      now(), current_date, md5(n::text) FROM generate_series(low, least(low + ${transactionRows} - 1, ${rows})) n;
    COMMIT;
  END LOOP; END $$`;

async function secondsFor(work: () => Promise<unknown>): Promise<number> {
  const startMs = performance.now();
  await work();
  return (performance.now() - startMs) / 1000;
}

async function messagesAt(kafkaUrl: string, topic: string): Promise<number> {
  const { stdout } = await run(await kcatProgram(), ["-Q", "-b", new URL(kafkaUrl).host, "-t", `${topic}:0:-1`]);
  return Number(/offset (\d+)/.exec(stdout)?.[1]);
}

async function measure(
  database: ScratchDatabase,
  project: ScratchProject,
  kafkaUrl: string,
  options: Options,
): Promise<void> {
  const { name, url } = database;
  const to = { connection: "bus", topic: name, create: { partitions: 1 } };
  const subscription = { from: { connection: "shop", tables: ["orders"] }, format: options.format, to };
  project.configure({ connections: { shop: url, bus: kafkaUrl }, subscriptions: { orders: subscription } });
  await database.query(TABLE);
  await project.succeed("run", "--once");
  await database.query(`SELECT pg_create_logical_replication_slot('${name}', 'pgoutput')`);
  await database.query(fill(options));
  const [end] = await database.query<{ lsn: string }>("SELECT pg_current_wal_lsn() AS lsn");

  const pgoutput = ["-o", "proto_version=1", "-o", `publication_names=${defaultName("shop", name)}`];
  const receive = ["-d", url, "-S", name, "--start", "--endpos", end?.lsn ?? "", "-F", "0", "-f", devNull, ...pgoutput];
  const program = await postgresProgram("pg_recvlogical");
  const sourceSeconds = await secondsFor(() => run(program, receive));

  project.write("usage.mjs", USAGE_HOOK);
  project.env.NODE_OPTIONS = `${process.env.NODE_OPTIONS ?? ""} --import ./usage.mjs`;
  const seconds = await secondsFor(() => project.succeed("run", "--once"));
  const usage: NodeJS.ResourceUsage = JSON.parse(readFileSync(join(project.folder, "usage.json"), "utf8"));
  const arrived = await messagesAt(kafkaUrl, name);
  if (arrived !== options.rows) throw new Error(`Kafka has ${arrived} messages, not ${options.rows}`);

  const rate = (elapsed: number): number => Math.round(options.rows / elapsed);
  console.table({
    pg_recvlogical: { "changes/s": rate(sourceSeconds), ratio: 1 },
    "repcast to Kafka": {
      "changes/s": rate(seconds),
      ratio: Number((sourceSeconds / seconds).toFixed(2)),
      "peak MB": Math.round(usage.maxRSS / 1024),
      "CPU µs a change": Number(((usage.userCPUTime + usage.systemCPUTime) / options.rows).toFixed(1)),
    },
  });
}

const options = new Command("npm run bench --")
  .option("--rows <count>", "the size of the backlog", parseCount, 1_000_000)
  .option("--transaction-rows <count>", "rows in each transaction", parseCount, 100)
  .option("--format <class>", "the function-string class", "resultset")
  .parse()
  .opts<Options>();
const servers = await ensureServers(["postgres", "kafka"]);
const database = await ScratchDatabase.create(servers.env.POSTGRES_URL ?? "");
const project = new ScratchProject();
try {
  await measure(database, project, servers.env.KAFKA_URL ?? "", options);
} finally {
  await project.remove();
  await database.drop();
  await servers.stop();
}
