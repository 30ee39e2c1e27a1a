export interface Place {
  readonly partition: number;
  readonly offset: number;
}

interface Partition {
  nextOffset: number;
  /** Counts the stretches of offsets without a gap. */
  stretch: number;
  readonly stretchByTransaction: Map<number, number>;
}

/**
 * Finds source transactions that Kafka showed in pieces. A commit takes an offset in each partition that it covers, and
 * consumers skip it. With one producer, a commit's records in a partition therefore have no gap, and two commits'
 * records always have one between them.
 */
export class Wholeness {
  /** Without any gap, the messages were not sent in transactions, and nothing could be found. */
  hasSeenCommit = false;
  private readonly partitions = new Map<number, Partition>();
  private readonly split = new Set<number>();

  /** Takes the next message of a partition, and tells whether it is the first to show its transaction split. */
  splits(transaction: number, { partition: number, offset }: Place): boolean {
    const partition = this.partitions.get(number) ?? {
      nextOffset: offset,
      stretch: 0,
      stretchByTransaction: new Map(),
    };
    this.partitions.set(number, partition);
    if (offset !== partition.nextOffset) {
      partition.stretch++;
      this.hasSeenCommit = true;
    }
    partition.nextOffset = offset + 1;
    const earlier = partition.stretchByTransaction.get(transaction) ?? partition.stretch;
    partition.stretchByTransaction.set(transaction, earlier);
    if (earlier === partition.stretch || this.split.has(transaction)) return false;
    this.split.add(transaction);
    return true;
  }
}
