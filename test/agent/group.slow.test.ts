import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { BUSES, placeOn, projectWith } from "../support/buses.js";
import { createReplica, linesOf } from "../support/replicas.js";
import { createRig, eventually } from "../support/rig.js";

const TABLE = "CREATE TABLE t (id int PRIMARY KEY, version int)";
/** Notes each version that a row gets, and who wrote it. */
const WITNESS = `CREATE TABLE seen (id int, version int, writer text);
  CREATE FUNCTION note() RETURNS trigger LANGUAGE plpgsql AS
    $$ BEGIN INSERT INTO seen VALUES (NEW.id, NEW.version, current_setting('application_name')); RETURN NEW; END $$;
  CREATE TRIGGER note AFTER INSERT OR UPDATE ON t FOR EACH ROW EXECUTE FUNCTION note()`;
const ROWS = 60;

const partitionsOf = ({ output }) =>
  JSON.parse([...output.stderr.matchAll(/reading the partitions (\[.*?\])/g)].at(-1)?.[1] ?? "null");
const untilShared = (agents) =>
  eventually(
    () => expect(agents.map((agent) => partitionsOf(agent)?.length)).toEqual(agents.map(() => 6 / agents.length)),
    60_000,
  );

async function relayed() {
  const [replica, place] = [await createReplica("PostgreSQL"), placeOn("kafka")];
  await replica.query(`${TABLE}; ${WITNESS}`);
  const rig = await createRig(TABLE);
  const relay = rig.subscription({ to: { ...place, create: { partitions: 6 } } });
  rig.configure({ connections: BUSES, subscriptions: { relay } });
  await rig.run();
  await rig.sql(`INSERT INTO t SELECT generate_series(1, ${ROWS}), 0`);
  await eventually(async () => expect((await rig.subscriptionStatus("relay")).delivered).toBe(ROWS));
  const member = (name: string) =>
    projectWith({
      connections: { kafka: { url: BUSES.kafka, timeout: "6s" }, replica: `${replica.url}?application_name=${name}` },
      subscriptions: { load: { from: { ...place, group: place.topic, format: "json", tables: ["t"] }, to: "replica" } },
    });
  let isWriting = true;
  const writing = (async () => {
    for (; isWriting; await sleep(100)) await rig.sql("UPDATE t SET version = version + 1");
  })();
  async function expectEqual() {
    isWriting = false;
    await writing;
    const rows = await linesOf(rig.database, "TABLE t");
    await eventually(async () => expect(await replica.lines("TABLE t")).toEqual(rows), 60_000);
    const [{ versions }] = await rig.sql("SELECT sum(version + 1)::text AS versions FROM t");
    expect(await replica.lines("SELECT count(DISTINCT (id, version)) FROM seen")).toEqual([versions]);
    return rows;
  }
  return { replica, member, expectEqual };
}

test("three agents share a group and one is killed: nothing is lost, and the replica ends equal", async () => {
  const { replica, member, expectEqual } = await relayed();
  const projects = ["a", "b", "c"].map(member);
  const agents = projects.map((project) => project.start("run"));
  await untilShared(agents);
  await eventually(async () =>
    expect(await replica.lines("SELECT DISTINCT writer FROM seen")).toEqual(["a", "b", "c"]),
  );
  expect(await replica.lines("SELECT count(*) = count(DISTINCT (id, version)) FROM seen")).toEqual(["true"]);
  // It dies with a backlog in its queue.
  await projects[0].succeed("suspend", "load");
  await sleep(1000);
  await agents[0].stop("SIGKILL");
  await untilShared(agents.slice(1));
  const rows = await expectEqual();

  await projects[0].succeed("resume", "load");
  await untilShared([projects[0].start("run"), ...agents.slice(1)]);
  await sleep(1000);
  expect(await replica.lines("TABLE t")).toEqual(rows);
}, 240_000);

test("a partition stays with an agent that holds its events, and one that was frozen sends nothing stale", async () => {
  const { replica, member, expectEqual } = await relayed();
  const [first, second] = ["a", "b"].map(member);
  const holder = first.start("run");
  await untilShared([holder]);
  await first.succeed("suspend", "load");
  await sleep(500);
  const joiner = second.start("run");
  await sleep(4000);
  expect(partitionsOf(joiner)).toBeNull();
  await first.succeed("resume", "load");
  await untilShared([holder, joiner]);

  holder.child.kill("SIGSTOP");
  await untilShared([joiner]);
  const rows = await expectEqual();
  holder.child.kill("SIGCONT");
  await untilShared([holder, joiner]);
  await sleep(1000);
  expect(await replica.lines("TABLE t")).toEqual(rows);
}, 240_000);
