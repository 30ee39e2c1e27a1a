import type { Message } from "../../src/model/message.js";
import { partitionFor } from "./partitioner.js";
import type { Endpoint } from "./settings.js";

/** Kafka's default for `max.message.bytes`. */
export const DEFAULT_BATCH_LIMIT = 1_048_588;
/** How soon added partitions and a changed configuration are noticed, as with the Java client. */
const MAX_AGE_MS = 300_000;

/** By partition. Undefined where a partition has no leader. */
export type Leaders = readonly (Endpoint | undefined)[];

export interface TopicRules {
  readonly maxBatchBytes: number;
  readonly isCompacted: boolean;
}

export interface Partition {
  readonly topic: Topic;
  readonly index: number;
  readonly leader?: Endpoint;
  /** 0 until the partition has confirmed a batch of this producer. */
  nextSequence: number;
}

/** What one producer knows about a topic: from its description, and from what the broker has turned down. */
export class Topic {
  /** Undefined if the user may not read the configuration. The broker's answers then stand in for it. */
  rules?: TopicRules;
  /** The size up to which messages share a batch. A larger message travels alone. */
  batchBytes = DEFAULT_BATCH_LIMIT;
  /** Whether a message without a key is likely to be turned down, and so travels alone. */
  wantsKeys = false;
  private partitions: readonly Partition[] = [];
  private expiresAt = 0;

  constructor(readonly name: string) {}

  isFreshAt(now: number): boolean {
    return now < this.expiresAt;
  }

  expire(): void {
    this.expiresAt = 0;
  }

  update(leaders: Leaders, rules: TopicRules | undefined): void {
    this.partitions = leaders.map((leader, index) => {
      return { topic: this, index, leader, nextSequence: this.partitions[index]?.nextSequence ?? 0 };
    });
    if (rules && rules.maxBatchBytes !== this.rules?.maxBatchBytes) this.batchBytes = rules.maxBatchBytes;
    this.wantsKeys = rules?.isCompacted ?? this.wantsKeys;
    this.rules = rules;
    this.expiresAt = performance.now() + MAX_AGE_MS;
  }

  partitionAt(index: number): Partition {
    return this.partitions[index] as Partition;
  }

  /** Messages without a key keep their order by sharing their table's partition. */
  partitionOf({ key, properties }: Message): Partition {
    return this.partitionAt(partitionFor(key ?? properties.table ?? "", this.partitions.length));
  }
}
