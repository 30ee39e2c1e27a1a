import { expect, onTestFinished, test } from "vitest";
import { startProxy } from "../support/proxy.js";
import { drainQueue } from "../support/rabbit.js";
import { createRig, eventually, upTo, viaPort } from "../support/rig.js";

const { AMQP_URL } = process.env;

/** `main` goes to RabbitMQ through a proxy, at best effort, and `copy` to the file. */
async function rigAtBestEffort({ db = {}, rabbit = {}, ...rest } = {}) {
  const rig = await createRig();
  const proxy = await startProxy(Number(new URL(AMQP_URL).port));
  onTestFinished(() => proxy.close());
  const queue = rig.database.name;
  const main = rig.subscription({ to: { connection: "rabbit", queue }, delivery: "best-effort" });
  rig.configure({
    ...rest,
    connections: { db: { url: rig.database.url, ...db }, rabbit: { url: viaPort(AMQP_URL, proxy.port), ...rabbit } },
    subscriptions: { main, copy: rig.subscription() },
  });
  const received = async () => (await drainQueue(AMQP_URL, queue)).map(({ body }) => JSON.parse(body).key.id);
  const shows = (status) => eventually(async () => expect(await rig.subscriptionStatus()).toMatchObject(status));
  return { rig, proxy, received, shows };
}

test("a refused message and those of an outage are dropped, counted and logged, and a stale connection costs none", async () => {
  const { rig, proxy, received, shows } = await rigAtBestEffort({ rabbit: { maxMessageSize: "2KB" } });
  const agent = await rig.run();
  await rig.sql("INSERT INTO t VALUES (1, ''), (2, repeat('x', 3000)), (3, '')");
  await shows({ state: "running", delivered: 2, dropped: 1, exceptions: 0 });
  expect(agent.output.stderr).toMatch(/dropping messages.*public\.t/);
  proxy.cut();
  await rig.sql("INSERT INTO t VALUES (4)");
  await shows({ delivered: 3, dropped: 1 });

  await proxy.refuse();
  await rig.sql("INSERT INTO t VALUES (5), (6)");
  await shows({ backlog: 0, dropped: 3 });
  await proxy.accept();
  await shows({ state: "running" });
  await rig.sql("INSERT INTO t VALUES (7)");
  await shows({ delivered: 4 });
  await agent.stop();
  await proxy.refuse();
  await rig.sql("INSERT INTO t VALUES (8)");
  await rig.once();
  expect([await received(), (await rig.subscriptionStatus()).dropped]).toEqual([[1, 3, 4, 7], 4]);
  expect((await rig.tail("main")).map(({ key }) => JSON.parse(key).id)).toEqual([1, 3, 4, 7]);
});

test("a destination that stalls holds neither the queue nor the source", async () => {
  const settings = { queue: { maxSize: "2MB" }, db: { acknowledge: "delivered" }, rabbit: { timeout: "1h" } };
  const { rig, proxy, shows } = await rigAtBestEffort(settings);
  await rig.run();
  await shows({ state: "running" });
  proxy.stall();
  for (const id of upTo(60)) await rig.sql(`INSERT INTO t VALUES (${id}, repeat('x', 100000))`);
  await rig.released();
  await eventually(() => expect(rig.ids()).toEqual(upTo(60)));
  await eventually(async () => {
    const { dropped, backlog } = await rig.subscriptionStatus();
    expect([dropped > 30, dropped + backlog]).toEqual([true, 60]);
  });
});
