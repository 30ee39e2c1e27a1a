import { existsSync, readdirSync } from "node:fs";
import { rm, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import kafkajs, { type Admin } from "kafkajs";
import { uniqueName } from "../../tools/scratch/database.js";
import { kcatProgram, type Server, startKafka } from "../../tools/servers/index.js";
import { KAFKA_VERSION } from "../../tools/servers/kafka.js";
import { progress, run, waitUntil } from "../../tools/servers/process.js";
import { type Defer, withCleanup } from "../measure/cleanup.js";
import type { Tables } from "../sources/source.js";
import { BROKER_JVM_FLAGS, type Broker, type Inbox } from "./broker.js";
import { arrivalsIn, PartitionLog } from "./kafka-log.js";

const SETTINGS = [
  // The broker's own clock times the runs.
  "log.message.timestamp.type=LogAppendTime",
  // A topic is deleted before the next run begins, and not during it.
  "log.segment.delete.delay.ms=100",
  "log.initial.task.delay.ms=0",
];
const TOPIC_TIMEOUT_MS = 60_000;
const POLL_INTERVAL_MS = 100;
/** Beyond this, all tables share a topic, so that it is the agent that is measured and not Kafka's partitions. */
const MOST_TOPICS = 10;

/** One Kafka node, whose topics have one partition each. */
export class KafkaBroker implements Broker {
  readonly version = `Kafka ${KAFKA_VERSION}`;
  readonly address: string;
  private readonly data: string;

  private constructor(readonly server: Server) {
    this.address = new URL(server.url).host;
    this.data = join(dirname(server.logFile), "data");
  }

  static async start(warmUpMessages: number, defer: Defer): Promise<KafkaBroker> {
    progress("  starting Kafka, and warming it up");
    const server = await startKafka({ settings: SETTINGS, jvmFlags: BROKER_JVM_FLAGS });
    defer(() => server.stop());
    const broker = new KafkaBroker(server);
    await withCleanup((deferInWarmUp) => broker.warmUp(warmUpMessages, deferInWarmUp));
    return broker;
  }

  async openInbox({ schema, tables }: Tables, defer: Defer): Promise<Inbox> {
    const name = uniqueName("run");
    const isShared = tables.length > MOST_TOPICS;
    // Debezium's own naming, so that it needs no transformation.
    const topics = isShared ? [name] : tables.map((table) => `${name}.${schema}.${table}`);
    const logs = await this.createTopics(topics, defer);
    return {
      url: this.server.url,
      name,
      target: { topic: isShared ? name : `${name}.{{schema}}.{{table}}` },
      pollIntervalMs: POLL_INTERVAL_MS,
      async count(): Promise<number> {
        for (const log of logs) log.catchUp();
        return logs.reduce((sum, log) => sum + log.committed, 0);
      },
      arrivals: () => arrivalsIn(logs),
      bytes: async () => logs.reduce((sum, log) => sum + log.bytes, 0),
    };
  }

  private async createTopics(topics: string[], defer: Defer): Promise<PartitionLog[]> {
    const wanted = topics.map((topic) => ({ topic, numPartitions: 1, replicationFactor: 1 }));
    await this.administer((admin) => admin.createTopics({ topics: wanted, waitForLeaders: false }));
    defer(() => this.deleteTopics(topics));
    const folders = topics.map((topic) => join(this.data, `${topic}-0`));
    if (await waitUntil(() => folders.every(existsSync), TOPIC_TIMEOUT_MS)) {
      return folders.map((folder) => new PartitionLog(folder));
    }
    throw new Error(`Kafka did not create ${topics.join(", ")}`);
  }

  private async deleteTopics(topics: string[]): Promise<void> {
    await this.administer((admin) => admin.deleteTopics({ topics }));
    const isLeft = (folder: string): boolean => topics.some((topic) => folder.startsWith(topic));
    if (await waitUntil(() => !readdirSync(this.data).some(isLeft), TOPIC_TIMEOUT_MS)) return;
    throw new Error(`Kafka did not delete ${topics.join(", ")}`);
  }

  /** Never stays connected, because an idle kafkajs connection keeps a timer spinning. */
  private async administer(work: (admin: Admin) => Promise<unknown>): Promise<void> {
    const admin = new kafkajs.Kafka({ brokers: [this.address], logLevel: kafkajs.logLevel.NOTHING }).admin();
    await admin.connect();
    await work(admin).finally(() => admin.disconnect());
  }

  /** In small batches, so that the code which runs once for each request is compiled too. */
  private async warmUp(messages: number, defer: Defer): Promise<void> {
    const topic = uniqueName("warm");
    await this.createTopics([topic], defer);
    const file = join(dirname(this.data), "warm-up.txt");
    await writeFile(file, `key:${"x".repeat(100)}\n`.repeat(messages));
    defer(() => rm(file));
    const settings = ["-X", "enable.idempotence=true", "-X", "batch.num.messages=25", "-H", "op=insert"];
    const args = ["-P", "-b", this.address, "-t", topic, "-K:", ...settings, "-l", file];
    await run({ program: await kcatProgram(), args });
  }
}
