import type { Broker } from "./broker.js";
import type { Cluster } from "./cluster.js";
import { brokerError } from "./errors.js";
import { ErrorCode, TRANSACTION_COORDINATOR, type TransactionalIdentity } from "./protocol.js";
import type { Author } from "./sender.js";
import type { Partition } from "./topic.js";

/** The coordinator is winding up the previous transaction, or reading its log. */
const BUSY: readonly number[] = [ErrorCode.concurrentTransactions, ErrorCode.coordinatorLoading];
/** The cluster creates the coordinators' topic when it is first asked for one. */
const UNSETTLED: readonly number[] = [...BUSY, ErrorCode.coordinatorNotAvailable, ErrorCode.notCoordinator];
/** How long the coordinator may take to hear of a topic that its leaders already serve. */
const NEW_TOPIC_MS = 1000;
const NO_COORDINATOR_REMEDY =
  "Check that all brokers are up, and that there are as many as transaction.state.log.replication.factor asks for.";

interface Session {
  readonly coordinator: Broker;
  readonly identity: TransactionalIdentity;
  /** Takes part in every transaction. */
  readonly markPartition: Partition;
}

const placeOf = ({ topic, index }: Partition): string => `${topic.name}/${index}`;

/** One transactional id's dealings with its coordinator. A transaction begins with the first partition that it enrols. */
export class Transactions implements Author {
  private readonly enrolled = new Set<string>();
  private readonly shownId: string;
  private fenced?: Session;

  constructor(
    private readonly cluster: Cluster,
    readonly id: string,
    private readonly timeoutMs: number,
  ) {
    this.shownId = `the transactional id ${JSON.stringify(id)}`;
  }

  get identity(): TransactionalIdentity {
    return this.session.identity;
  }

  get markPartition(): Partition {
    return this.session.markPartition;
  }

  get isOpen(): boolean {
    return this.enrolled.size > 0;
  }

  /** A broker checks the right before it looks at the producer, and none has this id, so nothing is ended. */
  async verify(): Promise<void> {
    const broker = await this.cluster.anyBroker();
    const nobody = { transactionalId: this.id, producerId: "-1", producerEpoch: -1 };
    const { errorCode } = await broker.call("EndTxn", { ...nobody, transactionResult: false });
    if (errorCode === ErrorCode.transactionalIdNotAuthorized) throw brokerError(`give ${this.shownId}`, errorCode);
  }

  /** Takes the id from whoever had it. Once this resolves, each of their transactions has ended in every partition. */
  async fence(markPartition: Partition): Promise<void> {
    const attempt = async (): Promise<Session | undefined> => {
      const anyBroker = await this.cluster.anyBroker();
      const found = await anyBroker.call("GroupCoordinator", {
        groupId: this.id,
        coordinatorType: TRANSACTION_COORDINATOR,
      });
      if (!this.isGranted(found.errorCode)) return undefined;
      const coordinator = await this.cluster.brokerAt(found.coordinator);
      const { errorCode, producerId, producerEpoch } = await coordinator.call("InitProducerId", {
        transactionalId: this.id,
        transactionTimeout: this.timeoutMs,
      });
      if (!this.isGranted(errorCode)) return undefined;
      return { coordinator, markPartition, identity: { transactionalId: this.id, producerId, producerEpoch } };
    };
    this.fenced = await this.cluster.waitFor(this.shownId, attempt, NO_COORDINATOR_REMEDY);
  }

  /** The mark's partition joins with the first, which saves the commit a request. */
  async enrol(partitions: readonly Partition[]): Promise<void> {
    const { coordinator, identity, markPartition } = this.session;
    const added = [...new Set([markPartition, ...partitions])].filter((one) => !this.enrolled.has(placeOf(one)));
    if (added.length === 0) return;
    const topics = [...new Set(added.map(({ topic }) => topic))].map((topic) => ({
      topic: topic.name,
      partitions: added.filter((one) => one.topic === topic).map(({ index }) => index),
    }));
    await this.cluster.waitFor("the next transaction", async (waitedMs) => {
      const { errors } = await coordinator.call("AddPartitionsToTxn", { ...identity, topics });
      const codes = errors.flatMap(({ topic, partitionErrors }) =>
        partitionErrors.map(({ errorCode }) => ({ topic, errorCode })),
      );
      // One partition's failure leaves the others unattempted.
      const failures = codes.filter(({ errorCode }) => errorCode !== ErrorCode.none);
      const failure = failures.find(({ errorCode }) => errorCode !== ErrorCode.notAttempted) ?? failures[0];
      if (!failure) return true;
      const { topic, errorCode } = failure;
      if (BUSY.includes(errorCode) || (errorCode === ErrorCode.unknownTopic && waitedMs < NEW_TOPIC_MS))
        return undefined;
      throw brokerError(`take messages for the topic ${topic} under ${this.shownId}`, errorCode);
    });
    for (const partition of added) this.enrolled.add(placeOf(partition));
  }

  /** The outcome is final once this resolves, though the partitions learn it a moment later. */
  async end(outcome: "commit" | "abort"): Promise<void> {
    const { coordinator, identity } = this.session;
    this.enrolled.clear();
    await this.cluster.waitFor("the end of a transaction", async () => {
      const { errorCode } = await coordinator.call("EndTxn", { ...identity, transactionResult: outcome === "commit" });
      if (errorCode === ErrorCode.none) return true;
      if (BUSY.includes(errorCode)) return undefined;
      throw brokerError(`${outcome} under ${this.shownId}`, errorCode);
    });
  }

  private get session(): Session {
    if (!this.fenced) throw new Error("The journal must be recovered before anything is written");
    return this.fenced;
  }

  /** False if it is too early to say. */
  private isGranted(code: number): boolean {
    if (code !== ErrorCode.none && !UNSETTLED.includes(code)) throw brokerError(`give ${this.shownId}`, code);
    return code === ErrorCode.none;
  }
}
