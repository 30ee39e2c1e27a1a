import { randomUUID } from "node:crypto";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import jms from "../../connectors/jms/index.js";
import { startArtemis } from "../../tools/servers/index.js";
import { manageArtemis, receiveJms } from "../support/jms-consumer.js";
import { expectSetupError, failureOf, message, messages } from "./conformance.js";
import { openForTest } from "./opening.js";

let server: Awaited<ReturnType<typeof startArtemis>> & { tlsPort: number; certificates: { ca: string } };
const idsOf = (list) => list.map(({ id }) => id);
const urlWith = (parts) => Object.assign(new URL(server.url), parts).href;
const tlsUrl = () => urlWith({ protocol: "jmss:", port: server.tlsPort });

beforeAll(async () => {
  server = await startArtemis({ secure: true, requireClientCertificate: true });
});
afterAll(() => server?.stop());

const open = (target, context = {}) => openForTest(jms, { name: "artemis", url: server.url, target, ...context });

/** Gives `role` the rights to send and consume, and nobody the right to create. */
const restrict = (address, role) =>
  manageArtemis(server.url, "broker", "addSecuritySettings", address, role, role, "", "", "", "", "");

describe("a secured Artemis", () => {
  test("takes messages over TLS with a private CA and a client certificate", async () => {
    const queue = randomUUID();
    const batch = messages({ queue }, 3);
    await (await open({ queue }, { url: tlsUrl(), options: { tls: server.certificates } })).write(batch);
    expect(idsOf(await receiveJms(server.url, { queue }))).toEqual(idsOf(batch));
  });

  test("gives a setup error with the remedy for each mistake in TLS", async () => {
    const { certificates } = server;
    const opening = (url, tls) => open({ queue: "q" }, { url, options: { tls } });
    await expectSetupError(opening(tlsUrl(), undefined), /not trusted.*tls\.ca/);
    await expectSetupError(opening(tlsUrl(), { ...certificates, servername: "other.test" }), /not trusted/);
    await expectSetupError(opening(tlsUrl(), { ca: certificates.ca }), /tls\.cert/);
  });

  test("gives a setup error for a wrong password, without showing it", async () => {
    const failure = await failureOf(open({ queue: "q" }, { url: urlWith({ password: "hunter2" }) }));
    expect(failure).toMatchObject({ kind: "setup", remedy: expect.stringContaining("password") });
    expect(failure.stack).not.toContain("hunter2");
  });

  test("gives a setup error for a URL without a user", async () => {
    await expectSetupError(open({ queue: "q" }, { url: urlWith({ username: "", password: "" }) }), /anonymous/);
  });

  test("lets a user who may not create use an existing queue", async () => {
    const queue = randomUUID();
    const batch = messages({ queue }, 2);
    await (await open({ queue })).write(batch.slice(0, 1));
    await restrict(queue, "clients");
    await (await open({ queue })).write(batch.slice(1));
    expect(idsOf(await receiveJms(server.url, { queue }))).toEqual(idsOf(batch));
  });

  test("names the permission that a user lacks", async () => {
    const write = async (queue) => (await open({ queue })).write([message({ queue })]);
    const [missing, forbidden] = [randomUUID(), randomUUID()];
    await restrict(missing, "clients");
    await expectSetupError(write(missing), /CREATE_ADDRESS/);
    await write(forbidden);
    await restrict(forbidden, "others");
    await expectSetupError(write(forbidden), /SEND/);
  });
});

test("a burst of 10,000 messages arrives whole and in order when Artemis restarts in the middle", async () => {
  const queue = randomUUID();
  const burst = messages({ queue }, 10_000, 200);
  let confirmed = 0;
  async function writeUpTo(connector, end) {
    while (confirmed < end) confirmed += (await connector.write(burst.slice(confirmed, confirmed + 20))).settled;
  }
  const connector = await open({ queue });
  await writeUpTo(connector, 500);
  const halted = server.halt();
  const writing = Promise.all([writeUpTo(connector, 9000), halted]).then(() => writeUpTo(connector, burst.length));
  expect((await failureOf(writing)).kind).toBe("transient");
  await halted;
  await server.start();
  await (await open({ queue })).write(burst.slice(confirmed));
  expect([...new Set(idsOf(await receiveJms(server.url, { queue })))]).toEqual(idsOf(burst));
});

test.each(["halt", "crash"])("Artemis still knows a repeat after a %s, also of a consumed message", async (end) => {
  const queue = randomUUID();
  const batch = [...messages({ queue }, 50), ...messages({ queue }, 1, 300_000), ...messages({ queue }, 2)];
  await (await open({ queue }, { onceKey: "orders" })).write(batch.slice(0, -2));
  const consumed = await receiveJms(server.url, { queue, count: 20 });
  await server[end]();
  await server.start();
  await (await open({ queue }, { onceKey: "orders" })).write(batch);
  expect(idsOf([...consumed, ...(await receiveJms(server.url, { queue }))])).toEqual(idsOf(batch));
});
