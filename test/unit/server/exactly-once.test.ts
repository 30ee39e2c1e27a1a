import { setImmediate as nextTurn } from "node:timers/promises";
import fc from "fast-check";
import { describe, expect, test, vi } from "vitest";
import { UNAVAILABLE } from "../../../src/model/change.js";
import { IS_FULL_RUN } from "../../support/matrix.js";
import { ORDERS, TRANSACTION } from "../render/harness.js";
import { ATOMIC_BYTES, FakeJournal, StagedAgent, staged, subscriptionTo, transactionId } from "./stage.js";

// Backoff would only make these slow.
vi.mock("node:timers/promises", async (original) => {
  const timers = await original();
  return { ...timers, setTimeout: (_, value, options) => timers.setImmediate(value, options) };
});

const LARGE = "x".repeat(200_000);
const notes = fc.array(fc.constantFrom("a", "a", "a", "filtered", "poison", LARGE), { minLength: 1, maxLength: 7 });
const step = fc.oneof(
  { weight: 5, arbitrary: fc.record({ do: fc.constant("commit"), notes, turns: fc.nat(6) }) },
  { weight: 2, arbitrary: fc.record({ do: fc.constant("fail"), at: fc.constantFrom("write", "commit", "answer") }) },
  {
    weight: 3,
    arbitrary: fc.record({ do: fc.constantFrom("kill", "back up", "restore", "take over"), back: fc.nat(4) }),
  },
);

const isSent = (note: string) => note !== "filtered" && note !== "poison";
const idsIn = (log: string[][]) =>
  log.flatMap((all, index) =>
    all.flatMap((note, ordinal) => (isSent(note) ? `${transactionId(index)}:${ordinal}` : [])),
  );
const transactionOf = (id: string) => id.slice(0, id.lastIndexOf(":"));

/** Plays the steps, and returns the agent that has delivered everything in the end. */
async function play(steps, log, destination, subscription) {
  let agent = new StagedAgent(subscription, log);
  let backup: string | undefined;
  for (const one of steps) {
    if (one.do === "commit") {
      log.push(one.notes);
      agent.read();
      for (let turn = 0; turn < one.turns; turn++) await nextTurn();
    } else if (one.do === "fail") destination.faults.push(one.at);
    else if (one.do === "back up") backup = agent.copy();
    else {
      const folder = agent.copy();
      const next = agent.queue.changesAfter("db", agent.duty.post.cursor.checkpoint.sequence)[0];
      const released = next
        ? Number(next.transaction.position.slice(2)) - 1
        : Number(agent.queue.bookmark("db").position);
      await agent.end();
      const heir = { read: Math.max(0, released - one.back), isHeir: true };
      const restored = one.do === "restore" && backup;
      agent = new StagedAgent(subscription, log, one.do === "take over" ? heir : { folder: restored || folder });
      if (restored || one.do === "take over") backup = undefined;
    }
  }
  await agent.settle();
  return agent;
}

test("through failures, kills, restored folders and takeovers, each change shows once, and each transaction whole", async () => {
  const property = fc.asyncProperty(fc.array(step, { minLength: 5, maxLength: 25, size: "max" }), async (steps) => {
    const [log, destination] = [[], new FakeJournal()];
    const agent = await play(steps, log, destination, await subscriptionTo(destination, { onError: "skip" }));
    const { cursor } = agent.duty.post;
    agent.queue.flush();
    const counts = [cursor.delivered, agent.queue.exceptions.count("main")];
    await agent.end();

    expect(destination.visible).toEqual(idsIn(log));
    for (const [index, all] of log.entries()) {
      const commits = destination.commits.filter((ids) => ids.some((id) => transactionOf(id) === transactionId(index)));
      if (all.join("").length <= ATOMIC_BYTES) expect(commits.length).toBeLessThan(2);
    }
    if (steps.every((one) => one.do !== "take over" && one.do !== "restore"))
      expect(counts).toEqual([idsIn(log).length, log.flat().filter((note) => note === "poison").length]);
  });
  await fc.assert(property, { seed: 20_400_505, numRuns: IS_FULL_RUN ? 300 : 30 });
}, 600_000);

test("under per: transaction, the parts go on where they were", async () => {
  const clean = step.filter(({ notes }) => !notes?.includes("poison"));
  const property = fc.asyncProperty(fc.array(clean, { minLength: 5, maxLength: 25, size: "max" }), async (steps) => {
    const deliver = async (some) => {
      const destination = new FakeJournal();
      await (await play(some, [], destination, await subscriptionTo(destination, { per: "transaction" }))).end();
      return destination.visible;
    };
    expect(await deliver(steps)).toEqual(await deliver(steps.filter((one) => one.do === "commit")));
  });
  await fc.assert(property, { seed: 20_400_506, numRuns: IS_FULL_RUN ? 100 : 8 });
}, 600_000);

