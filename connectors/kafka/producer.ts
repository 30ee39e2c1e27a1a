import type { Connector, ConnectorContext, Journal, Mark, Receipt } from "../../src/contracts/connector.js";
import { RepcastError } from "../../src/model/errors.js";
import type { Address, Message } from "../../src/model/message.js";
import { Admin } from "./admin.js";
import { Cluster } from "./cluster.js";
import { UnusableName } from "./errors.js";
import { fromSql } from "./headers.js";
import { Marks } from "./marks.js";
import { transactionalIdOf } from "./once.js";
import { Sender } from "./sender.js";
import { accessOf, type Options, type Target } from "./settings.js";
import { DEFAULT_BATCH_LIMIT } from "./topic.js";
import { topicNameProblem } from "./topic-names.js";
import { refusingFirst, Writer } from "./writer.js";

/** Room for a batch's header, and for the length of each text in a record with a hundred headers. */
const FRAMING_BYTES = 512;

/** The Kafka connector: an idempotent producer, and a transactional one where it has marks to keep. */
export class Producer implements Connector {
  readonly journal?: Journal;
  private readonly admin: Admin;
  private readonly writer: Writer;
  private readonly checkpointTopic: string;
  private readonly target: Target;
  private isWorking = false;
  private closed?: Promise<void>;

  private constructor(
    private readonly cluster: Cluster,
    { options, target }: ConnectorContext<Options, Target>,
    sender: Sender,
    private readonly marks?: Marks,
  ) {
    this.admin = new Admin(cluster, target.create);
    this.writer = new Writer(this.admin, sender);
    this.checkpointTopic = options.checkpointTopic;
    this.target = target;
    this.journal = marks && {
      isAtomic: true,
      atomicBytes: options.transactions.maxSize,
      recover: () => this.closingOnFailure(() => marks.recover()),
      commit: (mark) => this.closingOnFailure(() => this.commit(marks, mark)),
    };
  }

  static async open(context: ConnectorContext<Options, Target>): Promise<Producer> {
    const cluster = new Cluster(accessOf(context), context.timeoutMs, context.signal);
    try {
      await cluster.anyBroker();
      const transactionalId = transactionalIdOf(context);
      const marks = transactionalId === undefined ? undefined : new Marks(cluster, context, transactionalId);
      const sender = marks?.sender ?? (await Sender.start(cluster, context.options.compression));
      return new Producer(cluster, context, sender, marks);
    } catch (error) {
      cluster.close();
      throw error;
    }
  }

  write(messages: readonly Message[]): Promise<Receipt> {
    return this.closingOnFailure(async () => {
      const name = messages[0]?.address.topic ?? "";
      const problem = await this.nameProblem(name);
      if (problem) return refusingFirst(problem);
      return this.writer.write(this.target.isForSql ? messages.map(fromSql) : messages, name);
    });
  }

  async sizeLimit({ topic = "" }: Address): Promise<number> {
    const isUsable = !(await this.nameProblem(topic));
    const rules = isUsable ? (await this.writer.described(topic)).rules : undefined;
    return (rules?.maxBatchBytes ?? DEFAULT_BATCH_LIMIT) - FRAMING_BYTES;
  }

  async verify({ topic = "" }: Address): Promise<void> {
    const problem = topicNameProblem(topic, this.checkpointTopic, this.target);
    if (problem) throw new RepcastError("configuration", problem);
    await this.admin.verify(topic);
    await this.marks?.verify();
  }

  close(): Promise<void> {
    this.closed ??= this.release();
    return this.closed;
  }

  /** No change to the configuration can mend a name that SQL chose, so Kafka's objection to it is final. */
  private async nameProblem(name: string): Promise<string | undefined> {
    const problem = topicNameProblem(name, this.checkpointTopic, this.target);
    if (problem || !this.target.isForSql) return problem;
    try {
      await this.writer.described(name);
      return undefined;
    } catch (error) {
      if (error instanceof UnusableName) return `${error.problem}. Choose another name.`;
      throw error;
    }
  }

  private async release(): Promise<void> {
    // An abort must not cross a write that is under way.
    if (this.marks && !this.isWorking) await this.marks.abandon();
    this.cluster.close();
  }

  private async commit(marks: Marks, mark: Mark): Promise<void> {
    if (!this.writer.isAhead) return marks.commit(mark);
    // The mark does not cover them, so they would be sent a second time.
    throw new RepcastError(
      "setup",
      "the transaction was given up, because Kafka turned down a message and stored later ones",
      "Grant the user DescribeConfigs on its topics, so that their limits are known beforehand.",
    );
  }

  /** After a failure the sequence numbers are in doubt: a later batch could be dropped as a repeat, yet be confirmed. */
  private async closingOnFailure<T>(work: () => Promise<T>): Promise<T> {
    if (this.closed) throw new RepcastError("transient", "the connection to Kafka is closed");
    this.isWorking = true;
    try {
      return await work().finally(() => {
        this.isWorking = false;
      });
    } catch (error) {
      await this.close();
      throw error;
    }
  }
}
