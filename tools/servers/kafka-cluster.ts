import { readFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { newClusterId, prepareKafkaNode } from "./kafka.js";
import { freePort, LOOPBACK } from "./ports.js";
import { type Server, startServer } from "./server.js";

export interface KafkaCluster {
  /** Lists every broker. */
  readonly url: string;
  /** Each one's node id is its index plus one. */
  readonly brokers: readonly Server[];
  stop(): Promise<void>;
}

const NODE_IDS = [1, 2, 3];
const REPLICATED = [
  "default.replication.factor=3",
  "min.insync.replicas=2",
  "offsets.topic.replication.factor=3",
  "transaction.state.log.replication.factor=3",
  "transaction.state.log.min.isr=2",
  // A dead broker's partitions get new leaders after this long.
  "broker.session.timeout.ms=4000",
];

/** Three nodes, each a broker and a controller, of which any one may fail. `settings` are lines of `server.properties`. */
export async function startKafkaCluster(settings: readonly string[] = []): Promise<KafkaCluster> {
  const clusterId = newClusterId();
  const nodes = await Promise.all(
    NODE_IDS.map(async (id) => ({ id, port: await freePort(), controller: `${LOOPBACK}:${await freePort()}` })),
  );
  const voters = `controller.quorum.voters=${nodes.map(({ id, controller }) => `${id}@${controller}`).join(",")}`;
  // None is ready until a majority runs, so they start together.
  const starts = nodes.map(({ id, port, controller }) => {
    const own = [...identityOf(id, port), `listeners=${listenerAt(port)},CONTROLLER://${controller}`];
    const node = { clusterId, port, settings: [...REPLICATED, voters, ...own, ...settings] };
    return startServer("kafka", (folder) => prepareKafkaNode(folder, node));
  });
  const stop = async (): Promise<void> => {
    const outcomes = await Promise.allSettled(starts);
    await Promise.all(outcomes.map((outcome) => outcome.status === "fulfilled" && outcome.value.stop()));
  };
  try {
    const brokers = await Promise.all(starts);
    return { url: `kafka://${brokers.map(({ port }) => `${LOOPBACK}:${port}`).join(",")}`, brokers, stop };
  } catch (error) {
    await stop();
    throw error;
  }
}

/** Adds a broker to the cluster of `first`, with its settings and without its secure ports. */
export async function addKafkaBroker(first: Server, nodeId: number): Promise<Server> {
  const readBeside = (path: string): Promise<string> => readFile(join(dirname(first.logFile), path), "utf8");
  const [, clusterId = ""] = /^cluster\.id=(.*)$/m.exec(await readBeside("data/meta.properties")) ?? [];
  const port = await freePort();
  const own = ["process.roles=broker", ...identityOf(nodeId, port), `listeners=${listenerAt(port)}`];
  const settings = [await readBeside("server.properties"), ...own];
  return startServer("kafka", (folder) => prepareKafkaNode(folder, { clusterId, port, settings }));
}

const listenerAt = (port: number): string => `PLAINTEXT://${LOOPBACK}:${port}`;

function identityOf(nodeId: number, port: number): string[] {
  return [`node.id=${nodeId}`, `advertised.listeners=${listenerAt(port)}`];
}
