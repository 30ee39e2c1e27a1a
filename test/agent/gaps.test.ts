import { cpSync, rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { loadConfig } from "../../src/config/load.js";
import { peek } from "../../src/queue/view.js";
import { survey } from "../../src/server/survey.js";
import { visitSource } from "../../src/server/visit.js";
import { CHURNED_TABLE, Churn, fill } from "../../tools/ordeal/churn.js";
import { ScratchDatabase } from "../../tools/scratch/database.js";
import { startPostgres } from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { createRig, eventually, failure, KEYED_TABLE } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const dropSlot = (rig) => rig.sql(`SELECT pg_drop_replication_slot('${rig.slot}')`);
const dataOf = (rig) => join(rig.project.folder, "repcast-data");

describe("a gap stops the reader until it is accepted", () => {
  test("when the slot is dropped, and what is queued is still delivered", async () => {
    const rig = await createRig();
    await rig.once();
    rig.project.write("blocked", "");
    rig.configure({ connections: { out: "file:blocked/out.jsonl" } });
    await rig.sql("INSERT INTO t VALUES (1)");
    expect((await rig.repcast("run", "--once", "--timeout", "2s")).code).toBe(1);
    await dropSlot(rig);
    await rig.sql("INSERT INTO t VALUES (2)");
    rig.configure();
    expect(await rig.repcast("run")).toMatchObject(failure(1, /is gone, with the log after.*accept-gap/));
    expect(rig.ids()).toEqual([1]);
    await rig.project.succeed("accept-gap", "db");
    await rig.sql("INSERT INTO t VALUES (3)");
    await rig.once();
    expect(rig.ids()).toEqual([1, 3]);
  });

  test("when the data folder is lost, and what the slot still has is not given up", async () => {
    const rig = await createRig();
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (1)");
    rmSync(dataOf(rig), { recursive: true });
    expect(await rig.repcast("run")).toMatchObject(failure(1, /this data folder has no record of it.*accept-gap db/));
    await rig.project.succeed("accept-gap", "db", "--snapshot");
    await rig.once();
    expect(rig.events()).toEqual(["insert 1", "snapshot 1"]);
  });

  slowTest("when the data folder is lost, and the slot has a name of the user's", async () => {
    const rig = await createRig();
    rig.configure({ connections: { db: { url: rig.database.url, slot: rig.database.name } } });
    await rig.once();
    rmSync(dataOf(rig), { recursive: true });
    expect(await rig.repcast("run")).toMatchObject(failure(1, /this data folder has no record of it/));
  });

  slowTest("when a table was out of a DBA's publication for a while", async () => {
    const rig = await createRig(`${KEYED_TABLE}; CREATE PUBLICATION theirs FOR TABLE t`);
    rig.configure({ connections: { db: { url: rig.database.url, publication: "theirs" } } });
    await rig.once();
    await rig.sql("ALTER PUBLICATION theirs DROP TABLE t");
    await rig.sql("INSERT INTO t VALUES (1)");
    await rig.sql("ALTER PUBLICATION theirs ADD TABLE t");
    await rig.sql("INSERT INTO t VALUES (2)");
    expect(await rig.repcast("run")).toMatchObject(failure(1, /somebody stopped publishing .* for public.t/));
    await rig.project.succeed("accept-gap", "db");
    await rig.once();
    expect(rig.ids()).toEqual([2]);
    // A new column list replaces the entry too, but leaves no moment without one.
    await rig.sql("ALTER PUBLICATION theirs SET TABLE t (id, note)");
    await rig.once();
  });

  slowTest("when a publication was narrowed for a while, even after a restart", async () => {
    const rig = await createRig();
    const agent = await rig.run();
    await rig.sql(`ALTER PUBLICATION ${rig.slot} SET (publish = 'delete')`);
    await rig.sql("INSERT INTO t VALUES (1)");
    expect((await agent.ended).code).toBe(1);
    await rig.sql(`ALTER PUBLICATION ${rig.slot} SET (publish = 'insert, update, delete, truncate')`);
    await rig.sql("INSERT INTO t VALUES (2)");
    expect(await rig.repcast("run")).toMatchObject(failure(1, /was dropped or altered/));
    await rig.project.succeed("accept-gap", "db");
    await rig.once();
    expect(rig.ids()).toEqual([2]);
  });

  test("when the data folder is an old copy", async () => {
    const rig = await createRig();
    await rig.once();
    cpSync(dataOf(rig), `${dataOf(rig)}.old`, { recursive: true });
    await rig.sql("INSERT INTO t VALUES (1)");
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (2)");
    rig.configure({ data: "repcast-data.old" });
    expect(await rig.repcast("run")).toMatchObject(failure(1, /past the queue's/));
    await rig.project.succeed("accept-gap", "db");
    await rig.once();
    expect(rig.ids()).toEqual([1, 2]);
  });

  test("when a publication is made again", async () => {
    const rig = await createRig();
    await rig.once();
    await rig.sql(`DROP PUBLICATION ${rig.slot}; CREATE PUBLICATION ${rig.slot} FOR TABLE t`);
    expect(await rig.repcast("run")).toMatchObject(failure(1, /publication .* was dropped/));
    await rig.project.succeed("accept-gap", "db");
    await rig.sql("INSERT INTO t VALUES (1); UPDATE t SET note = ''");
    await rig.once();
    expect(rig.events()).toEqual(["insert 1", "update 1"]);
  });

  test("when the URL leads to another database", async () => {
    const rig = await createRig();
    await rig.once();
    const other = await ScratchDatabase.create(process.env.POSTGRES_URL);
    onTestFinished(() => other.drop());
    await other.query(`${KEYED_TABLE}; INSERT INTO t VALUES (1)`);
    rig.configure({ connections: { db: other.url } });
    for (const args of [["run"], ["teardown", "db"]]) {
      expect(await rig.repcast(...args)).toMatchObject(failure(1, /but the queue was read from/));
    }
    await rig.project.succeed("accept-gap", "db");
    await other.query("INSERT INTO t VALUES (2)");
    await rig.once();
    expect(rig.events()).toEqual(["insert 2"]);
    rig.configure();
    await rig.project.succeed("teardown", "db", "--force");
    expect((await rig.status()).readers).toMatchObject([{ position: null }]);
  });
});

slowTest("a running agent accepts one source's gap, and refuses to skip where there is none", async () => {
  const [rig, other] = [await createRig(), await createRig()];
  const side = rig.subscription({ from: { connection: "other", tables: ["t"] }, to: "side" });
  const connections = { other: other.database.url, side: "file:side.jsonl" };
  rig.configure({ connections, subscriptions: { main: rig.subscription(), side } });
  await rig.once();
  await dropSlot(rig);
  await rig.sql("INSERT INTO t VALUES (1)");
  await rig.run();
  await eventually(async () => expect((await rig.readerStatus()).state).toBe("suspended"));
  expect(await rig.repcast("accept-gap", "other")).toMatchObject(failure(1, /there is no gap/));
  expect(await rig.repcast("accept-gap", "bd")).toMatchObject(failure(2, /nothing reads a source named bd/));
  await rig.project.succeed("accept-gap", "db", "--snapshot");
  await other.sql("INSERT INTO t VALUES (2)");
  await eventually(() => expect([rig.events(), rig.events("side.jsonl")]).toEqual([["snapshot 1"], ["insert 2"]]));
});

slowTest("a source that is being read under load shows no gap to a visitor", async () => {
  const rig = await createRig(CHURNED_TABLE);
  await rig.run();
  await fill(rig.database, 100);
  const churn = new Churn(rig.database, 100);
  for (let round = 0; round < 3; round++) {
    await rig.project.succeed("check");
    expect(await rig.repcast("accept-gap", "db")).toMatchObject(failure(1, /there is no gap/));
  }
  await churn.stop();
});

test.each([...inFullRun("14"), "18"])(
  "on PostgreSQL %s, a DBA's slot that is older than its publication is a gap, and is not dropped",
  async (version) => {
    const server = await startPostgres({ version });
    onTestFinished(() => server.stop());
    const rig = await createRig(KEYED_TABLE, { serverUrl: server.url, outlivesServer: true });
    await rig.sql("SELECT pg_create_logical_replication_slot('theirs', 'pgoutput')");
    await rig.sql("INSERT INTO t VALUES (1)");
    await rig.sql("CREATE PUBLICATION theirs FOR TABLE t");
    rig.configure({ connections: { db: { url: rig.database.url, slot: "theirs" } } });
    expect(await rig.repcast("run")).toMatchObject(failure(1, /when the publication did not exist.*accept-gap/));
    await rig.project.succeed("accept-gap", "db");
    await rig.sql("INSERT INTO t VALUES (2)");
    await rig.once();
    expect(rig.ids()).toEqual([2]);
    expect((await rig.project.succeed("teardown", "db")).stdout).toContain("Left the slot theirs");
  },
);

test("a table that leaves the publication between the survey and the set-up is a gap, and is not put back", async () => {
  const rig = await createRig();
  await rig.once();
  const { subscriptions } = await loadConfig(join(rig.project.folder, "repcast.yaml"));
  const bookmark = peek(dataOf(rig), (queue) => queue.bookmark("db"));
  const preparing = visitSource(subscriptions[0].source, async (reader) => {
    const { captured, errors } = await survey(reader, subscriptions, bookmark);
    expect(errors).toEqual([]);
    await rig.sql(`ALTER PUBLICATION ${rig.slot} DROP TABLE t`);
    return reader.prepare(captured, bookmark, () => undefined);
  });
  await expect(preparing).rejects.toThrow(/the publication has lost .* for public.t/);
  expect(await rig.sql("SELECT tablename FROM pg_publication_tables")).toEqual([]);
  expect(await rig.repcast("run")).toMatchObject(failure(1, /somebody stopped publishing .* for public.t/));
});
