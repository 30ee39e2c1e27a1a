import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { startMariadb, startMysql } from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { startProxy } from "../support/proxy.js";
import { createRig, eventually, failure, KEYED_TABLE, upTo, viaPort } from "../support/rig.js";
import { slowTest } from "../support/slow.js";
import { serverForSuite } from "../support/suite-server.js";

const TWO_TABLES = `${KEYED_TABLE}; CREATE TABLE other LIKE t`;
describe.each([
  ["MySQL", () => startMysql()],
  ...inFullRun(["MySQL without GTIDs", () => startMysql({ settings: { gtid_mode: "OFF" } })]),
  ...inFullRun(["MariaDB", () => startMariadb()]),
])("on %s", (name, start) => {
  const server = serverForSuite(start);
  const newRig = (setup = TWO_TABLES) => createRig(setup, { serverUrl: server.url });

  async function viaProxy(rig, options?) {
    const proxy = await startProxy(server.port, options);
    onTestFinished(() => proxy.close());
    rig.configure({
      connections: { db: { url: `${viaPort(rig.database.url, proxy.port)}?ssl-mode=DISABLED`, timeout: "2s" } },
    });
    return proxy;
  }

  /** Starts a new file and purges the others, which the server does only once nothing needs them. */
  async function purge(rig) {
    await rig.sql("FLUSH BINARY LOGS");
    await eventually(async () => {
      await rig.sql(`PURGE BINARY LOGS TO '${(await rig.sql("SHOW BINARY LOGS")).at(-1).Log_name}'`);
      expect(await rig.sql("SHOW BINARY LOGS")).toHaveLength(1);
    });
    return (await rig.sql("SHOW BINARY LOGS"))[0];
  }

  test("the position follows the log while only other tables are busy, so that purging leaves no gap", async () => {
    const rig = await newRig();
    const agent = await rig.run();
    await rig.sql("INSERT INTO other VALUES (1, '')");
    const { Log_name: file } = await purge(rig);
    await eventually(async () => expect((await rig.readerStatus()).position).toContain(file));
    expect((await rig.readerStatus()).position.includes("(")).toBe(!name.includes("without"));
    await agent.stop("SIGKILL");
    await rig.sql("INSERT INTO t VALUES (2, '')");
    await rig.once();
    expect(rig.ids()).toEqual([2]);
  });

  test("a purged log is a gap, after which accept-gap goes on with a snapshot", async () => {
    const rig = await newRig();
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (1, '')");
    await purge(rig);
    expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /Changes may be missing.*accept-gap/));
    await rig.project.succeed("accept-gap", "db", "--snapshot");
    await rig.sql("INSERT INTO t VALUES (2, '')");
    await rig.once();
    expect(rig.events()).toEqual(["insert 2", "snapshot 1", "snapshot 2"]);
  });

  test("a log that was reset is a gap, even once it has grown to the same size", async () => {
    const rig = await newRig();
    const reset = name === "MariaDB" ? "RESET MASTER" : "RESET BINARY LOGS AND GTIDS";
    await rig.sql(reset);
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (1, ''); DO SLEEP(1)");
    await rig.once();
    // The server resets its log only once it has noticed that the last reader has gone.
    for (const { id } of await rig.sql(
      "SELECT id AS id FROM information_schema.processlist WHERE command LIKE 'Binlog Dump%'",
    )) {
      await rig.sql(`KILL ${id}`).catch(() => undefined);
    }
    await eventually(() => rig.sql(reset));
    await rig.sql("INSERT INTO t VALUES (2, ''); INSERT INTO t VALUES (3, '')");
    expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /the log was reset/));
    expect(rig.ids()).toEqual([1]);
  });

  slowTest("the server shuts down with the agent attached, and the agent resumes when it is back", async () => {
    const rig = await newRig();
    await rig.run();
    await rig.sql("INSERT INTO t VALUES (1, '')");
    await rig.database.disconnect();
    await server.halt();
    await eventually(async () => expect((await rig.readerStatus()).state).toBe("retrying"));
    await server.start();
    await rig.sql("INSERT INTO t VALUES (2, '')");
    await eventually(() => expect(rig.ids()).toEqual([1, 2]));
  });

  test("heartbeats keep an idle stream alive, and one that goes silent is replaced", async () => {
    const rig = await newRig();
    const proxy = await viaProxy(rig);
    const agent = await rig.run();
    await rig.sql("DO SLEEP(3)");
    expect(agent.output.stderr).not.toContain("retrying");
    proxy.stall();
    await rig.sql("INSERT INTO t VALUES (1, '')");
    await eventually(() => expect(agent.output.stderr).toContain("silent for 2s"));
    await proxy.accept();
    await eventually(() => expect(rig.ids()).toEqual([1]));
  });

  test("an event that is damaged on its way stops the reader before its transaction", async () => {
    const rig = await newRig();
    await rig.once();
    await rig.sql(
      "INSERT INTO t VALUES (1, 'fine'); BEGIN; INSERT INTO t VALUES (2, 'fine'); INSERT INTO t VALUES (3, 'target'); COMMIT",
    );
    await viaProxy(rig, {
      rewriteAnswer: (chunk) => Buffer.from(chunk.toString("latin1").replaceAll("target", "tArget"), "latin1"),
    });
    expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /transaction .*checksum is wrong/));
    expect(rig.ids()).toEqual([1]);
    rig.configure();
    await rig.once();
    expect(rig.changes().map((change) => change.new.note)).toEqual(["fine", "fine", "target"]);
  });

  test.each([
    ["binlog_format", "SET binlog_format = STATEMENT; UPDATE $TABLE x SET note = 'b'; SET binlog_format = ROW"],
    ["binlog_row_image", "SET binlog_row_image = MINIMAL; UPDATE $TABLE SET note = 'b'; SET binlog_row_image = FULL"],
    [
      "binlog_row_metadata",
      "SET GLOBAL binlog_row_metadata = MINIMAL; UPDATE $TABLE SET note = 'b'; SET GLOBAL binlog_row_metadata = FULL",
    ],
  ])(
    "one write with the wrong %s stops the reader before it, unless nobody takes its table",
    async (setting, write) => {
      const rig = await newRig(`${TWO_TABLES}; INSERT INTO other VALUES (1, 'a')`);
      const agent = await rig.run();
      await rig.sql(`${write.replace("$TABLE", "other")}; INSERT INTO t VALUES (1, 'a')`);
      await rig.sql(`${write.replace("$TABLE", "t")}; INSERT INTO t VALUES (2, 'a')`);
      const stop = failure(1, new RegExp(`${rig.database.name}\\.t\\b.*${setting}`));
      expect(await agent.ended).toMatchObject(stop);
      expect(await rig.repcast("run", "--once")).toMatchObject(stop);
      expect(rig.ids()).toEqual([1]);
    },
  );

  test("check warns of cascades and partitions, whose rows the log omits, and so does the reader", async () => {
    const rig = await newRig(`${KEYED_TABLE}; CREATE TABLE parts (id int) PARTITION BY HASH (id) PARTITIONS 2;
      CREATE TABLE child (id int PRIMARY KEY, FOREIGN KEY (id) REFERENCES t (id) ON DELETE CASCADE)`);
    rig.configure({ subscriptions: { main: rig.subscription({}, ["*"]) } });
    const { stdout } = await rig.project.succeed("check");
    expect(stdout).toMatch(/\.child has a foreign key that cascades.*\.parts is partitioned/s);
    expect(stdout).not.toMatch(/\.t (has|is)/);
    await rig.once();
    await rig.sql(
      "INSERT INTO t VALUES (1, ''); INSERT INTO child VALUES (1); DELETE FROM t; ALTER TABLE parts TRUNCATE PARTITION p0",
    );
    expect((await rig.once()).stderr).toContain("came or went with a whole partition");
    expect(rig.changes().map(({ op, table }) => `${op} ${table}`)).toEqual(["insert t", "insert child", "delete t"]);
  });

  slowTest("a full queue holds the server back past its net_write_timeout, and nothing is lost", async () => {
    const rig = await newRig();
    await rig.sql("SET GLOBAL net_write_timeout = 1");
    onTestFinished(async () => void (await rig.sql("SET GLOBAL net_write_timeout = DEFAULT")));
    rig.project.write("blocked", "");
    rig.configure({ queue: { maxSize: "1MB" }, connections: { out: "file:blocked/out.jsonl" } });
    await rig.run();
    for (const id of upTo(200)) await rig.sql(`INSERT INTO t VALUES (${id}, REPEAT('x', 60000))`);
    await eventually(async () => expect((await rig.readerStatus()).state).toBe("paused"));
    await rig.sql("DO SLEEP(2)");
    expect(await rig.readerStatus()).toMatchObject({ state: "paused", reason: expect.stringContaining("main") });
    expect((await rig.status()).queue.bytes).toBeLessThan(6 * 2 ** 20);
    rmSync(join(rig.project.folder, "blocked"));
    await eventually(() => expect(rig.ids("blocked/out.jsonl")).toEqual(upTo(200)));
  });
});

