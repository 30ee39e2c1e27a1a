const MOST_BYTES = 6 * 2 ** 20;
const ENTRY_BYTES = 1024;

/** The latest verified payloads that several subscriptions are likely to read. */
export class ChunkCache {
  private readonly payloads = new Map<string, Buffer>();
  private bytes = 0;

  get(key: string): Buffer | undefined {
    return this.payloads.get(key);
  }

  keep(key: string, payload: Buffer): void {
    if (this.payloads.has(key)) return;
    this.payloads.set(key, payload);
    this.bytes += payload.length + ENTRY_BYTES;
    for (const [oldest, { length }] of this.payloads) {
      if (this.bytes <= MOST_BYTES) return;
      this.payloads.delete(oldest);
      this.bytes -= length + ENTRY_BYTES;
    }
  }
}
