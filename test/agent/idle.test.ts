import { readFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { expect, onTestFinished, test } from "vitest";
import { startPostgres } from "../../tools/servers/index.js";
import { createRig, eventually, KEYED_TABLE } from "../support/rig.js";

/** Counts how often the agent is woken. Unlike CPU time, that does not depend on the machine. */
const COUNTER = `import { createHook } from "node:async_hooks";
  import { appendFileSync } from "node:fs";
  const wakers = new Set();
  let wakeUps = 0;
  createHook({
    init: (id, type) => type === "PROMISE" || type === "TickObject" || wakers.add(id),
    before: (id) => { if (wakers.has(id)) wakeUps++; },
  }).enable();
  process.on("SIGUSR2", () => appendFileSync("wake-ups", wakeUps + "\\n"));`;

test("a minute in which nothing happens wakes the agent a few times a second at most, and logs nothing", async () => {
  const server = await startPostgres();
  onTestFinished(() => server.stop());
  const rig = await createRig(KEYED_TABLE, { serverUrl: server.url, asShipped: true });
  const { name } = rig.database;
  const { KAFKA_URL: kafka, AMQP_URL: amqp, JMS_URL: jms } = process.env;
  const addresses = { out: {}, kafka: { topic: name }, amqp: { queue: name }, jms: { queue: name } };
  const subscriptions = Object.entries(addresses).map(([connection, address]) => [
    connection,
    rig.subscription({ to: { connection, ...address } }),
  ]);
  rig.configure({ connections: { kafka, amqp, jms }, subscriptions: Object.fromEntries(subscriptions) });
  rig.project.write("counter.mjs", COUNTER);
  rig.project.env.NODE_OPTIONS = "--import ./counter.mjs";
  const agent = await rig.run();
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(async () =>
    expect((await rig.status()).subscriptions.map(({ delivered }) => delivered)).toEqual([1, 1, 1, 1]),
  );

  const logged = agent.output.stderr;
  agent.child.kill("SIGUSR2");
  await sleep(60_000);
  agent.child.kill("SIGUSR2");
  const counts = () => readFileSync(join(rig.project.folder, "wake-ups"), "utf8").trim().split("\n").map(Number);
  await eventually(() => expect(counts()).toHaveLength(2));
  expect(counts()[1] - counts()[0]).toBeGreaterThan(0);
  expect(counts()[1] - counts()[0]).toBeLessThan(300);
  expect(agent.output.stderr).toBe(logged);
}, 180_000);