slowTest("GTIDs are taken up when they are turned on, and given up when they are turned off", async () => {
  const server = await startMysql({ settings: { gtid_mode: "OFF", enforce_gtid_consistency: "ON" } });
  onTestFinished(() => server.stop());
  const rig = await createRig(KEYED_TABLE, { serverUrl: server.url });
  await rig.once();
  let id = 0;
  const pass = async (...modes: string[]) => {
    for (const mode of modes) await rig.sql(`SET GLOBAL gtid_mode = ${mode}; INSERT INTO t VALUES (${++id}, '')`);
    return rig.repcast("run", "--once");
  };
  const hasGtids = async () => (await rig.readerStatus()).position.includes("(");
  expect(await pass("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON")).toMatchObject(
    failure(1, /SET GLOBAL gtid_mode = ON_PERMISSIVE/),
  );
  await pass("ON_PERMISSIVE");
  await pass("ON");
  expect(await hasGtids()).toBe(true);
  await pass("ON_PERMISSIVE", "OFF_PERMISSIVE");
  await pass("OFF");
  expect([await hasGtids(), rig.ids()]).toEqual([false, upTo(8)]);
});

test.each([...inFullRun(["MySQL", "MYSQL_URL", startMysql]), ["MariaDB", "MARIADB_URL", startMariadb]])(
  "a URL that leads to another %s is a gap",
  async (_name, variable, start) => {
    const server = await start();
    onTestFinished(() => server.stop());
    const [rig, stranger] = [
      await createRig(KEYED_TABLE, { serverUrl: server.url }),
      await createRig(KEYED_TABLE, { serverUrl: process.env[variable] }),
    ];
    await rig.sql("INSERT INTO t VALUES (0, 'a history of its own')");
    await rig.once();
    for (const id of upTo(20)) await stranger.sql(`INSERT INTO t VALUES (${id}, '')`);
    rig.configure({ connections: { db: stranger.database.url } });
    expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /Changes may be missing/));
    expect(rig.ids()).toEqual([]);
    await rig.project.succeed("accept-gap", "db");
    await stranger.sql("INSERT INTO t VALUES (21, '')");
    await rig.once();
    expect(rig.ids()).toEqual([21]);
  },
);

