import { crc32 } from "@node-rs/crc32";
import fc from "fast-check";
import { expect, test } from "vitest";
import { EVENT, EventReader } from "../../../src/readers/mysql/events.js";
import { readGroupStart } from "../../../src/readers/mysql/group-start.js";
import { GtidSet } from "../../../src/readers/mysql/gtid-set.js";
import { eventsInPayload } from "../../../src/readers/mysql/payload.js";
import { readQuery } from "../../../src/readers/mysql/query-event.js";

const SEEDED = { seed: 8, numRuns: 500 };
const isUndecodable = expect.objectContaining({ kind: "integrity" });
const anyBytes = fc.uint8Array({ maxLength: 700, size: "max" }).map((bytes) => Buffer.from(bytes));

function eventBytes(body: Buffer, trailerBytes = 4): Buffer {
  const bytes = Buffer.concat([Buffer.alloc(19), body, Buffer.alloc(trailerBytes)]);
  bytes.writeUInt8(EVENT.query, 4);
  bytes.writeUInt32LE(bytes.length, 9);
  if (trailerBytes > 0) bytes.writeUInt32LE(crc32(bytes.subarray(0, -4)), bytes.length - 4);
  return bytes;
}

/** A payload whose zstd frame has stored blocks of 300 bytes, and is left open as a server may leave it. */
function payloadOf(plain: Buffer): Buffer {
  const parts = [
    Buffer.of(2, 1, 0, 3, 3, 0xfc, plain.length & 0xff, plain.length >> 8, 0),
    Buffer.from("28b52ffd0000", "hex"),
  ];
  for (let at = 0; at < plain.length; at += 300) {
    const block = plain.subarray(at, at + 300);
    parts.push(Buffer.of((block.length << 3) & 0xff, block.length >> 5, 0), block);
  }
  return Buffer.concat(parts);
}

test("an event with one flipped bit, or cut short, is never read", () => {
  const property = fc.property(anyBytes, fc.nat(), (body, place) => {
    const bytes = eventBytes(body);
    expect(new EventReader().read(bytes).body).toEqual(body);
    expect(() => new EventReader().read(bytes.subarray(0, place % bytes.length))).toThrow(isUndecodable);
    bytes[place % bytes.length] ^= 1 << (place % 8);
    expect(() => new EventReader().read(bytes)).toThrow(isUndecodable);
  });
  fc.assert(property, SEEDED);
});

test("a compressed transaction gives its events wherever its blocks end, and an error if it is cut short", () => {
  const property = fc.property(fc.array(anyBytes, { minLength: 1 }), fc.nat(), (bodies, cut) => {
    const payload = payloadOf(Buffer.concat(bodies.map((body) => eventBytes(body, 0))));
    expect([...eventsInPayload(payload)].map(({ body }) => body)).toEqual(bodies);
    expect(() => [...eventsInPayload(payload.subarray(0, cut % payload.length))]).toThrow(isUndecodable);
  });
  fc.assert(property, { ...SEEDED, numRuns: 150 });
});

test.each([
  ...[EVENT.gtid, EVENT.taggedGtid, EVENT.mariadbGtid].map((type) => [
    `GTID of type ${type}`,
    (body) => readGroupStart({ type, body }),
  ]),
  ...[EVENT.query, EVENT.compressedQuery].map((type) => [
    `statement of type ${type}`,
    (body) => readQuery({ type, body }, new Map()),
  ]),
  ["GTID set", (body) => GtidSet.decode(body)],
  ["payload", (body) => [...eventsInPayload(Buffer.concat([Buffer.from("0201000301630028b52ffd0000", "hex"), body]))]],
])("random bytes as a %s end, and with no other error than that they cannot be decoded", (_name, read) => {
  const failures = fc.sample(fc.uint8Array({ maxLength: 60 }), SEEDED).flatMap((bytes) => {
    try {
      read(Buffer.from(bytes));
      return [];
    } catch (error) {
      return [error.kind ?? error];
    }
  });
  expect([...new Set(failures)]).toEqual(["integrity"]);
});
