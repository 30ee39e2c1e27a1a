import { RepcastError } from "../../src/model/errors.js";
import type { Broker } from "./broker.js";
import type { Cluster } from "./cluster.js";
import { brokerError } from "./errors.js";
import { ErrorCode, type ProducerIdentity } from "./protocol.js";
import { gzipped } from "./record-batch.js";
import type { Load, Round } from "./round.js";
import type { Options } from "./settings.js";
import type { Partition } from "./topic.js";

const SEQUENCE_RANGE = 2 ** 31;

/** A batch of which the broker stored nothing, or at least confirmed nothing. */
export interface Rejection {
  readonly load: Load;
  readonly code: number;
}

/** In whose name batches are sent. */
export interface Author {
  readonly identity: ProducerIdentity & { readonly transactionalId?: string };
  /** Comes before each round, with its partitions. */
  enrol?(partitions: readonly Partition[]): Promise<void>;
}

interface Encoded {
  readonly load: Load;
  readonly bytes: Buffer;
}

/** Sends rounds as one idempotent producer, and keeps its sequence numbers. */
export class Sender {
  /** Whether a request is unanswered, and so may yet reach its broker. */
  isInDoubt = false;

  constructor(
    private readonly cluster: Cluster,
    private readonly author: Author,
    private readonly compression: Options["compression"],
  ) {}

  /** Takes a new producer id, so that no batch can pass for a repeat of one whose fate is unknown. */
  static async start(cluster: Cluster, compression: Options["compression"]): Promise<Sender> {
    const broker = await cluster.anyBroker();
    // A broker fetches its stock of ids only when the first is asked for.
    const identity = await cluster.waitFor("a producer id", async () => {
      const answer = await broker.call("InitProducerId", { transactionalId: null, transactionTimeout: 0 });
      return answer.errorCode === ErrorCode.coordinatorLoading ? undefined : answer;
    });
    if (identity.errorCode !== ErrorCode.none) throw brokerError("give a producer id", identity.errorCode);
    return new Sender(cluster, { identity }, compression);
  }

  /** Resolves when every partition has answered. All but the rejected batches are durable. */
  async send(round: Round): Promise<Rejection[]> {
    const requests = new Map<Broker, Encoded[]>();
    for (const encoded of await this.encode(round)) {
      const broker = await this.cluster.leaderOf(encoded.load.partition);
      if (!requests.get(broker)?.push(encoded)) requests.set(broker, [encoded]);
    }
    await this.author.enrol?.(round.loads.map(({ partition }) => partition));
    const { transactionalId } = this.author.identity;
    this.isInDoubt = true;
    const rejections = await Promise.all(
      [...requests].map(([broker, batches]) => produce(broker, batches, transactionalId)),
    );
    this.isInDoubt = false;
    return rejections.flat();
  }

  private encode({ loads }: Round): Promise<Encoded[]> {
    const timestampMs = Date.now();
    const encodings = loads.map(async (load) => {
      const bytes = load.batch.encode({
        ...this.author.identity,
        timestampMs,
        baseSequence: load.partition.nextSequence,
      });
      return { load, bytes: this.compression === "gzip" ? await gzipped(bytes) : bytes };
    });
    return Promise.all(encodings);
  }
}

async function produce(broker: Broker, batches: readonly Encoded[], transactionalId?: string): Promise<Rejection[]> {
  const answer = await broker.produce(
    batches.map(({ load: { partition }, bytes }) => ({
      topic: partition.topic.name,
      partition: partition.index,
      bytes,
    })),
    transactionalId,
  );
  const codes = new Map<string, number>();
  for (const { topicName, partitions } of answer.topics) {
    for (const { partition, errorCode } of partitions) codes.set(`${topicName}/${partition}`, errorCode);
  }
  return batches.flatMap(({ load }) => {
    const { partition, batch } = load;
    const name = `${partition.topic.name}/${partition.index}`;
    const code = codes.get(name);
    if (code === undefined) throw new RepcastError("transient", `Kafka's answer left out the partition ${name}`);
    if (code !== ErrorCode.none) return [{ load, code }];
    partition.nextSequence = (partition.nextSequence + batch.messages.length) % SEQUENCE_RANGE;
    return [];
  });
}
