import { readFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { describe, expect, onTestFinished, test } from "vitest";
import { inFullRun } from "../support/matrix.js";
import { startProxy } from "../support/proxy.js";
import { drainQueue } from "../support/rabbit.js";
import {
  createRig,
  eventually,
  failure,
  KEYED_TABLE,
  reload,
  SOURCES,
  UNLIKE_SOURCES,
  viaPort,
} from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const { AMQP_URL } = process.env;
const jsonLines = ({ stdout }) => stdout.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
const shows = (rig, status, name?) =>
  eventually(async () => expect(await rig.subscriptionStatus(name)).toMatchObject(status));

test("suspend holds one subscription through a restart and a reload, and disturbs no other", async () => {
  const rig = await createRig();
  const subscriptions = { main: rig.subscription(), other: rig.subscription({ to: "second" }) };
  rig.configure({ connections: { second: "file:second.jsonl" }, subscriptions });
  const first = await rig.run();
  await rig.project.succeed("suspend", "main");
  await rig.sql("INSERT INTO t VALUES (1)");
  await eventually(() => expect(rig.ids("second.jsonl")).toEqual([1]));
  expect(first.output.stderr.match(/reading the log/g)).toHaveLength(1);
  await first.stop("SIGKILL");
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /repcast resume main/));

  await reload(await rig.run());
  await shows(rig, { state: "suspended", backlog: 1, reason: expect.stringContaining("an operator suspended it") });
  expect(await rig.repcast("resume", "main", "--skip")).toMatchObject(failure(1, /not stuck at an event/));
  expect(await rig.repcast("resume", "mian")).toMatchObject(failure(2, /Did you mean main/));
  expect(rig.ids()).toEqual([]);
  await rig.project.succeed("resume", "main");
  await shows(rig, { state: "running", backlog: 0 });
  expect(rig.ids()).toEqual([1]);
});

describe("an event that the destination refuses", () => {
  const LARGE = "repeat('x', 3000)";

  async function rigWithLimit(settings = {}) {
    const rig = await createRig("CREATE TABLE t (id int PRIMARY KEY, note text, card text)");
    const queue = rig.database.name;
    const to = { connection: "out", queue };
    const main = rig.subscription({ to, columns: { mask: ["card"] }, ...settings });
    const copy = rig.subscription({ to: "copy" });
    const limit = (maxMessageSize) =>
      rig.configure({
        connections: { out: { url: AMQP_URL, maxMessageSize }, copy: "file:copy.jsonl" },
        subscriptions: { main, copy },
      });
    limit("2KB");
    const received = async () => (await drainQueue(AMQP_URL, queue)).map(({ body }) => JSON.parse(body).key.id);
    const listed = async () => jsonLines(await rig.repcast("exceptions", "list", "--json"));
    return { rig, limit, received, listed };
  }

  test("is set aside by resume --skip, shown without what is masked, and retried once it can pass", async () => {
    const { rig, limit, received, listed } = await rigWithLimit();
    const agent = await rig.run();
    await rig.sql(`INSERT INTO t VALUES (1, 'a', ''), (2, ${LARGE}, '4111'), (3, ${LARGE}, ''), (4, 'd', '')`);
    await shows(rig, { state: "suspended", delivered: 1 });
    expect((await rig.repcast("resume", "main", "--skip")).stdout).toMatch(/to the exceptions log, as 1/);
    await shows(rig, { state: "suspended", exceptions: 1, backlog: 2 });
    await agent.stop("SIGKILL");
    await rig.project.succeed("resume", "main", "--skip");
    const restarted = await rig.run();
    await shows(rig, { state: "running", exceptions: 2, backlog: 0 });
    expect(await received()).toEqual([1, 4]);

    const exceptions = await listed();
    expect(exceptions).toMatchObject(
      [2, 3].map((id) => ({ reason: expect.stringContaining(`public.t {"id":${id}}`) })),
    );
    const { stdout } = await rig.repcast("exceptions", "show", "1");
    expect(stdout).toMatch(/insert public\.t at .*\n {2}new\.id = "2"\n.*3000 characters/);
    expect(stdout + (await rig.repcast("exceptions", "show", "1", "--json")).stdout).not.toContain("4111");

    expect(await rig.repcast("exceptions", "retry", "1")).toMatchObject(
      failure(1, /1 failed again, the first being 1/),
    );
    await rig.project.succeed("exceptions", "drop", "2");
    limit("1MB");
    await reload(restarted);
    expect((await rig.project.succeed("exceptions", "retry", "--all", "main")).stdout).toContain("Delivered");
    expect([await received(), await listed(), rig.ids("copy.jsonl")]).toEqual([[2], [], [1, 2, 3, 4]]);
    const shown = await rig.tail("main");
    expect([shown.map(({ key }) => JSON.parse(key).id), shown[2].id]).toEqual([[1, 4, 2], exceptions[0].event]);
  });

  test("needs --force to be retried after a newer change of its row", async () => {
    const { rig, limit, received } = await rigWithLimit({ onError: "skip" });
    await rig.once();
    await rig.sql(`INSERT INTO t VALUES (1, ${LARGE}), (2, ${LARGE}), (3, ${LARGE})`);
    await rig.sql(`UPDATE t SET note = 'small' WHERE id = 1; UPDATE t SET note = note || 'x' WHERE id = 2`);
    await rig.once();
    expect(await received()).toEqual([1]);
    const refused = await rig.repcast("exceptions", "retry", "--all");
    expect(refused).toMatchObject(
      failure(1, /^error: exception 1 could overwrite .* later update.*\n.*Nothing was retried/),
    );
    // Exception 4 is the later change of exception 2's row.
    await rig.project.succeed("exceptions", "retry", "4", "3");
    expect(await rig.repcast("exceptions", "retry", "2")).toMatchObject(failure(1, /exception 2 could overwrite/));
    expect(await rig.repcast("exceptions", "drop", "3")).toMatchObject(failure(1, /is being retried/));
    expect(await rig.repcast("exceptions", "drop")).toMatchObject(failure(2, /Give their numbers, or --all/));
    await rig.project.succeed("exceptions", "retry", "1", "--force");
    limit("1MB");
    await rig.once();
    expect([await received(), (await rig.subscriptionStatus()).exceptions]).toEqual([[3, 2, 1], 1]);
  });
});

