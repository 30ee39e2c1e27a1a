import { rmSync } from "node:fs";
import { join } from "node:path";
import { describe, expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { startMariadb, startMysql } from "../../tools/servers/index.js";
import { createRig, eventually, KEYED_TABLE } from "../support/rig.js";
import { serverForSuite } from "../support/suite-server.js";

const withParts = (url: string, parts: object) => Object.assign(new URL(url), parts).href;
const fixesIn = (output: string) => [...output.matchAll(/Run: (.*?;)/g)].map(([, sql]) => sql);

describe.each([
  ["MySQL", startMysql],
  ["MariaDB", startMariadb],
])("on %s", (_name, start) => {
  const server = serverForSuite(() => start({ secure: true }));
  const newRig = () => createRig(KEYED_TABLE, { serverUrl: server.url });

  async function expectDelivery(rig) {
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (1, 'a')");
    await rig.once();
    expect(rig.ids()).toEqual([1]);
  }

  test("the statements that check prints are all that a new user and a default server need", async () => {
    const rig = await newRig();
    const username = uniqueName("it's");
    await rig.sql(`CREATE USER "${username}"@'%' IDENTIFIED BY 'p@ss/w:rd'; SET GLOBAL binlog_row_metadata = MINIMAL,
      GLOBAL binlog_format = MIXED, GLOBAL binlog_row_image = NOBLOB`);
    // Without TLS, a first login by caching_sha2_password takes the server's public key.
    rig.configure({
      connections: {
        db: withParts(rig.database.url, { username, password: "p@ss/w:rd", search: "ssl-mode=DISABLED" }),
      },
    });
    for (const expected of [
      /GRANT SELECT/,
      /binlog_format.*binlog_row_image.*binlog_row_metadata.*GRANT REPLICATION SLAVE/s,
    ]) {
      const { code, stdout } = await rig.repcast("check");
      expect([code, stdout]).toEqual([1, expect.stringMatching(expected)]);
      for (const fix of fixesIn(stdout)) await rig.sql(fix);
    }
    await rig.project.succeed("check");
    await expectDelivery(rig);
  });

  test("a grant on some columns is widened to the table, which is enough to know its JSON", async () => {
    const rig = await createRig("CREATE TABLE t (id int PRIMARY KEY, note json)", { serverUrl: server.url });
    const username = uniqueName("narrow");
    await rig.sql(`CREATE USER ${username} IDENTIFIED BY 'secret'; GRANT SELECT (id) ON t TO ${username};
      GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${username}`);
    rig.configure({ connections: { db: withParts(rig.database.url, { username, password: "secret" }) } });
    await rig.sql(fixesIn((await rig.repcast("check")).stdout).find((fix) => fix.startsWith("GRANT")));
    await rig.once();
    await rig.sql("INSERT INTO t VALUES (1, '[2]')");
    await rig.once();
    expect(rig.changes()[0].new).toEqual({ id: 1, note: [2] });
  });

  test("the documented least privileges serve a snapshot, and one more grant a standby", async () => {
    const rig = await newRig();
    const username = uniqueName("least");
    await rig.sql(`CREATE USER ${username} IDENTIFIED BY 'secret'; GRANT SELECT ON t TO ${username};
      GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${username}; INSERT INTO t VALUES (1, '')`);
    const db = {
      url: withParts(rig.database.url, { username, password: "secret" }),
      tls: { ca: server.certificates.ca },
    };
    const subscriptions = { main: rig.subscription({ snapshot: true }) };
    rig.configure({ connections: { db }, subscriptions });
    await rig.once();
    rig.configure({ connections: { db: { ...db, acknowledge: "delivered" } }, subscriptions });
    const fixes = fixesIn((await rig.repcast("check")).stdout);
    expect(fixes).toEqual([expect.stringContaining("repcast_positions")]);
    await rig.sql(`${fixes[0]} INSERT INTO t VALUES (2, '')`);
    await rig.once();
    expect(rig.events()).toEqual(["snapshot 1", "insert 2"]);
  });

  test("rights may come from a role", async () => {
    const rig = await newRig();
    const [username, role] = [uniqueName("user"), uniqueName("role")];
    await rig.sql(`CREATE USER ${username} IDENTIFIED BY 'secret'; CREATE ROLE ${role};
      GRANT SELECT, REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO ${role}; GRANT ${role} TO ${username};
      SET DEFAULT ROLE ${role} ${start === startMysql ? "TO" : "FOR"} ${username}`);
    rig.configure({ connections: { db: withParts(rig.database.url, { username, password: "secret" }) } });
    await expectDelivery(rig);
  });

  test.each([
    [{ password: "not-the-s3cret" }, /Access denied.*Correct the user and the password/],
    [{ pathname: "/nowhere" }, /Unknown database.*Correct the database's name/],
    [{ search: "ssl-mode=VERIFY_IDENTITY" }, /not trusted.*ssl-ca/],
  ])("%j is explained, without the password", async (parts, pattern) => {
    const rig = await newRig();
    rig.configure({ connections: { db: withParts(rig.database.url, parts) } });
    const { code, stderr } = await rig.repcast("run");
    expect([code, stderr]).toEqual([1, expect.stringMatching(pattern)]);
    expect(stderr).not.toMatch(new RegExp(`s3cret|${server.password}`));
  });

  test("TLS is used by default, and a client certificate and the server's name are checked", async () => {
    const rig = await newRig();
    const [encrypted, certified] = [uniqueName("ssl"), uniqueName("x509")];
    await rig.sql(`CREATE USER ${encrypted} IDENTIFIED BY 'secret' REQUIRE SSL; CREATE USER ${certified} IDENTIFIED BY 'secret' REQUIRE X509;
      GRANT ALL ON *.* TO ${encrypted}, ${certified}`);
    const { ca, cert, key } = server.certificates;
    const outcome = async (username: string, search: string, tls?: object) => {
      rig.configure({
        connections: { db: { url: withParts(rig.database.url, { username, password: "secret", search }), tls } },
      });
      return (await rig.repcast("run", "--once")).code;
    };
    expect(await outcome(encrypted, "")).toBe(0);
    expect(await outcome(encrypted, "sslMode=disabled")).toBe(1);
    expect(await outcome(certified, "")).toBe(1);
    expect(await outcome(certified, `ssl-mode=VERIFY_IDENTITY&ssl-ca=${ca}&ssl-cert=${cert}&ssl-key=${key}`)).toBe(0);
    expect(await outcome(certified, "", { ca, cert, key })).toBe(0);
    expect(await outcome(encrypted, "", { ca, servername: "other.example.com" })).toBe(1);
    expect(await outcome(encrypted, "", { ca, servername: "192.0.2.1" })).toBe(1);
  });

  test("init, render and tail work as they do for any source, and two agents do not displace each other", async () => {
    const [rig, second] = [await newRig(), await newRig()];
    const other = await second.run();
    rmSync(join(rig.project.folder, "repcast.yaml"));
    await rig.project.succeed("init", rig.database.url);
    rig.project.env.REPCAST_PASSWORD = server.password;
    const agent = await rig.run();
    await rig.sql("INSERT INTO t VALUES (1, 'é')");
    await second.sql("INSERT INTO t VALUES (2, '')");
    await eventually(async () => expect([(await rig.tail()).length, second.ids()]).toEqual([1, [2]]));
    const preview = JSON.parse((await rig.project.succeed("render", "changes", "--json")).stdout);
    expect(await rig.tail()).toMatchObject([{ key: preview.key, body: preview.body }]);
    expect(agent.output.stderr + other.output.stderr).not.toContain("retrying");
  });
});

test("a server without a binary log or TLS, or one that leaves the database out, is refused with the fix", async () => {
  const [off, filtered] = await Promise.all([
    startMariadb({ settings: { skip_log_bin: "1" } }),
    startMariadb({ settings: { binlog_do_db: "other" } }),
  ]);
  onTestFinished(async () => void (await Promise.all([off.stop(), filtered.stop()])));
  const check = async (serverUrl: string, search = "") => {
    const rig = await createRig(KEYED_TABLE, { serverUrl });
    rig.configure({ connections: { db: withParts(rig.database.url, { search }) } });
    return (await rig.repcast("check")).stdout;
  };
  expect(await check(off.url)).toMatch(/binary log is off.*log_bin/s);
  expect(await check(off.url, "ssl-mode=REQUIRED")).toContain("relax ssl-mode");
  expect(await check(filtered.url)).toMatch(/does not log.*binlog-do-db/s);
});
