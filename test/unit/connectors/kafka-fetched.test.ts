import { expect, test } from "vitest";
import { AT, Attribute, checksumOf } from "../../../connectors/kafka/batch-layout.js";
import { committedBatches } from "../../../connectors/kafka/fetched.js";
import { RecordBatch } from "../../../connectors/kafka/record-batch.js";
import { Records } from "../../../connectors/kafka/records.js";

const { transactional, control } = Attribute;

/** A batch as a broker keeps it. Without a value, it is one that compaction has emptied. */
function stored(offset: number, producerId: number, attributes: number, value?: string): Buffer {
  const batch = new RecordBatch(new Records());
  batch.add({ id: "", key: "k", body: value ?? "", properties: {} });
  const stamp = { producerId: `${producerId}`, producerEpoch: 0, baseSequence: 0, timestampMs: 1 };
  const bytes = batch.encode(stamp).subarray(0, value === undefined ? AT.records : undefined);
  bytes.writeInt32BE(bytes.length - AT.leaderEpoch, AT.length);
  bytes.writeInt32BE(value === undefined ? 0 : 1, AT.count);
  bytes.writeBigInt64BE(BigInt(offset), AT.baseOffset);
  bytes.writeInt32BE(0, AT.lastOffsetDelta);
  bytes.writeInt16BE(attributes, AT.attributes);
  bytes.writeUInt32BE(checksumOf(bytes), AT.crc);
  return bytes;
}

const read = (batches: Buffer[], aborted = []) =>
  [...committedBatches({ errorCode: 0, aborted, batches: Buffer.concat(batches) })].map(({ bytes, ...batch }) => batch);
const valuesOf = (batches) => batches.flatMap(({ records }) => records.map(({ value }) => String(value)));

test("only the aborted transactions of a producer are dropped, also one that began before the answer", () => {
  const log = [
    stored(10, 1, transactional, "aborted"),
    stored(11, 2, transactional, "a"),
    stored(12, 2, transactional | control, "marker"),
    stored(13, 1, transactional | control, "marker"),
    stored(14, 2, transactional, "aborted"),
    stored(15, 1, transactional, "b"),
    stored(16, -1, 0, "c"),
    stored(17, 2, transactional | control, "marker"),
    stored(18, 2, transactional, "d"),
  ];
  const aborted = [
    { producerId: 2n, firstOffset: 14 },
    { producerId: 1n, firstOffset: 3 },
  ];
  expect(valuesOf(read(log, aborted))).toEqual(["a", "b", "c", "d"]);
});

test("an emptied batch tells where to go on, and one that is cut short is left for the next answer", () => {
  const whole = [stored(5, 1, transactional), stored(2 ** 40, 1, transactional | control)];
  for (const kept of [5, AT.records + 2]) {
    const batches = read([...whole, stored(2 ** 41, 1, 0, "cut").subarray(0, kept)]);
    expect(batches).toEqual(
      [5, 2 ** 40].map((baseOffset) => ({ baseOffset, nextOffset: baseOffset + 1, records: [] })),
    );
  }
});

test("a damaged batch, or one that is not compressed as it says, is an error and is not passed over", () => {
  const damaged = stored(0, 1, 0, "value");
  damaged[damaged.length - 8] ^= 1;
  expect(() => read([damaged])).toThrow(/damaged/);
  expect(() => read([stored(0, 1, 3, "value")])).toThrow(/cannot be decompressed/);
});