test("a refusal holds back its whole transaction and no earlier one, until it is skipped", async () => {
  const log = [["a"], ["a", "a"], ["a", "poison", "a"], ["a"]];
  const { agent, destination } = await staged(log);
  expect([agent.health.state, destination.visible]).toEqual(["suspended", idsIn(log.slice(0, 2))]);
  await agent.duty.whileStopped(() => agent.queue.controls.skipBlocker("main"));
  await vi.waitFor(() => expect(destination.visible).toEqual(idsIn(log)));
  expect([...agent.queue.exceptions.all("main")]).toMatchObject([{ event: `${transactionId(2)}:1` }]);
});

test("a transaction far past the stated size takes several commits, and one that gives no message takes none", async () => {
  const log = [Array(20).fill(LARGE)];
  const { agent, destination } = await staged(log);
  const { length } = destination.commits;
  expect(destination.commits.filter((ids) => ids.length > 0).length).toBeGreaterThan(1);
  log.push(["filtered"]);
  await agent.settle();
  expect([destination.commits.length, destination.visible]).toEqual([length, idsIn(log)]);
});

test("the mark of another database passes over nothing", async () => {
  const { destination } = await staged([["a"], ["a"], ["a"]]);
  destination.mark.progress = destination.mark.progress.replaceAll("7:0/", "8:0/");
  destination.commits = [];
  const log = [["a"], ["a"], ["a"], ["a"]];
  await staged(log, { destination });
  expect(destination.visible).toEqual(idsIn(log));
});

test("an agent that finds another's mark where its own was is fenced for good, and the other goes on", async () => {
  const log = [["a"]];
  const { agent: stale, destination } = await staged(log, { acknowledge: "queued" });
  const { agent: fresh } = await staged(log, { acknowledge: "queued", destination });
  log.push(["a"]);
  await stale.settle();
  expect(stale.health).toMatchObject({ state: "suspended", lastError: { message: expect.stringMatching(/fenced/) } });
  await fresh.settle();
  expect(destination.visible).toEqual(idsIn(log));
});

test("a mark that cannot be read suspends the subscription", async () => {
  const destination = Object.assign(new FakeJournal(), { mark: { progress: '{"format":2}', snapshots: "{}" } });
  const { agent } = await staged([["a"]], { destination });
  expect([agent.health.lastError.message, destination.visible]).toEqual([expect.stringMatching(/newer Repcast/), []]);
});

test("a mark that claims a place which a restored folder never reached passes over nothing", async () => {
  const log = [["a"]];
  const { agent, destination } = await staged(log);
  agent.queue.flush();
  const folder = agent.copy();
  agent.queue.scans.order({ subscription: "main", run: "r", tables: [ORDERS] });
  const changes = Array(3).fill({ op: "snapshot", table: ORDERS, old: null, new: ["1", "filtered"] });
  const step = { source: "db", changes, rowsRead: 3, next: null, transactionAt: () => TRANSACTION };
  agent.queue.scans.advance(agent.queue.scans.pending("main")[0], step);
  await agent.settle();
  destination.mark = undefined;
  await agent.ask({ kind: "resume" });
  await agent.end();
  const restored = await staged(log, { destination, folder });
  log.push(["a"], ["a"]);
  await restored.agent.settle();
  expect(destination.visible).toEqual(idsIn(log));
});

test("where messages show before their commit, those before a suspension are committed", async () => {
  const destination = Object.assign(new FakeJournal(), { isAtomic: false });
  const { agent } = await staged([["a", UNAVAILABLE]], { destination });
  expect([agent.health.state, destination.visible]).toEqual(["suspended", [`${transactionId(0)}:0`]]);
});

describe("a takeover", () => {
  const REPLAY = { kind: "replay", since: "earliest" };

  test("within a replay that it cannot finish suspends the subscription until it is resumed", async () => {
    const log = [["a"], ["b"]];
    const { agent, destination } = await staged(log);
    destination.refused = '"b"';
    await agent.ask(REPLAY);
    await agent.end();
    log.push(["c"]);
    const heir = (await staged(log, { destination, read: 2, isHeir: true })).agent;
    expect(heir.health.lastError.message).toMatch(/cut a replay short.*repcast snapshot main.*repcast resume main/);
    await heir.ask({ kind: "resume" });
    expect(destination.visible).toEqual([0, 1, 0, 2].map((index) => `${transactionId(index)}:0`));
  });

  test("after a replay that ended among filtered changes goes on", async () => {
    const log = [["a"], ["filtered"]];
    const { agent, destination } = await staged(log);
    await agent.ask(REPLAY);
    await agent.end();
    expect((await staged(log, { destination, read: 2, isHeir: true })).agent.health.state).toBe("running");
  });
});
