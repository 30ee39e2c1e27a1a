import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { kcatProgram } from "../servers/index.js";
import { readAmqp } from "./checker/amqp.js";
import { readJms } from "./checker/jms.js";
import { readFile, readKafka } from "./checker/lines.js";
import { type Oracle, readOracle } from "./checker/oracle.js";
import { type Take, Tally, type Verdict } from "./checker/tally.js";
import type { Site } from "./sites.js";
import type { Arena } from "./strikes.js";
import { fileOf, type Subscription } from "./subscriptions.js";

/** Kafka confirms a commit before it has written the markers that show it to consumers. */
const MARKER_DELAY_MS = 2000;

export type Finding = Subscription & Verdict;

async function read({ name, destination }: Subscription, { sites }: Arena, folder: string, take: Take): Promise<void> {
  if (destination === "file") return readFile(join(folder, fileOf(name)), take);
  const { url } = sites.get(destination) as Site;
  if (destination === "kafka") return readKafka(await kcatProgram(), url, name, take);
  return (destination === "amqp" ? readAmqp : readJms)(url, name, take);
}

/** Has the checker hold what each subscription's destination has against its source's tables. */
export async function inspect(
  subscriptions: readonly Subscription[],
  arena: Arena,
  folder: string,
): Promise<Finding[]> {
  async function examine(subscription: Subscription, oracle: Oracle, mayLookAgain: boolean): Promise<Finding> {
    const isOnce = subscription.delivery === "exactly-once";
    const isAtomic = isOnce && subscription.destination === "kafka";
    const tally = new Tally(oracle, { isOnce, isAtomic });
    await read(subscription, arena, folder, (message) => tally.take(message));
    const verdict = tally.verdict();
    if (!(isAtomic && mayLookAgain && verdict.lost > 0)) return { ...subscription, ...verdict };
    await sleep(MARKER_DELAY_MS);
    return examine(subscription, oracle, false);
  }

  // One at a time, which bounds the memory.
  const findings: Finding[] = [];
  for (const { name, database } of arena.banks) {
    const oracle = await readOracle((sql) => database.query(sql));
    for (const subscription of subscriptions.filter(({ source }) => source === name)) {
      findings.push(await examine(subscription, oracle, true));
    }
  }
  return findings;
}
