import { appendFileSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { arrivalsIn, PartitionLog } from "../../../bench/brokers/kafka-log.js";

const [TRANSACTIONAL, MARKER] = [0x10, 0x30];
const BATCH_BYTES = 80;

function batch(atMs: number, records: number, attributes = 0, markerType = 1): Buffer {
  const bytes = Buffer.alloc(BATCH_BYTES);
  bytes.writeInt32BE(BATCH_BYTES - 12, 8);
  bytes.writeInt16BE(attributes, 21);
  bytes.writeBigInt64BE(BigInt(atMs), 35);
  bytes.writeInt32BE(records, 57);
  bytes.writeInt16BE(markerType, 68);
  return bytes;
}

function partition(): { log: PartitionLog; append(bytes: Buffer, segment?: string): number } {
  const folder = mkdtempSync(join(tmpdir(), "repcast-partition-"));
  onTestFinished(() => rmSync(folder, { recursive: true }));
  const log = new PartitionLog(folder);
  return {
    log,
    append(bytes, segment = "00"): number {
      appendFileSync(join(folder, `${segment}.log`), bytes);
      log.catchUp();
      return log.committed;
    },
  };
}

test("a batch counts once, when all of it is written, in whichever segment", () => {
  const { log, append } = partition();
  expect(append(batch(1000, 5))).toBe(5);
  expect(append(batch(1010, 7).subarray(0, 70))).toBe(5);
  expect(append(batch(1010, 7).subarray(70))).toBe(12);
  expect(append(batch(1020, 1), "12")).toBe(13);
  expect(append(batch(1030, 1), "12")).toBe(14);
  expect(log.bytes).toBe(4 * BATCH_BYTES);
});

test("a transaction's messages count at its commit, whose marker is no message", () => {
  const { log, append } = partition();
  expect(append(batch(1000, 5, TRANSACTIONAL))).toBe(0);
  expect(append(batch(1040, 1, MARKER))).toBe(5);
  expect(arrivalsIn([log]).at(-1)).toEqual({ atMs: 1040, messages: 5 });
});

test("an aborted transaction or a compressed batch fails the run", () => {
  expect(() => partition().append(batch(1000, 1, MARKER, 0))).toThrow("aborted");
  expect(() => partition().append(batch(1000, 1, 0x01))).toThrow("compressed");
});
