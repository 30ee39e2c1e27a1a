import type { Transaction } from "../model/change.js";
import type { Outlined } from "./chunk-outline.js";

const MOST_BYTES = 8 * 2 ** 20;
const ENTRY_BYTES = 1024;
const RUN_BYTES = 80;

/** A chunk, with what the log says of it. */
export interface LoadedChunk extends Outlined {
  /** The sequences of its first and last change. */
  readonly first: number;
  readonly last: number;
  /** Set for a piece of a large transaction. */
  readonly transaction?: Transaction;
}

const keyOf = (source: string, first: number): string => `${first} ${source}`;
const bytesOf = ({ payload, runs }: LoadedChunk): number => payload.length + runs.length * RUN_BYTES + ENTRY_BYTES;

/** The latest chunks that several subscriptions are likely to read. */
export class ChunkCache {
  private readonly chunks = new Map<string, LoadedChunk>();
  private bytes = 0;

  startingAt(source: string, first: number): LoadedChunk | undefined {
    return this.chunks.get(keyOf(source, first));
  }

  keep(source: string, chunk: LoadedChunk): void {
    const key = keyOf(source, chunk.first);
    if (this.chunks.has(key)) return;
    this.chunks.set(key, chunk);
    this.bytes += bytesOf(chunk);
    for (const [oldKey, oldest] of this.chunks) {
      if (this.bytes <= MOST_BYTES) return;
      this.chunks.delete(oldKey);
      this.bytes -= bytesOf(oldest);
    }
  }
}
