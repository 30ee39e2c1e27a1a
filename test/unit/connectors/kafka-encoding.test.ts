import { createRequire } from "node:module";
import fc from "fast-check";
import { describe, expect, test } from "vitest";
import { partitionFor } from "../../../connectors/kafka/partitioner.js";
import { frameProduceRequest } from "../../../connectors/kafka/produce-request.js";
import { gzipped, RecordBatch } from "../../../connectors/kafka/record-batch.js";
import { Records } from "../../../connectors/kafka/records.js";
import { MAX_ROUND_BYTES, planRound } from "../../../connectors/kafka/round.js";
import { Topic } from "../../../connectors/kafka/topic.js";

// kafkajs's own encoder and decoder are slow, and independent of the ones under test.
const internal = (path: string) => createRequire(import.meta.url)(`kafkajs/src/${path}`);
const Decoder = internal("protocol/decoder");
const decodeBatch = internal("protocol/recordBatch/v0/decoder");
const { requests } = internal("protocol/requests");
const crc32c = internal("protocol/recordBatch/crc32C");

const RUNS = { seed: 20_310_203, numRuns: 200 };
const anyUnit = fc.integer({ min: 0, max: 0xffff }).map((code) => String.fromCharCode(code));
const text = fc.oneof(
  fc.string(),
  fc.string({ unit: "binary", maxLength: 80, size: "max" }),
  fc.string({ unit: anyUnit, maxLength: 40, size: "max" }),
  // Around the lengths at which a varint grows.
  fc
    .tuple(fc.constantFrom("a", "é"), fc.constantFrom(24, 25, 31, 32, 33, 63, 64, 4096, 8191, 8192, 16_385))
    .map(([c, n]) => c.repeat(n)),
);
const message = fc.record({
  id: text,
  key: fc.option(text),
  body: text,
  isTombstone: fc.boolean(),
  properties: fc.dictionary(
    fc.string({ unit: "binary" }).map((name) => `p${name}`),
    text,
    { maxKeys: 4 },
  ),
});
/** Some share one object of properties with the message before them. */
const batchOfMessages = fc
  .array(fc.tuple(message, fc.boolean()), { minLength: 1, maxLength: 80, size: "medium" })
  .map((pairs) => {
    let properties = {};
    return pairs.map(([one, shares]) => {
      if (!shares) ({ properties } = one);
      return { ...one, properties };
    });
  });
const stamp = fc.record({
  producerId: fc.bigInt({ min: 0n, max: 2n ** 63n - 1n }).map(String),
  producerEpoch: fc.nat(2 ** 15 - 1),
  baseSequence: fc.nat(2 ** 31 - 1),
  timestampMs: fc.integer({ min: 1, max: 2 ** 45 }),
  transactionalId: fc.option(fc.string({ unit: "binary", minLength: 1 }), { nil: undefined, freq: 2 }),
});
const someStamp = { producerId: "1", producerEpoch: 0, baseSequence: 0, timestampMs: 1 };

function encode(messages, stamped = someStamp) {
  const batch = new RecordBatch(new Records());
  for (const one of messages) batch.add(one);
  return batch.encode(stamped);
}

describe("record batches", () => {
  test("a request is byte for byte what kafkajs makes of the same messages, in every version", async () => {
    const property = fc.asyncProperty(
      batchOfMessages,
      stamp,
      fc.integer({ min: 3, max: 7 }),
      async (messages, stamped, version) => {
        const {
          producerId,
          producerEpoch,
          baseSequence: firstSequence,
          timestampMs: timestamp,
          transactionalId,
        } = stamped;
        const theirs = messages.map(({ id, key, body, properties, isTombstone }) => ({
          key,
          value: isTombstone ? null : body,
          timestamp,
          headers: { id, ...properties },
        }));
        const topicData = [{ topic: "t", partitions: [{ partition: 5, firstSequence, messages: theirs }] }];
        const { request } = requests.Produce.protocol({ version })({
          acks: -1,
          timeout: 900,
          producerId,
          producerEpoch,
          transactionalId,
          topicData,
        });
        const expected = await internal("protocol/request")({ request, correlationId: 7, clientId: "é" });
        const bytes = encode(messages, stamped);
        // The broker assigns the leader's epoch. Java's client sends -1 there, and kafkajs 0.
        bytes.writeInt32BE(0, 12);
        const header = { version, correlationId: 7, clientId: "é", transactionalId, timeoutMs: 900 };
        const actual = Buffer.concat(frameProduceRequest(header, [{ topic: "t", partition: 5, bytes }]));
        expect(actual.toString("hex")).toBe(expected.buffer.toString("hex"));
      },
    );
    await fc.assert(property, RUNS);
  });

  test("a compressed batch decodes to the same records, under a checksum of its own", async () => {
    const property = fc.asyncProperty(batchOfMessages, stamp, async (messages, stamped) => {
      const plain = encode(messages, stamped);
      const compressed = await gzipped(plain);
      const [expected, actual] = await Promise.all([plain, compressed].map((bytes) => decodeBatch(new Decoder(bytes))));
      expect(actual.records).toHaveLength(messages.length);
      expect(JSON.stringify(actual.records)).toBe(JSON.stringify(expected.records));
      expect(compressed.readUInt32BE(17)).toBe(crc32c(compressed.subarray(21)));
    });
    await fc.assert(property, { ...RUNS, numRuns: 40 });
  });

  test("a message that does not fit leaves no trace in the batch", () => {
    const property = fc.property(batchOfMessages, fc.integer({ min: 100, max: 20_000 }), (messages, limit) => {
      const batch = new RecordBatch(new Records());
      const taken = messages.filter((one) => batch.add(one, limit));
      expect(batch.bytes).toBeLessThanOrEqual(limit);
      if (taken.length > 0) expect(batch.encode(someStamp).equals(encode(taken))).toBe(true);
    });
    fc.assert(property, RUNS);
  });

  test("ten thousand records, and one of megabytes, decode whole", async () => {
    const messages = Array.from({ length: 10_000 }, (_, id) => ({ id: "", key: null, properties: {}, body: `${id}` }));
    messages[77].body = "x".repeat(2 ** 20);
    const { records } = await decodeBatch(new Decoder(encode(messages)));
    expect(records.map(({ offset, value }) => [Number(offset), String(value)])).toEqual(
      messages.map(({ body }, offset) => [offset, body]),
    );
  });
});

