import { describe, expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { startPostgres } from "../../tools/servers/index.js";
import { createRig, failure, KEYED_TABLE } from "../support/rig.js";
import { serverForSuite } from "../support/suite-server.js";

const withParts = (url: string, parts: object) => Object.assign(new URL(url), parts).href;

const server = serverForSuite(() => startPostgres({ secure: true }));
const secureRig = () => createRig(KEYED_TABLE, { serverUrl: server.url });

test.each([
  [{ password: "not-the-s3cret" }, /password authentication failed.*Correct the password/s],
  [{ password: "" }, /asks for a password.*PGPASSWORD/s],
  [{ pathname: "/nowhere" }, /database .*nowhere.* does not exist.*Correct the database's name/s],
])("%j is explained by check and by run, without the password", async (parts, pattern) => {
  const rig = await secureRig();
  rig.configure({ connections: { db: withParts(rig.database.url, parts) } });
  for (const command of ["check", "run", "status"]) {
    const { code, stdout, stderr } = await rig.repcast(command);
    expect(code).toBe(command === "status" ? 0 : 1);
    expect(stdout + stderr).toMatch(pattern);
    expect(stdout + stderr).not.toMatch(new RegExp(`s3cret|${server.password}|\\n +at `));
  }
});

test("a server without wal_level = logical or TLS gets the settings that mend it", async () => {
  const plain = await startPostgres({ settings: { wal_level: "replica" } });
  onTestFinished(() => plain.stop());
  const rig = await createRig(KEYED_TABLE, { serverUrl: plain.url });
  const { code, stderr } = await rig.repcast("run");
  expect(code).toBe(1);
  expect(stderr).toContain("ALTER SYSTEM SET wal_level = logical; and restart");
  expect(await rig.footprint()).toEqual([]);
  rig.configure({ connections: { db: `${rig.database.url}?sslmode=require` } });
  expect((await rig.repcast("check")).stdout).toMatch(/does not support SSL.*Set ssl = on/s);
});

test("the SQL that check prints is all that a user without rights on the tables needs", async () => {
  const rig = await secureRig();
  const username = uniqueName("reader");
  await rig.sql(`CREATE ROLE ${username} LOGIN PASSWORD 'p@ss/w:rd#%'`);
  rig.configure({
    connections: { db: withParts(rig.database.url, { username }).replace(server.password, `\${SECRET}`) },
  });
  rig.project.env.SECRET = "p@ss/w:rd#%";
  const { code, stdout } = await rig.repcast("check");
  expect(code).toBe(1);
  expect(await rig.footprint()).toEqual([]);
  await rig.sql(/ALTER ROLE .*?;/.exec(stdout)[0]);
  await rig.sql(/have a DBA run: (.*)/.exec(stdout)[1]);
  await rig.project.succeed("check");
  await rig.once();
  await rig.sql("INSERT INTO t VALUES (1)");
  await rig.once();
  expect(rig.ids()).toEqual([1]);
  expect((await rig.project.succeed("teardown", "db")).stdout).toMatch(/Dropped the slot.*Left the publication/s);
});

test("the documented least privileges serve a snapshot and a standby, over TLS with a private authority", async () => {
  const rig = await secureRig();
  const username = uniqueName("least");
  await rig.sql(`CREATE ROLE ${username} LOGIN REPLICATION PASSWORD 'secret'; CREATE PUBLICATION repcast FOR TABLE t;
    INSERT INTO t VALUES (1)`);
  const search = `sslmode=verify-full&sslrootcert=${server.certificates.ca}`;
  const url = withParts(rig.database.url, { username, password: "secret", search });
  const db = { url, publication: "repcast", acknowledge: "delivered" };
  rig.configure({ connections: { db }, subscriptions: { main: rig.subscription({ snapshot: true }) } });
  await rig.sql(/GRANT SELECT .*?;/.exec((await rig.repcast("check")).stdout)[0]);
  await rig.once();
  await rig.sql("INSERT INTO t VALUES (2)");
  await rig.once();
  expect(rig.events()).toEqual(["snapshot 1", "insert 2"]);
  // Rows that a policy hides would be missing without a word.
  await rig.sql("ALTER TABLE t ENABLE ROW LEVEL SECURITY");
  expect(await rig.repcast("snapshot", "main")).toMatchObject(failure(1, /BYPASSRLS/));
});

test("a user with REPLICATION, CREATE and the tables sets everything up itself", async () => {
  const rig = await secureRig();
  const username = uniqueName("owner");
  await rig.sql(`CREATE ROLE ${username} LOGIN REPLICATION PASSWORD 'secret'; ALTER TABLE t OWNER TO ${username};
    GRANT CREATE ON DATABASE ${rig.database.name} TO ${username}`);
  rig.configure({ connections: { db: withParts(rig.database.url, { username, password: "secret" }) } });
  await rig.once();
  await rig.sql("INSERT INTO t VALUES (1)");
  await rig.once();
  expect(rig.ids()).toEqual([1]);
});

describe("sslmode", () => {
  test.each([
    ["", true],
    ["sslmode=disable", false],
    ["sslmode=allow", false],
    ["sslmode=require", true],
    ["sslmode=verify-ca&sslrootcert=CA", true],
    ["sslmode=verify-full&sslrootcert=CA&sslcert=CERT&sslkey=KEY", true],
  ])("?%s streams with TLS: %s", async (query, isEncrypted) => {
    const rig = await secureRig();
    const parameters = query.replace(/CA|CERT|KEY/g, (file) => server.certificates[file.toLowerCase()]);
    rig.configure({ connections: { db: `${rig.database.url}?${parameters}` } });
    await rig.run();
    await rig.sql("INSERT INTO t VALUES (1)");
    await rig.released();
    const sessions = await rig.sql(`SELECT ssl, client_dn IS NOT NULL AS identified FROM pg_stat_ssl
      JOIN pg_stat_activity USING (pid) WHERE application_name = 'repcast' AND datname = current_database()`);
    expect(sessions).toEqual(Array(2).fill({ ssl: isEncrypted, identified: query.includes("sslcert") }));
  });

  test("verify-full refuses a certificate from an unknown authority", async () => {
    const rig = await secureRig();
    rig.configure({ connections: { db: `${rig.database.url}?sslmode=verify-full` } });
    expect(await rig.repcast("run")).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/not trusted.*sslrootcert/),
    });
  });
});
