import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import kafkajs from "kafkajs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import kafka from "../../connectors/kafka/index.js";
import { addKafkaBroker, startKafka } from "../../tools/servers/index.js";
import { readTopic } from "../support/kcat.js";
import { failureOf, message, messages, writeAll } from "./conformance.js";
import { expectCommitted, idsOf, keyed, mark } from "./kafka-support.js";

const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;
const LOGIN_LIFETIME_MS = 3000;
const ACCESS_CONTROL = [
  "authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer",
  "super.users=User:ANONYMOUS;User:CN=repcast",
  `connections.max.reauth.ms=${LOGIN_LIFETIME_MS}`,
];
/** What the SASL user may do with a topic, by the start of its name. */
const RIGHTS = {
  owned: ["ALL"],
  writable: ["WRITE"],
  visible: ["DESCRIBE"],
  readable: ["WRITE", "READ"],
  sufficient: ["WRITE", "READ", "DESCRIBE_CONFIGS"],
};

let broker: Awaited<ReturnType<typeof startKafka>>;
let admin: kafkajs.Admin;

beforeAll(async () => {
  broker = await startKafka({ secure: true, requireClientCertificate: true, settings: ACCESS_CONTROL });
  admin = new kafkajs.Kafka({ brokers: [`127.0.0.1:${broker.port}`], logLevel: kafkajs.logLevel.NOTHING }).admin();
  await admin.connect();
  const grants = [
    ["TRANSACTIONAL_ID", "granted", "WRITE"],
    ["TRANSACTIONAL_ID", "visible", "DESCRIBE"],
    ...Object.entries(RIGHTS).flatMap(([name, operations]) => operations.map((right) => ["TOPIC", name, right])),
  ];
  const acl = grants.map(([type, resourceName, right]) => ({
    resourceType: AclResourceTypes[type],
    resourceName,
    resourcePatternType: ResourcePatternTypes.PREFIXED,
    principal: `User:${broker.user}`,
    host: "*",
    operation: AclOperationTypes[right],
    permissionType: AclPermissionTypes.ALLOW,
  }));
  await admin.createAcls({ acl });
  await vi.waitFor(async () => (await openAsUser()).close(), 20_000);
});

afterAll(async () => {
  await admin?.disconnect();
  await broker?.stop();
});

const opened = [];
afterAll(() => Promise.all(opened.map((connector) => connector.close())));

async function open(url: string, options = {}, onceKey = undefined) {
  const context = { name: "bus", url, onceKey, folder: ".", timeoutMs: 30_000, signal: new AbortController().signal };
  const settings = { options: kafka.options.parse(options), target: kafka.target.parse({}) };
  opened.push(await kafka.open({ ...context, ...settings, onBlocked() {} }));
  return opened.at(-1);
}

const at = (port: number) => `kafka://127.0.0.1:${port}`;
const trusting = () => ({ ca: broker.certificates.ca });
const userUrl = () => `kafka://${broker.user}:${broker.password}@127.0.0.1:${broker.saslPort}`;
const openAsUser = (sasl = {}) => open(userUrl(), { tls: trusting(), sasl });
const fresh = (kind: string) => ({ topic: `${kind}-${randomUUID()}` });
const idsIn = async ({ topic }) => (await readTopic(broker.url, topic)).map(({ headers }) => headers.id);

async function existing(kind: string, settings = {}) {
  const address = fresh(kind);
  await admin.createTopics({ topics: [{ ...address, ...settings }], waitForLeaders: false });
  await vi.waitFor(() => admin.fetchTopicOffsets(address.topic), 20_000);
  return address;
}

async function expectDelivery(connector, address = fresh("owned")) {
  const batch = messages(address, 300, 5000);
  expect(await writeAll(connector, batch)).toEqual([]);
  expect(await idsIn(address)).toEqual(idsOf(batch));
}

async function expectFailure(work, kind: string, explanation: RegExp) {
  const failure = await failureOf(work);
  expect({ kind: failure.kind, message: failure.message }).toEqual({
    kind,
    message: expect.stringMatching(explanation),
  });
  for (const secret of [broker.password, "hunter2"]) expect(failure.stack).not.toContain(secret);
}

describe("TLS", () => {
  test("delivers with a private authority and a client certificate", async () => {
    await expectDelivery(await open(at(broker.tlsPort), { tls: broker.certificates }));
  });

  test("an untrusted broker, or one of another name, is a set-up error unless verify is off", async () => {
    const { cert, key } = broker.certificates;
    await expectFailure(open(at(broker.tlsPort), { tls: true }), "setup", /tls\.ca/);
    const misnamed = { ...broker.certificates, servername: "other.example.com" };
    await expectFailure(open(at(broker.tlsPort), { tls: misnamed }), "setup", /host name/);
    await expectDelivery(await open(at(broker.tlsPort), { tls: { cert, key, verify: false } }));
  });

  test("a missing client certificate is a set-up error", async () => {
    await expectFailure(open(at(broker.tlsPort), { tls: trusting() }), "setup", /tls\.cert/);
  });

  test("a port that expects other settings of tls or sasl fails with that hint", async () => {
    await expectFailure(open(at(broker.tlsPort)), "transient", /tls and sasl/);
    await expectFailure(open(at(broker.port), { tls: true }), "transient", /tls and sasl/);
    await expectFailure(open(at(broker.saslPort), { tls: trusting() }), "transient", /tls and sasl/);
  });
});

