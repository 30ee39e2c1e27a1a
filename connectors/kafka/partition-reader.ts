import { setTimeout as sleep } from "node:timers/promises";
import { RepcastError, within } from "../../src/model/errors.js";
import type { Broker } from "./broker.js";
import { brokerError } from "./errors.js";
import { committedBatches, type StoredBatch } from "./fetched.js";
import { ErrorCode, Isolation, LogEdge } from "./protocol.js";
import type { Partition } from "./topic.js";

const FETCH_BYTES = 2 ** 20;
const FIRST_WINDOW_OFFSETS = 256;
/** Any commit holds the last stable offset back for a moment, which is not worth telling. */
const QUIET_WAIT_MS = 500;
const LONGEST_PAUSE_MS = 250;

/** By key. Null for a tombstone. */
export type Values = Map<string, string | null>;

/** Finds the last committed values of a few keys in one partition of a compacted topic. */
export class PartitionReader {
  private readonly name: string;

  constructor(
    private readonly leader: Broker,
    private readonly partition: Partition,
    private readonly onBlocked: (reason: string | null) => void,
  ) {
    this.name = `the topic ${partition.topic.name}`;
  }

  /** Reads backwards, in windows that grow, since what is wanted is usually near the end. */
  async lastValues(keys: readonly string[]): Promise<Values> {
    let end = await this.offsetAt(LogEdge.end, Isolation.uncommitted);
    await this.awaitDecisionsBefore(end);
    const start = await this.offsetAt(LogEdge.start, Isolation.uncommitted);
    let values: Values = new Map();
    for (let width = FIRST_WINDOW_OFFSETS; end > start && values.size < keys.length; width *= 4) {
      const from = Math.max(start, end - width);
      values = new Map([...(await this.lastValuesBetween(from, end, keys)), ...values]);
      end = from;
    }
    return values;
  }

  /** An open transaction hides all that follows its first record, whoever has committed it. */
  private async awaitDecisionsBefore(end: number): Promise<void> {
    const startedAt = performance.now();
    let hasTold = false;
    while ((await this.offsetAt(LogEdge.end, Isolation.committed)) < end) {
      const waitedMs = performance.now() - startedAt;
      if (waitedMs > QUIET_WAIT_MS && !hasTold) {
        this.onBlocked(`waiting for another producer's transaction in ${this.name} to end or time out`);
        hasTold = true;
      }
      await sleep(Math.min(1 + waitedMs / 4, LONGEST_PAUSE_MS));
    }
    if (hasTold) this.onBlocked(null);
  }

  private async lastValuesBetween(from: number, end: number, keys: readonly string[]): Promise<Values> {
    const wanted = keys.map((key) => ({ key, bytes: Buffer.from(key) }));
    const values: Values = new Map();
    for (let offset = from; offset < end; ) {
      const batches = await this.batchesFrom(offset);
      for (const record of batches.flatMap(({ baseOffset, records }) => (baseOffset < end ? records : []))) {
        const match = wanted.find(({ bytes }) => record.key?.equals(bytes));
        if (match) values.set(match.key, record.value?.toString() ?? null);
      }
      const nextOffset = batches.at(-1)?.nextOffset ?? offset;
      // What is missing could be the newest value.
      if (nextOffset <= offset) throw new RepcastError("transient", `Kafka gave nothing of ${this.name} at ${offset}`);
      offset = nextOffset;
    }
    return values;
  }

  private async batchesFrom(offset: number): Promise<StoredBatch[]> {
    const { topic, index: partition } = this.partition;
    const [answer] = await this.leader.fetch({
      topic: topic.name,
      offsets: [[partition, offset]],
      maxBytes: FETCH_BYTES,
    });
    if (answer?.errorCode !== ErrorCode.none)
      throw brokerError(`read ${this.name}`, answer?.errorCode ?? ErrorCode.unknownTopic);
    return within(this.name, () => [...committedBatches(answer)].map((batch) => ({ ...batch })));
  }

  private async offsetAt(edge: number, isolationLevel: number): Promise<number> {
    const { topic, index: partition } = this.partition;
    const topics = [{ topic: topic.name, partitions: [{ partition, timestamp: edge }] }];
    const { responses } = await this.leader.call("ListOffsets", { isolationLevel, topics });
    const { errorCode = ErrorCode.unknownTopic, offset } = responses[0]?.partitions[0] ?? {};
    if (errorCode !== ErrorCode.none) throw brokerError(`give the offsets of ${this.name}`, errorCode);
    return Number(offset);
  }
}
