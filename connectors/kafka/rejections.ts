import { brokerError } from "./errors.js";
import { ErrorCode } from "./protocol.js";
import type { Load } from "./round.js";
import type { Rejection } from "./sender.js";

export const isAboutSize = (code: number): boolean =>
  code === ErrorCode.messageTooLarge || code === ErrorCode.largerThanSegment;

export function tooLarge({ partition: { topic }, batch }: Load): string {
  const limit = topic.rules && batch.bytes > topic.rules.maxBatchBytes ? ` (${topic.rules.maxBatchBytes})` : "";
  return (
    `the message takes ${batch.bytes} bytes, more than the Kafka topic ${topic.name} allows${limit}. ` +
    "Raise the topic's max.message.bytes, or leave out the large columns."
  );
}

/**
 * For a batch that was turned down for what it holds: gives the reason to refuse its only message, or else makes the
 * topic's next batch smaller. Throws for any other rejection.
 */
export function learnFrom({ load, code }: Rejection): string | undefined {
  const { topic, index } = load.partition;
  const { messages, bytes } = load.batch;
  if (isAboutSize(code)) {
    if (messages.length === 1 && bytes > topic.batchBytes) return tooLarge(load);
    topic.batchBytes = Math.min(topic.batchBytes, Math.floor(bytes / 2));
    return undefined;
  }
  if (code === ErrorCode.invalidRecord && messages.some(({ key }) => key === null)) {
    if (topic.wantsKeys) {
      return (
        `the message has no key, and the compacted Kafka topic ${topic.name} needs one. ` +
        "Give the table a key and leave truncate out of operations, or use a topic that is not compacted."
      );
    }
    topic.wantsKeys = true;
    return undefined;
  }
  throw brokerError(`take messages for partition ${index} of the topic ${topic.name}`, code);
}