describe("SASL", () => {
  const mechanisms = ["plain", "scram-sha-256", "scram-sha-512"];

  test.each(mechanisms)("delivers with %s", async (mechanism) => {
    await expectDelivery(await openAsUser({ mechanism }));
  });

  test.each(mechanisms)("a wrong password for %s is a set-up error that does not show it", async (mechanism) => {
    await expectFailure(openAsUser({ mechanism, password: "hunter2" }), "setup", /refused the login.*password/);
  });

  test("a login on a port without SASL is a set-up error", async () => {
    await expectFailure(open(`kafka://me:hunter2@127.0.0.1:${broker.port}`), "setup", /expects SASL/);
  });

  test("a connection outlives the broker's time limit for a login", async () => {
    const [connector, address] = [await openAsUser(), fresh("owned")];
    await writeAll(connector, messages(address, 1));
    await sleep(LOGIN_LIFETIME_MS + 200);
    await writeAll(connector, messages(address, 1));
    expect(await idsIn(address)).toHaveLength(2);
  });
});

describe("a user who may only write", () => {
  const configured = (name: string, value: string) => existing("writable", { configEntries: [{ name, value }] });

  test("passes verify and delivers", async () => {
    const [connector, address] = [await openAsUser(), await existing("writable")];
    await connector.verify(address);
    await expectDelivery(connector, address);
  });

  test("finds a lower size limit by the broker's answers, and is refused only what exceeds it", async () => {
    const address = await configured("max.message.bytes", "10000");
    const batch = [...messages(address, 60, 900), ...messages(address, 1, 9000), ...messages(address, 60, 900)];
    const refusals = await writeAll(await openAsUser(), batch.toSpliced(3, 0, ...messages(address, 1, 11_000)));
    expect(refusals).toMatchObject([{ index: 3, reason: expect.stringContaining("max.message.bytes") }]);
    expect(await idsIn(address)).toEqual(idsOf(batch));
  });

  test("can use a limit above the default", async () => {
    const address = await configured("max.message.bytes", "3000000");
    const batch = messages(address, 2, 2_000_000);
    expect(await writeAll(await openAsUser(), batch)).toEqual([]);
    expect(await idsIn(address)).toEqual(idsOf(batch));
  });

  test("is refused only the message without a key by a compacted topic", async () => {
    const address = await configured("cleanup.policy", "compact");
    const batch = messages(address, 4);
    const refusals = await writeAll(await openAsUser(), batch.toSpliced(2, 0, message(address, { key: null })));
    expect(refusals).toMatchObject([{ index: 2, reason: expect.stringContaining("no key") }]);
    expect(await idsIn(address)).toEqual(idsOf(batch));
  });

  test.each([
    ["create", () => fresh("writable")],
    ["describe", () => existing("hidden")],
    ["take messages for", () => existing("visible")],
  ])("is told which right to get when Kafka will not %s a topic, by verify too", async (action, addressFor) => {
    const [connector, address] = [await openAsUser(), await addressFor()];
    const explanation = new RegExp(`would not ${action}.*${address.topic}.*Grant`);
    await expectFailure(connector.verify(address), "setup", explanation);
    await expectFailure(connector.write(messages(address, 1)), "setup", explanation);
  });

  test("does not repeat one topic's messages while another keeps failing", async () => {
    const [allowed, denied] = [await existing("writable"), await existing("visible")];
    let waiting = [message(allowed), message(denied), message(allowed)];
    for (let attempt = 0; attempt < 3; attempt++) {
      const connector = await openAsUser();
      await Promise.all([allowed, denied].map((address) => connector.sizeLimit(address)));
      const drain = async () => {
        while (waiting.length > 0) waiting = waiting.slice((await connector.write(waiting)).settled);
      };
      await failureOf(drain());
    }
    expect(await idsIn(allowed)).toHaveLength(1);
  });
});

