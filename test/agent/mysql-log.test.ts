import { afterAll, describe, expect, test } from "vitest";
import { startMariadb, startMysql } from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { createRig } from "../support/rig.js";
import { slowTest } from "../support/slow.js";
import { serverForSuite } from "../support/suite-server.js";
import { MYSQL_CASES } from "./mysql-log-cases.js";
import { playCase, validatePlayed } from "./play-case.js";

// A reader gets its whole server's log, so each suite has a server to itself.
describe.each([
  ...inFullRun([
    "MySQL 8.0.21, with no GTIDs or checksums",
    () => startMysql({ version: "8.0.21", settings: { gtid_mode: "OFF", binlog_checksum: "NONE" } }),
  ]),
  ...inFullRun(["MySQL 8.4", () => startMysql({ version: "8.4" })]),
  ["MySQL 9", () => startMysql({ version: "9" })],
  ["MariaDB, which compresses", () => startMariadb({ settings: { log_bin_compress: "ON" } })],
])("on %s", (name, start) => {
  const server = serverForSuite(start);

  afterAll(validatePlayed);

  test.each(MYSQL_CASES.filter(({ on }) => !on || on.test(name)).map((one) => [one.name, one]))("%s", (_name, given) =>
    playCase(server.url, given),
  );

  slowTest("an event larger than a packet of the protocol arrives whole, with the time of its commit", async () => {
    const rig = await createRig("CREATE TABLE t (id int PRIMARY KEY, s longblob)", {
      serverUrl: server.url,
      asShipped: true,
    });
    await rig.once();
    const secondMs = Math.floor(Date.now() / 1000) * 1000;
    // Random bytes stay large when the server compresses them.
    await rig.sql(`SET group_concat_max_len = 99999999; INSERT INTO t SELECT 1, GROUP_CONCAT(RANDOM_BYTES(1000 + 0 * a.n) SEPARATOR '') FROM
      (WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 132) SELECT x.n FROM s x, s y) a; INSERT INTO t VALUES (2, '')`);
    const [{ s }] = await rig.sql("SELECT s FROM t WHERE id = 1");
    await rig.once();
    const [large, next] = rig.changes();
    expect([s.length > 2 ** 24, large.new.s === s.toString("base64"), next.key]).toEqual([true, true, { id: 2 }]);
    expect(Date.parse(next.commitTime)).toBeGreaterThanOrEqual(secondMs);
    expect(Date.parse(next.commitTime)).toBeLessThanOrEqual(Date.now());
  });
});
