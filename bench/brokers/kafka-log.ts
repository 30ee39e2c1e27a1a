import { closeSync, fstatSync, openSync, readdirSync, readSync } from "node:fs";
import { join } from "node:path";
import type { Sample } from "../measure/statistics.js";

/** Offsets in a record batch. `markerType` is in the key of a control batch's only record. */
const AT = { length: 8, attributes: 21, maxTimestamp: 35, records: 57, markerType: 68 };
const HEADER_BYTES = 61;
const LENGTH_EXCLUDES_BYTES = 12;
const FLAGS = { compression: 0x07, transactional: 0x10, control: 0x20 };
const COMMIT = 1;

/**
 * Follows one partition in the broker's own files, reading only the header of each batch. That costs the broker nothing,
 * tells messages from transaction markers, and gives the time at which the broker appended each batch.
 */
export class PartitionLog {
  /** With the messages of each batch. A commit is an arrival of none. */
  readonly batches: Sample[] = [];
  committed = 0;
  bytes = 0;
  private uncommitted = 0;
  private segment = "";
  private position = 0;

  constructor(private readonly folder: string) {}

  catchUp(): void {
    const segments = readdirSync(this.folder).filter((name) => name.endsWith(".log") && name >= this.segment);
    for (const segment of segments.sort()) {
      if (segment !== this.segment) this.position = 0;
      this.segment = segment;
      const file = openSync(join(this.folder, segment), "r");
      try {
        this.readBatches(file);
      } finally {
        closeSync(file);
      }
    }
  }

  private readBatches(file: number): void {
    const { size } = fstatSync(file);
    const head = Buffer.alloc(AT.markerType + 2);
    while (this.position + HEADER_BYTES <= size) {
      readSync(file, head, 0, head.length, this.position);
      const bytes = LENGTH_EXCLUDES_BYTES + head.readInt32BE(AT.length);
      if (this.position + bytes > size) return;
      this.position += bytes;
      this.bytes += bytes;
      this.note(head);
    }
  }

  private note(head: Buffer): void {
    const attributes = head.readInt16BE(AT.attributes);
    const isMarker = (attributes & FLAGS.control) !== 0;
    if (attributes & FLAGS.compression) throw new Error("a batch is compressed, which the other contenders' are not");
    if (isMarker && head.readInt16BE(AT.markerType) !== COMMIT) throw new Error("a Kafka transaction was aborted");
    const messages = isMarker ? 0 : head.readInt32BE(AT.records);
    this.batches.push({ atMs: Number(head.readBigInt64BE(AT.maxTimestamp)), messages });
    this.uncommitted += messages;
    if (isMarker || !(attributes & FLAGS.transactional)) {
      this.committed += this.uncommitted;
      this.uncommitted = 0;
    }
  }
}

/** The running total over several partitions. */
export function arrivalsIn(logs: readonly PartitionLog[]): Sample[] {
  const batches = logs.flatMap((log) => log.batches).sort((a, b) => a.atMs - b.atMs);
  let total = 0;
  return batches.map(({ atMs, messages }) => {
    total += messages;
    return { atMs, messages: total };
  });
}
