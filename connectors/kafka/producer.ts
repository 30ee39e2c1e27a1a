import type { Connector, ConnectorContext, Receipt } from "../../src/contracts/connector.js";
import { RepcastError } from "../../src/model/errors.js";
import type { Address, Message } from "../../src/model/message.js";
import { Admin } from "./admin.js";
import { Cluster } from "./cluster.js";
import { brokerError } from "./errors.js";
import { ErrorCode } from "./protocol.js";
import { type Load, planRound } from "./round.js";
import { type Rejection, Sender } from "./sender.js";
import { accessOf, type Options, type Target } from "./settings.js";
import { DEFAULT_BATCH_LIMIT, Topic, topicNameProblem } from "./topic.js";

/** Room for a batch's header, and for the length of each text in a record with a hundred headers. */
const FRAMING_BYTES = 512;
/** A broker hangs up on a request of more than 100 MB, by default, instead of answering it. */
const LARGEST_UNCHECKED_BYTES = 99 * 2 ** 20;

const refusingFirst = (reason: string): Receipt => ({ settled: 1, refusals: [{ index: 0, reason }] });

function tooLarge({ partition: { topic }, batch }: Load): string {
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
function learnFrom({ load, code }: Rejection): string | undefined {
  const { topic, index } = load.partition;
  const { messages, bytes } = load.batch;
  if (code === ErrorCode.messageTooLarge || code === ErrorCode.largerThanSegment) {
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

/** The Kafka connector. Each write sends one round, and leaves the rest of the messages to be offered again. */
export class Producer implements Connector {
  private readonly topics = new Map<string, Topic>();

  private constructor(
    private readonly cluster: Cluster,
    private readonly admin: Admin,
    private readonly sender: Sender,
  ) {}

  static async open(context: ConnectorContext<Options, Target>): Promise<Producer> {
    const cluster = new Cluster(accessOf(context), context.timeoutMs, context.signal);
    try {
      const sender = await Sender.start(cluster, context.options.compression);
      return new Producer(cluster, new Admin(cluster, context.target.create), sender);
    } catch (error) {
      cluster.close();
      throw error;
    }
  }

  async write(messages: readonly Message[]): Promise<Receipt> {
    try {
      const name = messages[0]?.address.topic ?? "";
      const problem = topicNameProblem(name);
      return problem ? refusingFirst(problem) : await this.writeRound(messages, await this.described(name));
    } catch (error) {
      // The sequence numbers are in doubt: a later batch could be dropped as a repeat, and be confirmed all the same.
      this.cluster.close();
      throw error;
    }
  }

  async sizeLimit({ topic = "" }: Address): Promise<number> {
    const rules = topicNameProblem(topic) ? undefined : (await this.described(topic)).rules;
    return (rules?.maxBatchBytes ?? DEFAULT_BATCH_LIMIT) - FRAMING_BYTES;
  }

  async verify({ topic = "" }: Address): Promise<void> {
    const problem = topicNameProblem(topic);
    if (problem) throw new RepcastError("configuration", problem);
    await this.admin.verify(topic);
  }

  async close(): Promise<void> {
    this.cluster.close();
  }

  private async described(name: string): Promise<Topic> {
    const topic = this.topics.get(name) ?? new Topic(name);
    if (!topic.isFreshAt(performance.now())) {
      topic.update(await this.admin.leadersOf(name), await this.admin.rulesOf(name));
      this.topics.set(name, topic);
    }
    return topic;
  }

  private async writeRound(messages: readonly Message[], first: Topic): Promise<Receipt> {
    const now = performance.now();
    const round = planRound(messages, (name) => {
      const topic = this.topics.get(name);
      return topic === first || topic?.isFreshAt(now) ? topic : undefined;
    });
    const load = round.loads[0] as Load;
    if (load.batch.bytes > (first.rules?.maxBatchBytes ?? LARGEST_UNCHECKED_BYTES)) {
      // The limit may have been raised by the time the message is offered again.
      first.expire();
      return refusingFirst(tooLarge(load));
    }
    let settled = round.count;
    for (const rejection of await this.sender.send(round)) {
      const reason = learnFrom(rejection);
      if (reason && round.count === 1) return refusingFirst(reason);
      settled = Math.min(settled, rejection.load.firstIndex);
    }
    return settled > 0 ? { settled, refusals: [] } : this.writeRound(messages, first);
  }
}
