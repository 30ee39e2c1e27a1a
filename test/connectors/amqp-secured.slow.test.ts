import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import { afterAll, beforeAll, describe, expect, onTestFinished, test, vi } from "vitest";
import amqp from "../../connectors/amqp/index.js";
import { startRabbitmq } from "../../tools/servers/index.js";
import { startProxy } from "../support/proxy.js";
import { drainQueue, withChannel } from "../support/rabbit.js";
import { expectSetupError, failureOf, message, messages, writeAll } from "./conformance.js";
import { openForTest } from "./opening.js";

const MAX_MESSAGE_BYTES = 100_000;
const FRAME_BYTES = 8192;
const PASSWORD = "p@ss/wörd:%";

let server: Awaited<ReturnType<typeof startRabbitmq>> & { tlsPort: number; certificates: { ca: string } };
const evaluate = (erlang) => server.control(["eval", erlang]);
const idsOf = (list) => list.map(({ id }) => id);
const urlWith = (parts) => Object.assign(new URL(server.url), parts).href;
const urlOf = (username) => urlWith({ username, password: encodeURIComponent(PASSWORD) });
const tlsUrl = () => urlWith({ protocol: "amqps:", port: server.tlsPort });

beforeAll(async () => {
  server = await startRabbitmq({ secure: true, requireClientCertificate: true });
  const user = (name, write) => `
    rabbit_auth_backend_internal:add_user(<<"${name}">>, <<${[...Buffer.from(PASSWORD)]}>>, <<"test">>),
    rabbit_auth_backend_internal:set_permissions(<<"${name}">>, <<"/">>, <<>>, <<"${write}">>, <<>>, <<"test">>)`;
  // One call, since each starts an Erlang node.
  await evaluate(`${user("writer", ".*")}, ${user("idler", "")},
    persistent_term:put(max_message_size, ${MAX_MESSAGE_BYTES}),
    application:set_env(rabbit, frame_max, ${FRAME_BYTES}).`);
});
afterAll(() => server?.stop());

const open = (target, context = {}) => openForTest(amqp, { name: "rabbit", url: server.url, target, ...context });

async function existingQueue() {
  const queue = randomUUID();
  await withChannel(server.url, (channel) => channel.assertQueue(queue, { arguments: { "x-queue-type": "quorum" } }));
  return queue;
}

describe("a secured RabbitMQ", () => {
  test("takes messages over TLS with a private CA and a client certificate", async () => {
    const queue = randomUUID();
    const batch = messages({ queue }, 3);
    await (await open({ queue }, { url: tlsUrl(), options: { tls: server.certificates } })).write(batch);
    expect(idsOf(await drainQueue(server.url, queue))).toEqual(idsOf(batch));
  });

  test("gives a setup error with the remedy for each mistake in TLS", async () => {
    const { certificates } = server;
    const opening = (url, tls) => open({ queue: "q" }, { url, options: { tls } });
    await expectSetupError(opening(tlsUrl(), undefined), /not trusted.*tls\.ca/);
    await expectSetupError(opening(tlsUrl(), { ...certificates, servername: "other.test" }), /not trusted/);
    await expectSetupError(opening(tlsUrl(), { ca: certificates.ca }), /tls\.cert/);
    await expectSetupError(opening(server.url, certificates), /does not speak TLS/);
  });

  test("lets an abort destroy a TLS socket", async () => {
    const proxy = await startProxy(server.tlsPort);
    onTestFinished(() => proxy.close());
    const controller = new AbortController();
    const url = urlWith({ protocol: "amqps:", port: proxy.port });
    await open({ queue: "q" }, { url, options: { tls: server.certificates }, signal: controller.signal });
    controller.abort();
    await vi.waitFor(() => expect(proxy.connections()).toBe(0), 10_000);
  });

  test("gives a setup error for a wrong password, without showing it", async () => {
    const failure = await failureOf(open({ queue: "q" }, { url: urlWith({ password: "hunter2" }) }));
    expect(failure).toMatchObject({ kind: "setup", remedy: expect.stringContaining("password") });
    expect(failure.stack).not.toContain("hunter2");
  });

  test("gives a setup error for an unknown virtual host", async () => {
    await expectSetupError(open({ queue: "q" }, { url: urlWith({ pathname: "/nowhere" }) }), /nowhere.*add_vhost/);
  });

  test("lets a user who may only write use an existing quorum queue", async () => {
    const queue = await existingQueue();
    const connector = await open({ queue }, { url: urlOf("writer") });
    const batch = messages({ queue }, 3);
    await connector.verify({ queue });
    expect(await writeAll(connector, batch)).toEqual([]);
    expect(idsOf(await drainQueue(server.url, queue))).toEqual(idsOf(batch));
  });

  test("names the permission that a user lacks", async () => {
    const write = async (to, user) => (await open(to, { url: urlOf(user) })).write([message(to)]);
    await expectSetupError(write({ queue: randomUUID() }, "writer"), /configure permission/);
    await expectSetupError(write({ exchange: randomUUID() }, "writer"), /configure permission/);
    await expectSetupError(write({ queue: await existingQueue() }, "idler"), /write permission/);
  });
});