describe("exactly-once delivery by a user with few rights", () => {
  const compacted = (kind: string) => existing(kind, { configEntries: [{ name: "cleanup.policy", value: "compact" }] });
  const openOnce = ({ topic }, idKind = "granted") =>
    open(userUrl(), { tls: trusting(), checkpointTopic: topic }, `${idKind}-${randomUUID()}`);
  let checkpoints: { topic: string };

  beforeAll(async () => {
    checkpoints = await compacted("sufficient");
  });

  async function recovered() {
    const connector = await openOnce(checkpoints);
    await connector.journal.recover();
    return connector;
  }

  test("the documented rights pass verify and deliver", async () => {
    const [connector, address] = [await openOnce(checkpoints), await existing("writable")];
    const batch = messages(address, 3);
    await connector.verify(address);
    await connector.journal.recover();
    await writeAll(connector, batch);
    await connector.journal.commit(mark("1"));
    await expectCommitted(broker.url, address, batch);
  });

  test.each([
    [
      "Create",
      () => fresh("sufficient"),
      "granted",
      /checkpoints: Kafka would not create the topic sufficient.*Create/,
    ],
    ["any right", () => fresh("hidden"), "granted", /checkpoints: .*the topic hidden.*--operation Write --topic/],
    ["Read", () => compacted("writable"), "granted", /--operation Read --topic writable-/],
    ["DescribeConfigs", () => compacted("readable"), "granted", /--operation DescribeConfigs --topic readable-/],
    ["the transactional id", () => checkpoints, "hidden", /"hidden-.*--operation Write --transactional-id/],
    ["Write on that id", () => checkpoints, "visible", /"visible-.*--operation Write --transactional-id/],
  ])("without %s, verify and recover name the right", async (_right, topicFor, idKind, explanation) => {
    const connector = await openOnce(await topicFor(), idKind);
    await expectFailure(connector.verify(fresh("owned")), "setup", explanation);
    await expectFailure(connector.journal.recover(), "setup", explanation);
  });

  test("a forbidden topic is a set-up error, which aborts the transaction and holds no consumer up", async () => {
    const [connector, allowed, denied] = [await recovered(), await existing("writable"), await existing("visible")];
    await writeAll(connector, messages(allowed, 1));
    await expectFailure(connector.write(messages(denied, 1)), "setup", new RegExp(`${denied.topic}.*Grant`));
    const later = messages(allowed, 1);
    await writeAll(await openAsUser(), later);
    await expectCommitted(broker.url, allowed, later);
  });

  /** Its next round has a batch that the broker turns down, for a limit that the user cannot see, and one that it stores. */
  async function beforePartialRejection() {
    const narrow = await existing("writable", { configEntries: [{ name: "max.message.bytes", value: "10000" }] });
    const [connector, wide] = [await recovered(), await existing("writable", { numPartitions: 3 })];
    const earlier = [message(narrow), ...keyed(wide, 20)];
    await writeAll(connector, earlier);
    return { connector, narrow, wide, earlier };
  }

  test("what one partition stored while another turned its batch down is not sent twice", async () => {
    const { connector, narrow, wide, earlier } = await beforePartialRejection();
    const batch = keyed(wide, 60).flatMap((one) => [one, ...messages(narrow, 1, 900)]);
    const refusals = await writeAll(connector, batch.toSpliced(9, 0, ...messages(narrow, 1, 11_000)));
    expect(refusals).toMatchObject([{ index: 9 }]);
    await connector.journal.commit(mark("1"));
    for (const address of [narrow, wide]) await expectCommitted(broker.url, address, [...earlier, ...batch]);
  });

  test("a commit that would publish messages which no receipt has settled is given up", async () => {
    const { connector, narrow, wide } = await beforePartialRejection();
    const receipt = await connector.write([...messages(narrow, 1, 11_000), message(wide)]);
    expect(receipt).toMatchObject({ settled: 1, refusals: [{ index: 0 }] });
    await expectFailure(connector.journal.commit(mark("1")), "setup", /given up.*DescribeConfigs/);
    const later = keyed(wide, 20);
    await writeAll(await openAsUser(), later);
    await expectCommitted(broker.url, wide, later);
  });
});

describe("two brokers", () => {
  test("nothing is lost and each key keeps its order while the leaders change places", async () => {
    const second = await addKafkaBroker(broker, 2);
    onTestFinished(() => second.stop());
    const placed = (shift: number) =>
      [0, 1, 2, 3].map((partition) => ({ partition, replicas: [1 + ((partition + shift) % 2)] }));
    const address = await vi.waitFor(() => existing("moving", { replicaAssignment: placed(0) }), 20_000);
    const sent = [];
    let connector = await open(broker.url);
    let failures = 0;

    async function deliverBatch() {
      let waiting = keyed(address, 40);
      sent.push(...waiting);
      while (waiting.length > 0) {
        try {
          waiting = waiting.slice((await connector.write(waiting)).settled);
        } catch (error) {
          expect(error.kind).toBe("transient");
          failures++;
          await sleep(50);
          connector = await open(second.url);
        }
      }
    }

    await deliverBatch();
    await deliverBatch();
    failures = 0;
    await admin.alterPartitionReassignments({ topics: [{ ...address, partitionAssignment: placed(1) }] });
    while (failures === 0 || (await admin.listPartitionReassignments({})).topics.length > 0) await deliverBatch();
    await deliverBatch();

    const firstDeliveries = new Map((await readTopic(broker.url, address.topic)).map((m) => [m.headers.id, m.key]));
    const byKey = (pairs) => pairs.toSorted(([, a], [, b]) => a.localeCompare(b));
    expect(byKey([...firstDeliveries])).toEqual(byKey(sent.map(({ id, key }) => [id, key])));
  });
});
