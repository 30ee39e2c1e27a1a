// What capture costs the application.
import type { KafkaBroker } from "../brokers/kafka.js";
import type { Tool } from "../contenders/tool.js";
import { type Defer, withCleanup } from "../measure/cleanup.js";
import type { Figures } from "../measure/figures.js";
import type { Contender } from "../measure/rounds.js";
import { Turn } from "../measure/turn.js";
import { type Load, putLoad, runPgbench } from "../sources/pgbench.js";
import { PostgresSource } from "../sources/postgres.js";
import type { Workload } from "./workload.js";

const TABLES = ["accounts", "branches", "tellers", "history"].map((name) => `pgbench_${name}`);
/** Three updates and an insert. */
const CHANGES_PER_TRANSACTION = 4;
const CLIENTS = 4;
/** In pgbench's units of 100,000 accounts and one branch. With fewer branches than clients, they would wait for locks. */
const SIZE = 10;

const load = (source: PostgresSource, seconds: number): Promise<Load> =>
  putLoad(source, seconds, [`--client=${CLIENTS}`]);

/** So that no run inherits the dead rows of the one before, or a slot that keeps them. */
async function tidy(source: PostgresSource): Promise<void> {
  await source.beginHere();
  await source.database.query("VACUUM");
  await source.database.query("CHECKPOINT");
  await source.beginHere();
}

async function alone(source: PostgresSource, seconds: number): Promise<Figures> {
  await tidy(source);
  return { transactionsPerSecond: (await load(source, seconds)).transactionsPerSecond };
}

async function attached(
  tool: Tool,
  source: PostgresSource,
  kafka: KafkaBroker,
  seconds: number,
  defer: Defer,
): Promise<Figures> {
  await tidy(source);
  const turn = await Turn.begin(tool, source, kafka, defer);
  // The load begins once one transaction has come all the way.
  await runPgbench(source, ["--no-vacuum", "--transactions=1"]);
  await turn.until(CHANGES_PER_TRANSACTION);
  const { transactions, transactionsPerSecond } = await load(source, seconds);
  const endedAtMs = Date.now();
  const changes = (1 + transactions) * CHANGES_PER_TRANSACTION;
  const figures = await turn.finish(changes);
  const arrivals = turn.inbox.arrivals();
  const keptUpPercent = (100 * (arrivals.findLast(({ atMs }) => atMs <= endedAtMs)?.messages ?? 0)) / changes;
  const catchUpSeconds = Math.max(0, (arrivals.at(-1)?.atMs ?? 0) - endedAtMs) / 1000;
  return { ...figures, transactionsPerSecond, keptUpPercent, catchUpSeconds };
}

export const pgbench: Workload = {
  name: "pgbench",
  title: "The application's own rate",
  async prepare(stage, defer) {
    const seconds = stage.seconds(10);
    const kafka = await stage.kafka();
    const source = stage.noting(await PostgresSource.start(defer));
    await runPgbench(source, ["--initialize", "--quiet", `--scale=${SIZE}`]);
    // A key, so that both tools treat the table as they do the others.
    await source.database.query("ALTER TABLE pgbench_history ADD id bigserial PRIMARY KEY");
    await source.publish(TABLES);
    // A backlog with which to warm Debezium, which warms PostgreSQL too.
    await source.beginHere();
    await source.endHere((await load(source, seconds)).transactions * CHANGES_PER_TRANSACTION);
    const tools = [...(await stage.debezium(source, defer)), ...stage.builds()];
    const contenders = tools.map(
      (tool): Contender => ({
        id: tool.id,
        label: tool.label,
        run: () => withCleanup((deferInRun) => attached(tool, source, kafka, seconds, deferInRun)),
      }),
    );
    return {
      description: `pgbench with ${CLIENTS} clients for ${seconds} s, while its four tables are sent to Kafka`,
      contenders: [{ id: "nothing", label: "Nothing attached", run: () => alone(source, seconds) }, ...contenders],
    };
  },
};
