import { readFileSync } from "node:fs";
import { describe, expect, test, vi } from "vitest";
import { startArtemis, startRabbitmq } from "../../tools/servers/index.js";
import { manageArtemis, receiveJms } from "../support/jms-consumer.js";
import { createRig, eventually, upTo } from "../support/rig.js";
import { serverForSuite } from "../support/suite-server.js";

const MB = 2 ** 20;
const PATIENCE_MS = 240_000;

/** The connection's timeout outlasts any test, so nothing here can pass by waiting for it. */
async function rigFor(url: string) {
  const rig = await createRig();
  const queue = rig.database.name;
  rig.configure({
    connections: { out: { url, timeout: "1h" } },
    subscriptions: { main: rig.subscription({ to: { connection: "out", queue } }) },
  });
  return { rig, queue };
}

async function expectBlockedWithinBounds(rig, reason: RegExp): Promise<void> {
  const [rows, rowBytes] = [20_000, 20_000];
  rig.project.env.NODE_OPTIONS = "--max-old-space-size=64";
  const agent = await rig.run();
  for (let from = 1; from < rows; from += 1000) {
    await rig.sql(`INSERT INTO t SELECT generate_series(${from}, ${from + 999}), repeat('x', ${rowBytes})`);
  }
  await eventually(async () => {
    const { delivered, backlog, ...status } = await rig.subscriptionStatus();
    expect(status).toMatchObject({ state: "blocked", reason: expect.stringMatching(reason) });
    expect(delivered + backlog).toBe(rows);
  }, PATIENCE_MS);
  const { backlog, backlogBytes } = await rig.subscriptionStatus();
  expect(backlogBytes).toBeGreaterThan(350 * MB);
  // The heap's limit does not count buffers, such as those that wait in a socket.
  const [, peakKilobytes] = /VmHWM:\s*(\d+)/.exec(readFileSync(`/proc/${agent.child.pid}/status`, "utf8"));
  expect(Number(peakKilobytes) * 1024).toBeLessThan(300 * MB);

  expect((await agent.stop()).code).toBe(0);
  expect(await rig.subscriptionStatus()).toMatchObject({ state: "stopped", backlog, lastError: null });
}

describe("RabbitMQ", { timeout: 2 * PATIENCE_MS }, () => {
  const server = serverForSuite(() => startRabbitmq());

  test("with a memory alarm shows as blocked, leaves the backlog on disk, and does not hold up SIGTERM", async () => {
    await server.control(["set_vm_memory_high_watermark", "0"]);
    await expectBlockedWithinBounds((await rigFor(server.url)).rig, /blocks publishers.*memory/);
  });
});

describe("Artemis", { timeout: 2 * PATIENCE_MS }, () => {
  const server = serverForSuite(() => startArtemis());

  function blockAt(queue: string, maxSizeBytes: number) {
    const settings = { addressFullMessagePolicy: "BLOCK", maxSizeBytes, pageSizeBytes: 1000 };
    return manageArtemis(server.url, "broker", "addAddressSettings", queue, JSON.stringify(settings));
  }

  test("that gives no credit shows as blocked, leaves the backlog on disk, and does not hold up SIGTERM", async () => {
    const { rig, queue } = await rigFor(server.url);
    await blockAt(queue, MB);
    await expectBlockedWithinBounds(rig, /no credit/);
  });

  test("that is killed in the middle of a burst of 10,000 messages gets them all, in order", async () => {
    const { rig, queue } = await rigFor(server.url);
    // However quick the machine is, the burst cannot end before the kill.
    await blockAt(queue, 6 * MB);
    await rig.run();
    await rig.sql("INSERT INTO t SELECT generate_series(1, 10000)");
    const count = () => manageArtemis(server.url, `queue.${queue}`, "getMessageCount");
    await vi.waitFor(async () => expect(await count()).toBeGreaterThan(1000), { timeout: PATIENCE_MS, interval: 10 });
    await server.crash();
    await eventually(async () => expect((await rig.subscriptionStatus()).state).toBe("retrying"));
    expect((await rig.subscriptionStatus()).backlog).toBeGreaterThan(0);
    await server.start();

    const bodies = new Map();
    await eventually(async () => {
      for (const { id, body } of await receiveJms(server.url, { queue })) bodies.set(id, body);
      expect(bodies.size).toBeGreaterThanOrEqual(10_000);
    }, PATIENCE_MS);
    expect([...bodies.values()].map((body) => JSON.parse(body).key.id)).toEqual(upTo(10_000));
    await eventually(async () => expect(await rig.subscriptionStatus()).toMatchObject({ backlog: 0, exceptions: 0 }));
  });
});
