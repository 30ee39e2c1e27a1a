import { RepcastError } from "../../src/model/errors.js";
import type { Cluster } from "./cluster.js";
import { brokerError } from "./errors.js";
import { ErrorCode, NO_SUCH_PARTITION, TOPIC_RESOURCE } from "./protocol.js";
import type { Endpoint, Target } from "./settings.js";
import type { Leaders, TopicRules } from "./topic.js";

export interface TopicConfig {
  /** Why there are no values. */
  readonly errorCode: number;
  readonly values: ReadonlyMap<string, string | null>;
}

interface Layout {
  /** Empty if the topic does not exist. */
  readonly leaders: Leaders;
  readonly controller?: Endpoint;
}

/** Finds, describes and creates topics. Only creating needs more than the right to write. */
export class Admin {
  constructor(
    private readonly cluster: Cluster,
    private readonly creation: Target["create"],
  ) {}

  /** The leader of each partition, after creating the topic if it is missing. */
  async leadersOf(topic: string): Promise<Leaders> {
    const { leaders, controller } = await this.layoutOf(topic);
    if (leaders.length > 0) return leaders;
    await this.create(topic, { controller, validateOnly: false });
    return this.cluster.waitFor(`the new topic ${topic}`, () => this.leadersIfServing(topic));
  }

  async configOf(topic: string, configNames: string[]): Promise<TopicConfig> {
    const broker = await this.cluster.anyBroker();
    const resource = { type: TOPIC_RESOURCE, name: topic, configNames };
    const [answer] = (await broker.call("DescribeConfigs", { resources: [resource] })).resources;
    const values = new Map(answer?.configEntries.map(({ configName, configValue }) => [configName, configValue]));
    return { errorCode: answer?.errorCode ?? ErrorCode.unknownTopic, values };
  }

  /** Undefined if the user may not read the topic's configuration. */
  async rulesOf(topic: string): Promise<TopicRules | undefined> {
    const { values: config } = await this.configOf(topic, ["max.message.bytes", "cleanup.policy"]);
    const maxBatchBytes = Number(config.get("max.message.bytes"));
    if (!maxBatchBytes) return undefined;
    return { maxBatchBytes, isCompacted: config.get("cleanup.policy")?.includes("compact") ?? false };
  }

  async verify(topic: string): Promise<void> {
    const { leaders, controller } = await this.layoutOf(topic);
    if (leaders.length === 0) await this.create(topic, { controller, validateOnly: true });
    const broker = await this.cluster.anyBroker();
    const { topics } = await broker.produce([{ topic, partition: NO_SUCH_PARTITION, bytes: Buffer.alloc(0) }]);
    const code = topics[0]?.partitions[0]?.errorCode;
    if (code === ErrorCode.topicNotAuthorized) throw brokerError(`take messages for the topic ${topic}`, code);
  }

  async layoutOf(topic: string): Promise<Layout> {
    const broker = await this.cluster.anyBroker();
    const metadata = await broker.call("Metadata", { topics: [topic], allowAutoTopicCreation: false });
    const { topicErrorCode: code = ErrorCode.unknownTopic, partitionMetadata = [] } = metadata.topicMetadata[0] ?? {};
    if (code !== ErrorCode.none && code !== ErrorCode.unknownTopic && code !== ErrorCode.leaderNotAvailable) {
      throw brokerError(`describe the topic ${topic}`, code);
    }
    const endpoints = new Map(metadata.brokers.map((endpoint) => [endpoint.nodeId, endpoint]));
    const partitions = partitionMetadata.toSorted((a, b) => a.partitionId - b.partitionId);
    return {
      leaders: partitions.map(({ leader }) => endpoints.get(leader)),
      controller: endpoints.get(metadata.controllerId),
    };
  }

  async create(topic: string, how: { controller?: Endpoint; validateOnly: boolean }): Promise<void> {
    if (!this.creation) {
      const remedy = "Create it, or remove create: false from the subscription.";
      throw new RepcastError("setup", `the Kafka topic ${topic} does not exist`, remedy);
    }
    const { partitions, replicationFactor, config = {} } = this.creation === true ? {} : this.creation;
    const configEntries = Object.entries(config).map(([name, value]) => ({ name, value }));
    const broker = await (how.controller ? this.cluster.brokerAt(how.controller) : this.cluster.anyBroker());
    const { topicErrors } = await broker.call("CreateTopics", {
      topics: [{ topic, numPartitions: partitions, replicationFactor, configEntries }],
      validateOnly: how.validateOnly,
      timeout: Math.min(this.cluster.timeoutMs, 2 ** 31 - 1),
    });
    const failure = topicErrors.find(({ errorCode }) => errorCode !== ErrorCode.none);
    if (failure && failure.errorCode !== ErrorCode.topicExists) {
      throw brokerError(`create the topic ${topic}`, failure.errorCode, failure.errorMessage);
    }
  }

  /** Metadata names a new partition's leader a little before that broker takes writes for it. */
  private async leadersIfServing(topic: string): Promise<Leaders | undefined> {
    const { leaders } = await this.layoutOf(topic);
    for (const leader of new Set(leaders)) {
      if (!leader) return undefined;
      const partitions = leaders.flatMap((other, partition) => (other === leader ? [{ partition }] : []));
      const broker = await this.cluster.brokerAt(leader);
      const { responses } = await broker.call("ListOffsets", { topics: [{ topic, partitions }] });
      if (responses[0]?.partitions.some(({ errorCode }) => errorCode !== ErrorCode.none)) return undefined;
    }
    return leaders.length > 0 ? leaders : undefined;
  }
}
