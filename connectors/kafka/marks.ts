import type { ConnectorContext, Mark } from "../../src/contracts/connector.js";
import { withDeadline } from "../../src/contracts/deadline.js";
import { RepcastError } from "../../src/model/errors.js";
import { CheckpointTopic } from "./checkpoint-topic.js";
import type { Cluster } from "./cluster.js";
import { brokerError } from "./errors.js";
import { PartitionReader } from "./partition-reader.js";
import { RecordBatch } from "./record-batch.js";
import { Records } from "./records.js";
import { isAboutSize } from "./rejections.js";
import { Sender } from "./sender.js";
import type { Options, Target } from "./settings.js";
import { Transactions } from "./transactions.js";

const ABORT_TIMEOUT_MS = 1000;

type Part = keyof Mark | "probe";

/**
 * Keeps a subscription's mark in the checkpoint topic, in one transaction with its messages. The records' keys hold
 * the transactional id, so that whoever may write a mark has fenced everyone else who could.
 */
export class Marks {
  /** What it sends joins the open transaction. */
  readonly sender: Sender;
  private readonly transactions: Transactions;
  private readonly topic: CheckpointTopic;
  private verified?: Promise<void>;
  private storedSnapshots?: string;

  constructor(
    private readonly cluster: Cluster,
    private readonly context: ConnectorContext<Options, Target>,
    transactionalId: string,
  ) {
    const { options, target } = context;
    this.transactions = new Transactions(cluster, transactionalId, options.transactions.timeout);
    this.topic = new CheckpointTopic(cluster, options.checkpointTopic, target.create);
    this.sender = new Sender(cluster, this.transactions, options.compression);
  }

  /** Fences nobody. */
  verify(): Promise<void> {
    this.verified ??= this.topic.verify().then(() => this.transactions.verify());
    return this.verified;
  }

  async recover(): Promise<Mark | undefined> {
    const partition = await this.topic.markPartition();
    await this.transactions.fence(partition);
    // A broker that has been deposed and has not heard of it would answer a read from its old log, but confirms no write.
    await this.store({ probe: "" });
    await this.transactions.end("abort");
    const reader = new PartitionReader(await this.cluster.leaderOf(partition), partition, this.context.onBlocked);
    const keys = [this.keyOf("progress"), this.keyOf("snapshots")];
    const values = await reader.lastValues(keys);
    const [progress, snapshots] = keys.map((key) => values.get(key) ?? undefined);
    if (progress === undefined) return undefined;
    if (snapshots === undefined) {
      const problem = `the Kafka topic ${partition.topic.name} has the record ${keys[0]}, but not ${keys[1]}`;
      throw new RepcastError("integrity", problem, "Set another to.transactionalId to go on without this checkpoint.");
    }
    this.storedSnapshots = snapshots;
    return { progress, snapshots };
  }

  async commit({ progress, snapshots }: Mark): Promise<void> {
    await this.store(snapshots === this.storedSnapshots ? { progress } : { snapshots, progress });
    await this.transactions.end("commit");
    this.storedSnapshots = snapshots;
  }

  /** Lets consumers past the open transaction now, and not at the next recovery or at its timeout. Never rejects. */
  async abandon(): Promise<void> {
    // Before Kafka 3.6, a batch that arrives after the abort opens a transaction that nothing ever ends.
    if (!this.transactions.isOpen || this.sender.isInDoubt) return;
    const deadline = { what: "aborting a transaction", timeoutMs: ABORT_TIMEOUT_MS };
    await withDeadline(this.transactions.end("abort"), deadline).catch(() => undefined);
  }

  private keyOf(part: Part): string {
    return `${part}:${this.transactions.id}`;
  }

  private async store(parts: Partial<Record<Part, string>>): Promise<void> {
    const partition = this.transactions.markPartition;
    const { name } = partition.topic;
    const batch = new RecordBatch(new Records());
    for (const [part, body] of Object.entries(parts) as [Part, string][]) {
      batch.add({ id: part, key: this.keyOf(part), body, properties: {}, contentType: "", address: { topic: name } });
    }
    const loads = [{ partition, batch, firstIndex: 0 }];
    const [rejection] = await this.sender.send({ count: batch.messages.length, bytes: batch.bytes, loads });
    if (!rejection) return;
    if (!isAboutSize(rejection.code)) throw brokerError(`take a checkpoint for the topic ${name}`, rejection.code);
    const problem = `a checkpoint takes ${batch.bytes} bytes, more than the Kafka topic ${name} allows`;
    throw new RepcastError("setup", problem, "Raise the topic's max.message.bytes, and its segment.bytes to match.");
  }
}
