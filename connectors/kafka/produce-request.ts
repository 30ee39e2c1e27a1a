const PRODUCE_API_KEY = 0;
const ACKS_FROM_ALL_REPLICAS = -1;
const NULL_STRING = -1;

export interface PartitionBatch {
  readonly topic: string;
  readonly partition: number;
  readonly bytes: Buffer;
}

export interface ProduceHeader {
  readonly version: number;
  readonly correlationId: number;
  readonly clientId: string;
  readonly transactionalId?: string;
  readonly timeoutMs: number;
}

function integer(width: number, value: number): Buffer {
  const bytes = Buffer.allocUnsafe(width);
  bytes.writeIntBE(value, 0, width);
  return bytes;
}

const int16 = (value: number): Buffer => integer(2, value);
const int32 = (value: number): Buffer => integer(4, value);
const string = (text: string): Buffer => Buffer.concat([int16(Buffer.byteLength(text)), Buffer.from(text)]);

/** A Produce request of version 3 to 7, as the pieces to write. The batches are among them, not copied. */
export function frameProduceRequest(header: ProduceHeader, batches: readonly PartitionBatch[]): Buffer[] {
  const topics = new Map<string, PartitionBatch[]>();
  for (const batch of batches) topics.set(batch.topic, [...(topics.get(batch.topic) ?? []), batch]);
  const pieces = [
    int16(PRODUCE_API_KEY),
    int16(header.version),
    int32(header.correlationId),
    string(header.clientId),
    header.transactionalId === undefined ? int16(NULL_STRING) : string(header.transactionalId),
    int16(ACKS_FROM_ALL_REPLICAS),
    int32(Math.min(header.timeoutMs, 2 ** 31 - 1)),
    int32(topics.size),
  ];
  for (const [topic, partitions] of topics) {
    pieces.push(string(topic), int32(partitions.length));
    for (const { partition, bytes } of partitions) pieces.push(int32(partition), int32(bytes.length), bytes);
  }
  return [int32(pieces.reduce((size, piece) => size + piece.length, 0)), ...pieces];
}