slowTest("a commit that waits for a semi-synchronous replica is no gap", async () => {
  const server = await startMysql();
  onTestFinished(() => server.stop());
  const rig = await createRig(KEYED_TABLE, { serverUrl: server.url });
  const first = await rig.run();
  await rig.sql(`INSTALL PLUGIN rpl_semi_sync_source SONAME 'semisync_source.so';
    SET GLOBAL rpl_semi_sync_source_timeout = 600000, GLOBAL rpl_semi_sync_source_enabled = ON`);
  const waiting = rig.sql("INSERT INTO t VALUES (1, '')", "writer");
  await eventually(() => expect(rig.ids()).toEqual([1]));
  await first.stop();
  const second = rig.project.start("run", "--once");
  await eventually(() => expect(second.output.stderr).toContain("has not committed"));
  await rig.sql("SET GLOBAL rpl_semi_sync_source_enabled = OFF");
  await waiting;
  expect([(await second.ended).code, rig.ids()]).toEqual([0, [1]]);
});

test("MariaDB: names in lower case, a type that changes under the agent, and a sequence number that goes back", async () => {
  const server = await startMariadb({ settings: { lower_case_table_names: "1" } });
  onTestFinished(() => server.stop());
  const rig = await createRig("CREATE TABLE T (id binary(16) PRIMARY KEY)", { serverUrl: server.url });
  rig.configure({ connections: { db: rig.database.url.replace("scratch", "SCRATCH") } });
  expect((await rig.repcast("check")).stdout).toContain(`Write ${rig.database.name} in the URL`);
  rig.configure();
  const agent = await rig.run();
  await rig.sql("INSERT INTO T VALUES (REPEAT(x'00', 16))");
  await eventually(() => expect(rig.ids()).toHaveLength(1));
  await rig.sql(
    "TRUNCATE T; ALTER TABLE T MODIFY id uuid; SET gtid_seq_no = 1; INSERT INTO T VALUES (REPEAT(x'00', 16))",
  );
  await eventually(() =>
    expect(rig.ids()).toEqual([`${"A".repeat(22)}==`, undefined, "00000000-0000-0000-0000-000000000000"]),
  );
  expect(agent.output.stderr).toContain("gtid_strict_mode");
});