test("keys hash as in kafkajs's port of the Java partitioner", () => {
  const murmur2 = internal("producer/partitioners/default/murmur2");
  const property = fc.property(text, fc.integer({ min: 1, max: 5000 }), (key, count) => {
    expect(partitionFor(key, count)).toBe((murmur2(key) & 0x7fffffff) % count);
  });
  fc.assert(property, RUNS);
});

describe("rounds", () => {
  function topicOf(partitionCount: number, maxBatchBytes: number) {
    const topic = new Topic("t");
    topic.update(Array(partitionCount).fill({ host: "h", port: 1 }), { maxBatchBytes, isCompacted: false });
    return topic;
  }

  function roundsOf(topic: Topic, messages) {
    const [rounds, records] = [[], new Records()];
    for (let rest = messages; rest.length > 0; rest = rest.slice(rounds.at(-1).count)) {
      const round = planRound(rest, () => topic, records);
      expect(new Set(round.loads.flatMap(({ batch }) => batch.messages))).toEqual(new Set(rest.slice(0, round.count)));
      if (round.loads.some(({ partition }) => partition.nextSequence === 0)) expect(round.loads).toHaveLength(1);
      for (const { partition, batch, firstIndex } of round.loads) {
        expect(rest[firstIndex]).toBe(batch.messages[0]);
        const alone = encode(batch.messages.map((one) => ({ ...one, properties: { ...one.properties } })));
        expect(batch.encode(someStamp).equals(alone)).toBe(true);
        partition.nextSequence += batch.messages.length;
      }
      rounds.push(round);
    }
    return rounds;
  }

  test("take every message once and in order, within the topic's limit unless it travels alone", () => {
    const sizes = fc.tuple(fc.integer({ min: 1, max: 5 }), fc.integer({ min: 200, max: 30_000 }));
    const property = fc.property(batchOfMessages, sizes, (unaddressed, [partitionCount, limit]) => {
      const topic = topicOf(partitionCount, limit);
      const messages = unaddressed.map((one, index) => ({ ...one, index, address: { topic: "t" } }));
      const lastIndexes = new Map();
      for (const { count, bytes, loads } of roundsOf(topic, messages)) {
        expect(bytes).toBe(loads.reduce((sum, { batch }) => sum + batch.bytes, 0));
        for (const { partition, batch } of loads) {
          if (count > 1) expect(batch.bytes).toBeLessThanOrEqual(limit);
          for (const { index } of batch.messages) {
            expect(index).toBeGreaterThan(lastIndexes.get(partition) ?? -1);
            lastIndexes.set(partition, index);
          }
        }
      }
    });
    fc.assert(property, { ...RUNS, numRuns: 100 });
  });

  test("stay small however much the topic would take", () => {
    const body = "x".repeat(100_000);
    const messages = Array.from({ length: 200 }, (_, id) => ({
      id: "",
      key: `${id}`,
      properties: {},
      body,
      address: { topic: "t" },
    }));
    const largest = Math.max(...roundsOf(topicOf(3, 2 ** 30), messages).map(({ bytes }) => bytes));
    expect(largest).toBeGreaterThan(MAX_ROUND_BYTES * 0.9);
    expect(largest).toBeLessThanOrEqual(MAX_ROUND_BYTES);
  });
});
