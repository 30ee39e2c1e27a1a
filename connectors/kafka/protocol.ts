/** The parts of Kafka's protocol that the connector uses, with the field names of kafkajs's codecs. */
import type { Endpoint } from "./settings.js";

export const ErrorCode = {
  none: 0,
  unknownTopic: 3,
  leaderNotAvailable: 5,
  messageTooLarge: 10,
  coordinatorLoading: 14,
  invalidTopic: 17,
  largerThanSegment: 18,
  notEnoughReplicas: 19,
  topicNotAuthorized: 29,
  clusterNotAuthorized: 31,
  topicExists: 36,
  invalidPartitions: 37,
  invalidReplicationFactor: 38,
  invalidConfig: 40,
  policyViolation: 44,
  invalidRecord: 87,
} as const;

export const TOPIC_RESOURCE = 2;

interface Outcome {
  readonly errorCode: number;
}

export interface PartitionMetadata {
  readonly partitionId: number;
  /** -1 while there is none. */
  readonly leader: number;
}

export interface Metadata {
  readonly brokers: readonly (Endpoint & { readonly nodeId: number })[];
  readonly controllerId: number;
  readonly topicMetadata: readonly { topicErrorCode: number; partitionMetadata: readonly PartitionMetadata[] }[];
}

export interface ProducerIdentity {
  readonly producerId: string;
  readonly producerEpoch: number;
}

interface NewTopic {
  readonly topic: string;
  readonly numPartitions?: number;
  readonly replicationFactor?: number;
  readonly configEntries: readonly { name: string; value: string }[];
}

export interface Calls {
  ApiVersions: { question: object; answer: Outcome };
  InitProducerId: {
    question: { transactionalId: null; transactionTimeout: number };
    answer: Outcome & ProducerIdentity;
  };
  Metadata: { question: { topics: string[]; allowAutoTopicCreation: false }; answer: Metadata };
  CreateTopics: {
    question: { topics: NewTopic[]; validateOnly: boolean; timeout: number };
    answer: { topicErrors: (Outcome & { errorMessage: string | null })[] };
  };
  DescribeConfigs: {
    question: { resources: { type: number; name: string; configNames: string[] }[] };
    answer: { resources: (Outcome & { configEntries: { configName: string; configValue: string | null }[] })[] };
  };
  ListOffsets: {
    question: { topics: { topic: string; partitions: { partition: number }[] }[] };
    answer: { responses: { partitions: Outcome[] }[] };
  };
}

export interface ProduceAnswer {
  readonly topics: readonly { topicName: string; partitions: readonly (Outcome & { partition: number })[] }[];
}
