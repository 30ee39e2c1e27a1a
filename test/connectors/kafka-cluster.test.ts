import { randomUUID } from "node:crypto";
import { appendFile, readFile, writeFile } from "node:fs/promises";
import { dirname, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import kafkajs from "kafkajs";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import kafka from "../../connectors/kafka/index.js";
import { startKafka } from "../../tools/servers/index.js";
import { JAVA_LOGGING, javaCommand, mavenClasspath } from "../../tools/servers/java.js";
import { freePort } from "../../tools/servers/ports.js";
import { run } from "../../tools/servers/process.js";
import { startServer } from "../../tools/servers/server.js";
import { readTopic } from "../support/kcat.js";
import { failureOf, message, messages, writeAll } from "./conformance.js";

const { AclOperationTypes, AclPermissionTypes, AclResourceTypes, ResourcePatternTypes } = kafkajs;
const LOGIN_LIFETIME_MS = 3000;
const ACCESS_CONTROL = `
authorizer.class.name=org.apache.kafka.metadata.authorizer.StandardAuthorizer
super.users=User:ANONYMOUS;User:CN=repcast
connections.max.reauth.ms=${LOGIN_LIFETIME_MS}`;
/** What the SASL user may do with a topic, by the start of its name. */
const RIGHTS = { owned: AclOperationTypes.ALL, writable: AclOperationTypes.WRITE, visible: AclOperationTypes.DESCRIBE };

let broker: Awaited<ReturnType<typeof startKafka>>;
let admin: kafkajs.Admin;
const brokerFile = (name: string) => join(dirname(broker.logFile), name);

beforeAll(async () => {
  broker = await startKafka({ secure: true, requireClientCertificate: true });
  await broker.halt();
  await appendFile(brokerFile("server.properties"), ACCESS_CONTROL);
  await broker.start();
  admin = new kafkajs.Kafka({ brokers: [`127.0.0.1:${broker.port}`], logLevel: kafkajs.logLevel.NOTHING }).admin();
  await admin.connect();
  const acl = Object.entries(RIGHTS).map(([resourceName, operation]) => ({
    resourceType: AclResourceTypes.TOPIC,
    resourceName,
    resourcePatternType: ResourcePatternTypes.PREFIXED,
    principal: `User:${broker.user}`,
    host: "*",
    operation,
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

async function open(url: string, options = {}) {
  const context = { name: "bus", url, folder: ".", timeoutMs: 30_000, signal: new AbortController().signal };
  const settings = { options: kafka.options.parse(options), target: kafka.target.parse({}) };
  opened.push(await kafka.open({ ...context, ...settings, onBlocked() {} }));
  return opened.at(-1);
}

const at = (port: number) => `kafka://127.0.0.1:${port}`;
const trusting = () => ({ ca: broker.certificates.ca });
const openAsUser = (sasl = {}) =>
  open(`kafka://${broker.user}:${broker.password}@127.0.0.1:${broker.saslPort}`, { tls: trusting(), sasl });
const fresh = (kind: string) => ({ topic: `${kind}-${randomUUID()}` });
const idsIn = async ({ topic }) => (await readTopic(broker.url, topic)).map(({ headers }) => headers.id);
const idsOf = (batch) => batch.map(({ id }) => id);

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

describe("two brokers", () => {
  function startSecondBroker() {
    return startServer("kafka", async (folder) => {
      const [port, configFile] = [await freePort(), join(folder, "server.properties")];
      const listener = `PLAINTEXT://127.0.0.1:${port}`;
      const own = ["process.roles=broker", "node.id=2", `log.dirs=${folder}/data`];
      const listeners = [`listeners=${listener}`, `advertised.listeners=${listener}`];
      await writeFile(
        configFile,
        [await readFile(brokerFile("server.properties"), "utf8"), ...own, ...listeners].join("\n"),
      );
      const classpath = await mavenClasspath(["org.apache.kafka:kafka_2.13:4.1.1", ...JAVA_LOGGING]);
      const format = ["format", "--config", configFile, `--cluster-id=${(await admin.describeCluster()).clusterId}`];
      await run(await javaCommand(classpath, ["kafka.tools.StorageTool", ...format]));
      const command = await javaCommand(classpath, ["kafka.Kafka", configFile]);
      const signals = { haltSignal: "SIGTERM", killSignal: "SIGKILL" } as const;
      return { details: { url: at(port), port }, command, ready: /Kafka Server started/, ...signals };
    });
  }

  test("nothing is lost and each key keeps its order while the leaders change places", async () => {
    const second = await startSecondBroker();
    onTestFinished(() => second.stop());
    const placed = (shift: number) =>
      [0, 1, 2, 3].map((partition) => ({ partition, replicas: [1 + ((partition + shift) % 2)] }));
    const address = await vi.waitFor(() => existing("moving", { replicaAssignment: placed(0) }), 20_000);
    const sent = [];
    let connector = await open(broker.url);
    let failures = 0;

    async function deliverBatch() {
      let waiting = Array.from({ length: 40 }, (_, id) => message(address, { key: `{"id":${id}}` }));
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
