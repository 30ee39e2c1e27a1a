import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { Command, Option } from "commander";
import { complain, paintFor } from "../src/cli/terminal.js";
import { classified, RepcastError } from "../src/model/errors.js";
import type { Status } from "../src/operations/status.js";
import { ScratchDatabase } from "./scratch/database.js";
import { REPCAST, ScratchProject } from "./scratch/project.js";
import { CATALOG } from "./servers/catalog.js";
import { ensureServers, type ServerName } from "./servers/index.js";

interface Source {
  readonly server: ServerName;
  readonly table: string;
}

interface Destination {
  readonly servers: readonly ServerName[];
  readonly url: string;
  readonly address: string;
}

const DESTINATIONS: Readonly<Record<string, Destination>> = {
  file: { servers: [], url: "file:events.jsonl", address: "" },
  kafka: { servers: ["kafka"], url: `\${KAFKA_URL}`, address: ', topic: "demo.{{table}}"' },
  amqp: { servers: ["rabbitmq"], url: `\${AMQP_URL}`, address: ", queue: demo.orders" },
  jms: { servers: ["artemis"], url: `\${JMS_URL}`, address: ", queue: demo.orders" },
};

const TABLE = "CREATE TABLE orders (id int PRIMARY KEY, item text, price numeric(8, 2), card text);";

const SOURCES: Readonly<Record<string, Source>> = {
  postgres: { server: "postgres", table: `${TABLE}\nALTER TABLE orders REPLICA IDENTITY FULL;` },
  mysql: { server: "mysql", table: TABLE },
  mariadb: { server: "mariadb", table: TABLE },
};

/** Each with the number of messages that it gives. */
const STEPS: readonly (readonly [sql: string, messages: number])[] = [
  ["INSERT INTO orders VALUES (1, 'Tea & <scones>', 7.50, '4111 1111 1111 1111');", 1],
  ["UPDATE orders SET price = 8.25 WHERE id = 1;", 1],
  ["BEGIN; INSERT INTO orders VALUES (2, 'Rolled back, so never sent', 0, NULL); ROLLBACK;", 0],
  ["DELETE FROM orders WHERE id = 1;", 1],
];

const PATIENCE_MS = 60_000;
const paint = paintFor(process.stdout);
const say = (heading: string, text = ""): void => console.log(`\n${paint("bold", heading)}${text && `\n${text}`}`);

function configFor({ url, address }: Destination): string {
  return `connections:
  shop: \${SHOP_URL}
  out: ${url}
subscriptions:
  orders:
    from: { connection: shop, tables: [orders] }
    columns: { mask: [card] }
    to: { connection: out${address} }
`;
}

/** Runs a command on the demo's own terminal. */
async function show({ folder, env }: ScratchProject, ...args: string[]): Promise<void> {
  await once(spawn(process.execPath, [REPCAST, ...args], { cwd: folder, env, stdio: "inherit" }), "close");
}

async function play({ table }: Source, database: ScratchDatabase, project: ScratchProject): Promise<void> {
  say("repcast.yaml", readFileSync(join(project.folder, "repcast.yaml"), "utf8").trimEnd());
  say("In the database", table);
  await database.query(table);
  say("$ repcast run &");
  const agent = project.start("run");
  const until = async (isThere: (status: Status) => boolean): Promise<void> => {
    for (const endMs = Date.now() + PATIENCE_MS; Date.now() < endMs && agent.child.exitCode === null; await sleep(50)) {
      if (isThere(JSON.parse((await project.succeed("status", "--json")).stdout))) return;
    }
    throw new RepcastError("setup", `the agent did not deliver:\n${agent.output.stderr}`);
  };
  await until(({ readers }) => readers[0]?.state === "running");
  let sent = 0;
  for (const [sql, messages] of STEPS) {
    say("In the database", paint("yellow", sql));
    await database.query(sql);
    if (messages === 0) continue;
    sent += messages;
    await until(({ subscriptions }) => subscriptions[0]?.delivered === sent);
    say(`$ repcast tail -n ${messages} --no-follow`);
    await show(project, "tail", "-n", String(messages), "--no-follow");
  }
  say("$ repcast status");
  await show(project, "status");
  await agent.stop();
}

async function demo(source: Source, destination: Destination): Promise<void> {
  const cleanups: (() => Promise<void>)[] = [];
  const cleanUp = async (): Promise<void> => {
    for (const cleanup of cleanups.splice(0).reverse()) await cleanup();
  };
  process.once("SIGINT", () => cleanUp().finally(() => process.exit(130)));
  try {
    const servers = await ensureServers([source.server, ...destination.servers]);
    cleanups.push(servers.stop);
    const database = await ScratchDatabase.create(servers.env[CATALOG[source.server].variable] ?? "");
    cleanups.push(() => database.drop());
    const project = new ScratchProject();
    cleanups.push(() => project.remove());
    Object.assign(project.env, servers.env, { SHOP_URL: database.url });
    project.write("repcast.yaml", configFor(destination));
    await play(source, database, project);
  } finally {
    await cleanUp();
  }
  say("Everything is cleaned up. The README goes on with your own database.");
}

const from = new Option("--from <source>", "the database").choices(Object.keys(SOURCES)).default("postgres");
const to = new Option("--to <destination>", "where the messages go").choices(Object.keys(DESTINATIONS)).default("file");
const chosen = new Command("npm run demo --")
  .addOption(from)
  .addOption(to)
  .parse()
  .opts<{ from: string; to: string }>();
await demo(SOURCES[chosen.from] as Source, DESTINATIONS[chosen.to] as Destination).catch((error: unknown) => {
  process.exitCode = complain(classified(error));
});
