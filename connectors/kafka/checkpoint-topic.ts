import { RepcastError } from "../../src/model/errors.js";
import { Admin } from "./admin.js";
import type { Cluster } from "./cluster.js";
import { brokerError } from "./errors.js";
import { ErrorCode, NO_SUCH_PARTITION } from "./protocol.js";
import type { Target } from "./settings.js";
import { type Partition, Topic } from "./topic.js";

const TEN_MINUTES_MS = "600000";
const CONFIG = {
  "cleanup.policy": "compact",
  "compression.type": "producer",
  "max.message.bytes": `${8 * 2 ** 20}`,
  "unclean.leader.election.enable": "false",
  // Only closed segments are compacted, and each commit's marker stays for as long as a tombstone would.
  "segment.bytes": `${16 * 2 ** 20}`,
  "segment.ms": TEN_MINUTES_MS,
  "delete.retention.ms": TEN_MINUTES_MS,
  "min.compaction.lag.ms": "0",
  "min.cleanable.dirty.ratio": "0.1",
};
const READABLE_COMPRESSIONS = ["producer", "uncompressed", "gzip"];

/** The marks are as durable as the subscription's messages. */
function creationBeside(create: Target["create"]): Target["create"] {
  if (!create) return false;
  const { replicationFactor, config = {} } = create === true ? {} : create;
  const durability = Object.entries(config).filter(([name]) => name === "min.insync.replicas");
  return { partitions: 1, replicationFactor, config: { ...CONFIG, ...Object.fromEntries(durability) } };
}

/** The compacted topic that holds the marks of all subscriptions. */
export class CheckpointTopic {
  private readonly admin: Admin;

  constructor(
    private readonly cluster: Cluster,
    private readonly name: string,
    create: Target["create"],
  ) {
    this.admin = new Admin(cluster, creationBeside(create));
  }

  /** Creates the topic if it is missing. Marks are all in its first partition, so adding others cannot hide one. */
  markPartition(): Promise<Partition> {
    return this.explained(async () => {
      const topic = new Topic(this.name);
      topic.update(await this.admin.leadersOf(this.name), undefined);
      await this.cluster.waitFor(`the topic ${this.name}`, async () => (await this.inspect()) || undefined);
      return topic.partitionAt(0);
    });
  }

  /** Changes nothing. */
  verify(): Promise<void> {
    return this.explained(async () => {
      await this.admin.verify(this.name);
      await this.inspect();
    });
  }

  /** Throws unless marks would last in the topic and can be read back. False if it does not exist. */
  private async inspect(): Promise<boolean> {
    const broker = await this.cluster.anyBroker();
    const [trial] = await broker.fetch({ topic: this.name, offsets: [[NO_SUCH_PARTITION, 0]], maxBytes: 0 });
    if (trial?.errorCode === ErrorCode.topicNotAuthorized) throw this.missingRight("Read");
    const { errorCode, values } = await this.admin.configOf(this.name, ["cleanup.policy", "compression.type"]);
    if (errorCode === ErrorCode.unknownTopic) return false;
    if (errorCode === ErrorCode.topicNotAuthorized) throw this.missingRight("DescribeConfigs");
    if (errorCode !== ErrorCode.none) throw brokerError(`describe the topic ${this.name}`, errorCode);
    const [policy, compression] = [values.get("cleanup.policy"), values.get("compression.type") ?? "producer"];
    if (policy !== "compact") {
      throw this.unfit(`cleanup.policy=${policy}, so Kafka would delete what it holds`, "cleanup.policy=compact");
    }
    if (!READABLE_COMPRESSIONS.includes(compression)) {
      throw this.unfit(`compression.type=${compression}, which Repcast cannot read`, "compression.type=producer");
    }
    return true;
  }

  private unfit(flaw: string, setting: string): RepcastError {
    const command = `kafka-configs.sh --alter --topic ${this.name} --add-config ${setting}`;
    const remedy = `Run ${command}, or name another topic in the connection's checkpointTopic.`;
    return new RepcastError("setup", `the Kafka topic ${this.name} has ${flaw}`, remedy);
  }

  private missingRight(right: string): RepcastError {
    const command = `kafka-acls.sh --add --allow-principal User:NAME --operation ${right} --topic ${this.name}`;
    const problem = `the user lacks ${right} on the Kafka topic ${this.name}`;
    return new RepcastError("setup", problem, `Grant it (${command}).`);
  }

  /** The user has not named this topic in the subscription, and may never have heard of it. */
  private async explained<T>(work: () => Promise<T>): Promise<T> {
    try {
      return await work();
    } catch (error) {
      throw error instanceof RepcastError && error.kind === "setup" ? error.at("exactly-once checkpoints") : error;
    }
  }
}