describe("a RabbitMQ with low limits", () => {
  test("refuses a body over its max_message_size, with no neighbour lost, repeated or sent ahead", async () => {
    const queue = randomUUID();
    const connector = await open({ queue });
    const [before, after] = [messages({ queue }, 50), messages({ queue }, 2, MAX_MESSAGE_BYTES)];
    const receipt = await connector.write([...before, ...messages({ queue }, 1, MAX_MESSAGE_BYTES + 1), ...after]);
    expect(receipt).toEqual({ settled: 51, refusals: [{ index: 50, reason: expect.stringContaining("100000") }] });
    expect(await connector.sizeLimit({ queue })).toBe(MAX_MESSAGE_BYTES);
    expect(await writeAll(connector, after)).toEqual([]);
    expect(idsOf(await drainQueue(server.url, queue))).toEqual(idsOf([...before, ...after]));
  });

  test("refuses headers that do not fit into its frames", async () => {
    const queue = randomUUID();
    const batch = [7000, FRAME_BYTES].map((bytes) => message({ queue }, { key: "k".repeat(bytes) }));
    expect(await writeAll(await open({ queue }), batch)).toMatchObject([{ index: 1 }]);
  });
});

describe("a RabbitMQ in trouble", () => {
  test("with a memory alarm is blocked, not timed out, until it clears, goes silent or is aborted", async () => {
    const proxy = await startProxy(server.port);
    onTestFinished(() => proxy.close());
    const controller = new AbortController();
    const contexts = [{}, { url: urlWith({ port: proxy.port }) }, { signal: controller.signal }];
    const writers = [];
    for (const context of contexts) {
      const [queue, onBlocked] = [randomUUID(), vi.fn()];
      const connector = await open({ queue }, { timeoutMs: 3000, onBlocked, ...context });
      await connector.write([message({ queue }, { id: "first", body: "x".repeat(5000) })]);
      writers.push({ queue, onBlocked, connector, batch: messages({ queue }, 2000, 5000) });
    }

    await server.control(["set_vm_memory_high_watermark", "0"]);
    const writes = writers.map(({ connector, batch }) => connector.write(batch).catch((error) => error));
    for (const { onBlocked } of writers) {
      await vi.waitFor(() => expect(onBlocked).toHaveBeenLastCalledWith(expect.stringContaining("memory")), 20_000);
    }
    expect(await Promise.race([...writes, sleep(4000, "waiting")])).toBe("waiting");

    controller.abort();
    proxy.stall();
    expect(await writes[2]).toMatchObject({ kind: "transient" });
    expect(await writes[1]).toMatchObject({ kind: "transient" });
    await server.control(["set_vm_memory_high_watermark", "0.6"]);
    expect(await writes[0]).toEqual({ settled: 2000, refusals: [] });
    for (const { onBlocked } of writers) expect(onBlocked).toHaveBeenLastCalledWith(null);
    expect(idsOf(await drainQueue(server.url, writers[0].queue))).toEqual(["first", ...idsOf(writers[0].batch)]);
  });

  test("that restarts fails the old connection, and still holds what it confirmed", async () => {
    const queue = randomUUID();
    const connector = await open({ queue });
    const batch = messages({ queue }, 100);
    await connector.write(batch);
    await evaluate("rabbit:stop(), rabbit:start().");
    expect((await failureOf(connector.write(messages({ queue }, 1)))).kind).toBe("transient");
    expect(idsOf(await drainQueue(server.url, queue))).toEqual(idsOf(batch));
  });
});
