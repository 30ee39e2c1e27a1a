import type { ChunkCodec, Segment } from "./chunk.js";
import type { LogEntry } from "./staging.js";
import type { Store } from "./store.js";

/** How a chunk stands in the log. By default it holds whole transactions, for everyone. */
export interface Placement {
  readonly pieceOf?: string;
  readonly span?: number;
  readonly continues?: number;
  readonly audience?: string;
}

/** Encodes a chunk now, and returns what stores it. */
export function chunkInsert(store: Store, codec: ChunkCodec, segments: readonly Segment[]): () => LogEntry {
  const { checksum, payload } = codec.encode(segments);
  const count = segments.reduce((sum, [, changes]) => sum + changes.length, 0);
  return () => {
    const { id } = store.run("INSERT INTO chunks (checksum, payload) VALUES (?, ?)", checksum, payload);
    return { chunk: id, count, bytes: payload.length };
  };
}

export function appendToLog(store: Store, source: string, entry: LogEntry, placement: Placement = {}): void {
  const whole = { pieceOf: null, span: 0, continues: 0, audience: null };
  const values = { ...entry, ...whole, ...placement, source, now: Date.now() };
  store.run(
    `INSERT INTO log
     SELECT name, head + :count, :count, :chunk, :bytes, bytes, :pieceOf, :span, :continues, :now, :audience
     FROM sources WHERE name = :source`,
    values,
  );
  store.run("UPDATE sources SET head = head + :count, bytes = bytes + :bytes WHERE name = :source", values);
}