describe.each([...UNLIKE_SOURCES.slice(0, 1), ...inFullRun(...SOURCES.slice(1))])("on %s", (_, serverUrl) => {
  test("replay sends the history again from a position or a time, with the same ids", async () => {
    const rig = await createRig(KEYED_TABLE, { serverUrl });
    const agent = await rig.run();
    await rig.sql("INSERT INTO t VALUES (1, '')");
    await rig.sql("INSERT INTO t VALUES (2, ''), (3, '')");
    await shows(rig, { delivered: 3 });
    // MariaDB's commit times are whole seconds.
    await sleep(1000);
    const time = new Date().toISOString().replace(/\.\d+/, "");
    await rig.sql("INSERT INTO t VALUES (4, '')");
    await shows(rig, { delivered: 4 });

    await rig.project.succeed("replay", "main", "--since", rig.changes()[2].position);
    await eventually(() => expect(rig.ids()).toEqual([1, 2, 3, 4, 2, 3, 4]));
    expect(rig.messages().slice(4)).toEqual(rig.messages().slice(1, 4));
    await agent.stop();
    const { position } = await rig.subscriptionStatus();
    expect((await rig.project.succeed("replay", "main", "--since", position)).stdout).toContain("nothing to replay");
    expect(await rig.repcast("replay", "main", "--since", "yesterday")).toMatchObject(failure(2, /neither a time nor/));
    await rig.project.succeed("replay", "main", "--since", time);
    await rig.once();
    expect(rig.ids().slice(7)).toEqual([4]);
  });
});

slowTest("replay refuses a time that the history no longer reaches", async () => {
  const rig = await createRig();
  rig.configure({ queue: { maxSize: "1MB" } });
  await rig.once();
  for (let id = 1; id <= 12; id++) await rig.sql(`INSERT INTO t VALUES (${id}, repeat('x', 200000))`);
  await rig.once();
  expect(await rig.repcast("replay", "main", "--since", "1h")).toMatchObject(
    failure(1, /does not reach.*--since earliest/),
  );
  await rig.project.succeed("replay", "main", "--since", "Earliest");
  await rig.once();
  const again = rig.ids().slice(12);
  expect([again.length > 0 && again.length < 12, again]).toEqual([true, rig.ids().slice(12 - again.length, 12)]);
});

test.each(UNLIKE_SOURCES)(
  "on %s, a ticket is stamped at each stage, and says where it is held up",
  async (_, serverUrl) => {
    const rig = await createRig(KEYED_TABLE, { serverUrl });
    const proxy = await startProxy(Number(new URL(AMQP_URL).port));
    onTestFinished(() => proxy.close());
    const bus = rig.subscription({ to: { connection: "rabbit", queue: rig.database.name } });
    rig.configure({
      connections: { rabbit: viaPort(AMQP_URL, proxy.port) },
      subscriptions: { main: rig.subscription(), bus },
    });
    expect(await rig.repcast("ticket")).toMatchObject(failure(1, /no agent is running/));
    await rig.run();
    await rig.sql("INSERT INTO t VALUES (1, '')");
    const stamps = jsonLines(await rig.project.succeed("ticket", "--json"));
    expect(stamps.map(({ stage, subscription }) => subscription ?? stage)).toEqual(["source", "queue", "main", "bus"]);
    const [source, queue, ...destinations] = stamps.map(({ passedAt }) => Date.parse(passedAt));
    expect([source <= queue, queue <= Math.min(...destinations)]).toEqual([true, true]);
    expect([rig.ids(), (await drainQueue(AMQP_URL, rig.database.name)).length]).toEqual([[1], 1]);

    await proxy.refuse();
    const { code, stdout } = await rig.repcast("ticket", "db");
    expect([code, stdout]).toEqual([
      1,
      expect.stringMatching(/main -> out +\d{4}-.*\n.*bus -> rabbit +no +.*ECONNREFUSED/),
    ]);
  },
);

test("damage suspends the subscription before it, cannot be skipped, and is given up with drop --force", async () => {
  const rig = await createRig();
  await rig.once();
  await rig.project.succeed("suspend", "main");
  for (const id of [1, 2]) {
    await rig.sql(`INSERT INTO t VALUES (${id}, 'note ${id}')`);
    await rig.repcast("run", "--once");
  }
  const path = join(rig.project.folder, "repcast-data/queue.db");
  writeFileSync(path, readFileSync(path, "latin1").replaceAll("note 2", "note 7"), "latin1");
  await rig.project.succeed("resume", "main");
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /is damaged: the checksum fails at change 2/));
  expect(await rig.repcast("resume", "main", "--skip")).toMatchObject(failure(1, /not stuck at an event/));
  await rig.project.succeed("drop", "--force", "main");
  await rig.sql("INSERT INTO t VALUES (3)");
  await rig.once();
  expect(rig.ids()).toEqual([1, 3]);
});
