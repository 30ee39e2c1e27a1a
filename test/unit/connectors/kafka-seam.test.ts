import { once } from "node:events";
import { createRequire } from "node:module";
import { createServer } from "node:net";
import { afterEach, expect, onTestFinished, test, vi } from "vitest";
import { Broker } from "../../../connectors/kafka/broker.js";
import { describeErrorCode, isLoginRefusal } from "../../../connectors/kafka/kafkajs.js";
import { ErrorCode } from "../../../connectors/kafka/protocol.js";

const require = createRequire(import.meta.url);
const Encoder = require("kafkajs/src/protocol/encoder");
const API = { produce: 0, handshake: 17, versions: 18, authenticate: 36 };

afterEach(() => void vi.useRealTimers());

/** A stand-in that gives answers which a healthy broker does not. It hangs up where `answers` has none. */
async function scriptedBroker(answers = {}, login = undefined) {
  const asked: number[] = [];
  const ranges = [
    [API.produce, 7],
    [API.handshake, 1],
    [API.versions, 0],
    [API.authenticate, 1],
  ];
  const versions = ranges.map(([key, newest]) => new Encoder().writeInt16(key).writeInt16(0).writeInt16(newest));
  const script = { [API.versions]: new Encoder().writeInt16(0).writeArray(versions), ...answers };
  const server = createServer((socket) => {
    socket.on("error", () => {});
    socket.on("data", (request) => {
      asked.push(request.readInt16BE(4));
      const answer = script[request.readInt16BE(4)];
      if (!answer) socket.end();
      else socket.write(new Encoder().writeBytes(Buffer.concat([request.subarray(8, 12), answer.buffer])).buffer);
    });
  });
  await once(server.listen(0, "127.0.0.1"), "listening");
  const broker = new Broker(
    { host: "127.0.0.1", port: server.address().port },
    { bootstrap: [], clientId: "t", login },
    10_000,
  );
  onTestFinished(() => {
    broker.close();
    server.close();
  });
  return { broker, asked };
}

test("kafkajs is the version whose internals were read", () => {
  expect(require("kafkajs/package.json").version).toBe("2.2.4");
});

test("the error codes mean what kafkajs says they mean", () => {
  expect(describeErrorCode(ErrorCode.messageTooLarge)).toContain("MESSAGE_TOO_LARGE");
  expect(describeErrorCode(ErrorCode.largerThanSegment)).toContain("RECORD_LIST_TOO_LARGE");
  expect(describeErrorCode(ErrorCode.notEnoughReplicas)).toContain("NOT_ENOUGH_REPLICAS");
  expect(describeErrorCode(ErrorCode.policyViolation)).toContain("POLICY_VIOLATION");
});

test("every partition's code comes back, and a throttled connection waits and then goes on", async () => {
  const partition = (index: number, code: number) =>
    new Encoder().writeInt32(index).writeInt16(code).writeInt64(0).writeInt64(0).writeInt64(0);
  const topic = new Encoder().writeString("t").writeArray([partition(0, 6), partition(1, 0)]);
  const throttleMs = 200;
  const { broker } = await scriptedBroker({ [API.produce]: new Encoder().writeArray([topic]).writeInt32(throttleMs) });
  await broker.open();
  const startedAt = Date.now();
  for (const _ of [1, 2]) {
    const { topics } = await broker.produce([{ topic: "t", partition: 0, bytes: Buffer.from("batch") }]);
    expect(topics).toMatchObject([
      {
        topicName: "t",
        partitions: [
          { partition: 0, errorCode: 6 },
          { partition: 1, errorCode: 0 },
        ],
      },
    ]);
  }
  expect(Date.now() - startedAt).toBeGreaterThanOrEqual(throttleMs);
});

test("a broker that hangs up during the login has not refused it", async () => {
  const handshake = new Encoder().writeInt16(0).writeArray(["PLAIN"]);
  const login = { mechanism: "plain", username: "me", password: "secret" };
  const { broker, asked } = await scriptedBroker({ [API.handshake]: handshake }, login);
  await expect(broker.open()).rejects.toMatchObject({ kind: "transient" });
  expect(asked).toEqual([API.versions, API.handshake, API.authenticate]);
  expect(isLoginRefusal(new (require("kafkajs").KafkaJSSASLAuthenticationError)("Invalid password"))).toBe(true);
});

test("a quiet connection says something before a broker would drop it", async () => {
  vi.useFakeTimers({ toFake: ["setInterval", "clearInterval"] });
  const { broker, asked } = await scriptedBroker();
  await broker.open();
  vi.advanceTimersByTime(239_000);
  await vi.waitFor(() => expect(asked).toEqual([API.versions, API.versions]));
});
