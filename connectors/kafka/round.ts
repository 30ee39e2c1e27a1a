import type { Message } from "../../src/model/message.js";
import { RecordBatch } from "./record-batch.js";
import type { Records } from "./records.js";
import type { Partition, Topic } from "./topic.js";

/** Far below a broker's limit for a request. */
export const MAX_ROUND_BYTES = 4 * 2 ** 20;

export interface Load {
  readonly partition: Partition;
  readonly batch: RecordBatch;
  /** The index of the batch's first message among all that were offered. */
  readonly firstIndex: number;
}

/** The leading messages that can be in flight together: at most one batch for each partition. */
export interface Round {
  readonly count: number;
  readonly bytes: number;
  readonly loads: readonly Load[];
}

/**
 * Takes messages until one belongs to a topic that `topicNamed` does not give, or does not fit. Two rules keep a
 * failure from making other partitions repeat what they have stored, again at every retry:
 * - a message that the broker may turn down travels alone;
 * - a partition shares no round until it has confirmed a batch.
 *
 * Messages that are `stored` already are counted, and not sent. The round before must be over, since this one takes
 * its place in `records`.
 */
export function planRound(
  messages: readonly Message[],
  topicNamed: (name: string) => Topic | undefined,
  records: Records,
  stored?: ReadonlySet<Message>,
): Round {
  records.cutBack(0);
  const loads = new Map<Partition, Load>();
  let topic: Topic | undefined;
  let count = 0;
  let bytes = 0;
  let isShared = true;
  for (const message of messages) {
    if (stored?.has(message)) {
      count++;
      continue;
    }
    const name = message.address.topic ?? "";
    if (topic?.name !== name) topic = topicNamed(name);
    if (!topic) break;
    const partition = topic.partitionOf(message);
    const started = loads.get(partition);
    if (!started) {
      isShared &&= partition.nextSequence > 0;
      if (count > 0 && !isShared) break;
    }
    const load = started ?? { partition, batch: new RecordBatch(records), firstIndex: count };
    const before = started?.batch.bytes ?? 0;
    const limit = Math.min(topic.batchBytes, before + MAX_ROUND_BYTES - bytes);
    const isDoubtful = message.key === null && topic.wantsKeys;
    if (isDoubtful || !load.batch.add(message, limit)) {
      if (count > 0) break;
      load.batch.add(message);
      return { count: 1, bytes: load.batch.bytes, loads: [load] };
    }
    if (!started) loads.set(partition, load);
    bytes += load.batch.bytes - before;
    count++;
  }
  return { count, bytes, loads: [...loads.values()] };
}
