// A commit that waits for a replica is in the log, but no SELECT sees it. A snapshot must not send the row as it was.
import { expect, onTestFinished, test } from "vitest";
import { startMariadb, startMysql, startPostgres } from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { createRig, eventually, KEYED_TABLE } from "../support/rig.js";

const standbys = (names: string) => [
  `ALTER SYSTEM SET synchronous_standby_names = '${names}'`,
  "SELECT pg_reload_conf()",
];
const MYSQL = {
  setUp: ["INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so'"],
  hold: ["SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON"],
  free: ["SET GLOBAL rpl_semi_sync_source_enabled = OFF"],
};

test.each([
  {
    name: "PostgreSQL",
    start: () => startPostgres(),
    setUp: [],
    hold: [...standbys("absent"), "SELECT pg_sleep(0.5)"],
    free: standbys(""),
  },
  ...inFullRun(
    { name: "MySQL", start: () => startMysql(), ...MYSQL },
    { name: "MySQL without GTIDs", start: () => startMysql({ settings: { gtid_mode: "OFF" } }), ...MYSQL },
    {
      name: "MariaDB",
      start: () => startMariadb(),
      setUp: ["SET GLOBAL rpl_semi_sync_master_wait_point = AFTER_SYNC, GLOBAL rpl_semi_sync_master_timeout = 600000"],
      hold: ["SET GLOBAL rpl_semi_sync_master_enabled = ON"],
      free: ["SET GLOBAL rpl_semi_sync_master_enabled = OFF"],
    },
  ),
])("on $name, a snapshot waits for a delivered commit to be visible", async ({ name, start, setUp, hold, free }) => {
  const server = await start();
  onTestFinished(() => server.stop());
  const rig = await createRig(`${KEYED_TABLE}; INSERT INTO t VALUES (1, 'stale')`, {
    serverUrl: server.url,
    outlivesServer: true,
  });
  const agent = await rig.run();
  for (const sql of [...setUp, ...hold]) await rig.sql(sql);
  const writing = rig.sql("UPDATE t SET note = 'fresh'", "writer");
  await eventually(() => expect(rig.events()).toEqual(["update 1"]));
  expect(await rig.sql("SELECT note FROM t")).toEqual([{ note: "stale" }]);

  await rig.project.succeed("snapshot", "main", "--no-wait");
  await eventually(async () => expect((await rig.subscriptionStatus()).snapshot.reason).toContain("waits for"));
  // A new agent has not seen that commit pass, and must wait all the same.
  await agent.stop("SIGKILL");
  const next = rig.project.start("run");
  await eventually(() => expect(next.output.stderr).toMatch(name === "MySQL" ? /has not committed/ : /waits for/));
  for (const sql of free) await rig.sql(sql);
  await writing;
  await eventually(() => expect(rig.changes().at(-1).op).toBe("snapshot"));
  expect(rig.changes().filter((change) => change.new.note !== "fresh")).toEqual([]);
});
