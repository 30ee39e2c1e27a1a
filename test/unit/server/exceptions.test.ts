import { expect, test } from "vitest";
import { snapshotsAt } from "../../../src/server/delivery/inheritance.js";
import { muster } from "../../../src/server/roster.js";
import { ORDERS, TRANSACTION } from "../render/harness.js";
import { staged, transactionId } from "./stage.js";

const RETRY_ALL = { kind: "retry-exceptions", choice: { subscription: null }, force: false };
const skipping = (log, settings = {}) => staged(log, { settings: { onError: "skip", ...settings } });
const left = (agent) => [...agent.queue.exceptions.all(null)].map(({ event, requeued }) => [event, requeued]);

test.each(["change", "transaction"])("per %s, exceptions of one row are retried together, in order", async (per) => {
  const { agent, destination } = await skipping([["poison", "poison"], ["poison"]], { per });
  const events = left(agent).map(([event]) => event);
  destination.refused = "nothing";
  await agent.ask(RETRY_ALL);
  expect([destination.visible, left(agent)]).toEqual([events, []]);
});

test("a replay is another try: what it delivers is no exception any more, and what fails again still is", async () => {
  const { agent, destination } = await skipping([["poison"], ["poison again"]]);
  destination.refused = "again";
  await agent.ask({ kind: "replay", since: "earliest" });
  expect([destination.visible, left(agent)]).toEqual([[`${transactionId(0)}:0`], [[`${transactionId(1)}:0`, null]]]);
});

test("what came before a takeover is neither replayed nor retried without force", async () => {
  const log = [["poison", "a"]];
  const { agent, destination } = await skipping(log);
  agent.queue.flush();
  const folder = agent.copy();
  await agent.end();
  const heir = (await staged(log, { destination, folder, isHeir: true })).agent;
  await expect(heir.ask(RETRY_ALL)).rejects.toThrow(/does not have all the changes that came after it/);
  await expect(heir.ask({ kind: "replay", since: { timeMs: 0 } })).rejects.toThrow(/history does not reach/);
  expect(await heir.ask({ kind: "replay", since: "earliest" })).toEqual([expect.stringContaining("nothing to replay")]);
});

test.each([
  [{}, undefined, ['"secret"']],
  [{ mask: ["note"] }, undefined, ['"secret"']],
  [{ hash: ["id"], hashKey: "k" }, undefined, ["null"]],
  [{ include: ["note"] }, undefined, ["null"]],
  [{}, "note = 'secret'", ['"secret"']],
  [{ mask: ["note"] }, "note = 'secret'", []],
])("under the column rules %j and --where %s, a mark holds the places %j", async (columns, condition, places) => {
  const { agent } = await staged([], { settings: { columns } });
  const { queue } = agent;
  queue.saveRoster("main", muster(agent.duty.post.subscription, [ORDERS]).roster);
  queue.scans.order({ subscription: "main", run: "r", tables: [ORDERS], condition });
  const step = { source: "db", changes: [], rowsRead: 1, next: "secret", transactionAt: () => TRANSACTION };
  queue.scans.advance(queue.scans.pending("main")[0], step);
  expect(snapshotsAt(queue, "main", 0).remainders.map(({ place }) => place)).toEqual(places);
});
