import { rmSync } from "node:fs";
import { describe, expect, onTestFinished, test } from "vitest";
import { CHURNED_TABLE, Churn, fill } from "../../tools/ordeal/churn.js";
import { foldAgainst } from "../../tools/ordeal/fold.js";
import { logs, rigOfAgents } from "../support/agents.js";
import { startProxy } from "../support/proxy.js";
import { eventually, KEYED_TABLE, reload, UNLIKE_SOURCES, viaPort } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const TAKEOVER_MS = 10_000;

describe.each(UNLIKE_SOURCES)("on %s, with acknowledge: delivered", (name, serverUrl) => {
  test("the standby takes over from a killed agent whose folder is gone, with all that it had not delivered", async () => {
    const { rig, path, start } = await rigOfAgents(serverUrl, CHURNED_TABLE);
    const first = start("a");
    await logs(first, "reading the log");
    await fill(rig.database, 500);
    const churn = new Churn(rig.database, 500);
    await eventually(() => expect(rig.events("a.jsonl").length).toBeGreaterThan(600));
    await first.stop();
    // From here on, it reads the log and can deliver nothing.
    const active = start("a", { isStuck: true });
    await logs(active, "reading the log");
    const standby = start("b");
    await logs(standby, "waits as a standby");
    const { readers, subscriptions } = JSON.parse((await start("b", { args: ["status", "--json"] }).ended).stdout);
    expect([...readers, ...subscriptions]).toMatchObject([{ state: "standby" }, { state: "standby" }]);
    const stuck = JSON.parse((await start("a", { args: ["status", "--json"] }).ended).stdout);
    expect(stuck.subscriptions[0].backlog).toBeGreaterThan(0);
    expect(rig.messages("b.jsonl")).toEqual([]);

    await active.stop("SIGKILL");
    rmSync(path("a"), { recursive: true });
    await eventually(() => expect(rig.messages("b.jsonl")).not.toEqual([]), TAKEOVER_MS);
    await churn.stop();
    await standby.stop();
    expect((await start("b", { args: ["run", "--once"] }).ended).code).toBe(0);
    expect((await foldAgainst(rig.database, path("a.jsonl"), path("b.jsonl"))).differences).toEqual([]);
    // It went on from what was delivered, and not from the beginning.
    const delivered = new Set(rig.messages("a.jsonl").map(({ id }) => id));
    expect(rig.messages("b.jsonl").filter(({ id }) => delivered.has(id)).length).toBeLessThan(delivered.size - 500);
  });

  slowTest(
    "an agent that is cut off lets go before the standby starts, and never sends its stale backlog",
    async () => {
      const { rig, path, start, insert } = await rigOfAgents(serverUrl, KEYED_TABLE, { timeout: "3s" });
      const proxy = await startProxy(Number(new URL(serverUrl).port));
      onTestFinished(() => proxy.close());
      const url = viaPort(rig.database.url, proxy.port);
      const first = start("a", { url, isStuck: true });
      await logs(first, "reading the log");
      const second = start("b");
      await logs(second, "waits as a standby");
      await insert(1);
      await logs(first, "retrying");
      expect(await reload(first)).toContain("reloaded the configuration");
      expect(second.output.stderr).not.toContain("taking over");

      proxy.stall();
      await eventually(() => expect(rig.ids("b.jsonl")).toEqual([1]));
      rmSync(path("blocked"));
      await rig.sql("DELETE FROM t");
      await eventually(() => expect(rig.events("b.jsonl")).toEqual(["insert 1", "delete 1"]));
      proxy.cut();
      await proxy.accept();
      await logs(first, "waits as a standby");
      await second.stop();
      await insert(2);
      await eventually(() => expect(rig.events("blocked/a.jsonl")).toEqual(["insert 2"]));
    },
  );

  test("run --once needs no data folder from the run before", async () => {
    const { rig, start, insert } = await rigOfAgents(serverUrl);
    const once = async (agent: string, options = {}) =>
      (await start(agent, { args: ["run", "--once", "--timeout", "3s"], ...options }).ended).code;
    expect(await once("a")).toBe(0);
    await insert(1);
    expect(await once("b")).toBe(0);
    await insert(2);
    expect(await once("c", { isStuck: true })).toBe(1);
    expect(await once("d")).toBe(0);
    expect([rig.ids("b.jsonl"), rig.ids("d.jsonl")]).toEqual([[1], [2]]);
  });

  if (name === "PostgreSQL") return;

  test("a prepared XA transaction survives the loss of the folder", async () => {
    const { rig, start, insert } = await rigOfAgents(serverUrl);
    const once = (agent: string) => start(agent, { args: ["run", "--once"] }).ended;
    const xid = `'${rig.database.name}'`;
    await once("a");
    await rig.sql(`XA START ${xid}; INSERT INTO t VALUES (1, ''); XA END ${xid}; XA PREPARE ${xid}`, "xa");
    await insert(2);
    await once("a");
    await rig.sql(`XA COMMIT ${xid}`, "xa");
    expect((await once("b")).code).toBe(0);
    expect([rig.ids("a.jsonl"), rig.ids("b.jsonl")]).toEqual([[2], [2, 1]]);
    expect(rig.messages("b.jsonl")[0].id).toBe(rig.messages("a.jsonl")[0].id);
  });
});
