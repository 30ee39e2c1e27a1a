import { execFileSync } from "node:child_process";
import { expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { mysqlProgram, postgresProgram, startMariadb, startMysql } from "../../tools/servers/index.js";
import { logs } from "../support/agents.js";
import { messagingRig } from "../support/messaging.js";
import { createRig, eventually, failure, KEYED_TABLE } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const MESSAGING = { db: { endpoints: ["out"] } };
const asUser = (url: string, username: string) => Object.assign(new URL(url), { username, password: "pw" }).href;

test("a DBA runs what --print gives, and an agent with few rights that was waiting for it goes on", async () => {
  const user = uniqueName("agent");
  const rig = await createRig(`${KEYED_TABLE}; CREATE ROLE ${user} LOGIN REPLICATION PASSWORD 'pw';
    CREATE PUBLICATION everything FOR ALL TABLES; GRANT SELECT ON t TO ${user}`);
  const db = { url: asUser(rig.database.url, user), publication: "everything" };
  rig.configure({ connections: { db }, messaging: MESSAGING, subscriptions: { main: rig.subscription({}, ["*.*"]) } });
  expect(await rig.repcast("check")).toMatchObject({ code: 1, stdout: expect.stringContaining("sql install db") });
  expect(await rig.repcast("sql", "install", "db")).toMatchObject(failure(1, /have a DBA run .* --print/));
  const agent = await rig.run();
  await logs(agent, "messaging is not installed");

  const { stdout: input } = await rig.project.succeed("sql", "install", "db", "--print");
  execFileSync(await postgresProgram("psql"), ["-q", "-v", "ON_ERROR_STOP=1", rig.database.url], { input });
  await logs(agent, "SQL can name");
  // The publication has the queue tables too, and the pattern must not take them.
  await rig.sql("SELECT repcast.msgsend('kept', 'local?queue=q'), repcast.msgrecv('local?queue=q')");
  await rig.sql("SELECT repcast.msgsend('sent', 'out')");
  await eventually(() => expect(rig.messages()).toMatchObject([{ body: "sent" }]));
  expect((await rig.subscriptionStatus()).delivered).toBe(0);
});

slowTest("uninstall refuses while messages could be lost", async () => {
  const rig = await messagingRig({});
  await rig.sql("SELECT repcast.msgsend('waiting', 'local?queue=q')");
  expect(await rig.repcast("sql", "uninstall", "db")).toMatchObject(failure(2, /still under messaging/));
  rig.configure({}, { messaging: {} });
  expect(await rig.repcast("sql", "uninstall", "db")).toMatchObject(failure(1, /still hold messages/));
  expect(await rig.repcast("sql", "uninstall", "out")).toMatchObject(failure(2, /no PostgreSQL or MySQL out/));
  await rig.project.succeed("sql", "install", "db");
  expect(await rig.value("SELECT repcast.msgrecv('local?queue=q')")).toBe("waiting");
  await rig.project.succeed("sql", "uninstall", "db");
  expect(await rig.sql("SELECT nspname FROM pg_namespace WHERE nspname = 'repcast_private'")).toEqual([]);
});

slowTest.each([
  ["MySQL", startMysql],
  ["MariaDB", startMariadb],
])("what --print gives is all that an agent with few rights needs in %s", async (_, start) => {
  const server = await start();
  onTestFinished(() => server.stop());
  const rig = await createRig(
    `CREATE USER agent IDENTIFIED BY 'pw'; GRANT REPLICATION SLAVE, REPLICATION CLIENT ON *.* TO agent;
     GRANT SELECT ON $DATABASE.* TO agent`,
    { serverUrl: server.url, outlivesServer: true },
  );
  rig.configure({ connections: { db: asUser(rig.database.url, "agent") }, messaging: MESSAGING, subscriptions: {} });
  expect((await rig.repcast("check")).stdout).toMatch(/not installed.*GRANT EXECUTE ON repcast_private/s);
  const { stdout: input } = await rig.project.succeed("sql", "install", "db", "--print");
  const { hostname, port, username, password } = new URL(server.url);
  const login = ["-h", hostname, "-P", port, "-u", username, `--password=${password}`];
  execFileSync(await mysqlProgram("mysql"), login, { input, stdio: "pipe" });
  await rig.once();
  await rig.sql("SELECT repcast.msgsend('sent ü', 'out', NULL), repcast.msgsend('kept', 'local?queue=q', NULL)");
  await rig.once();
  expect(rig.messages()).toMatchObject([{ body: "sent ü" }]);

  rig.configure();
  expect(await rig.repcast("sql", "uninstall", "db")).toMatchObject(failure(1, /still hold messages/));
  await rig.project.succeed("sql", "uninstall", "db", "--force");
  expect(await rig.sql("SHOW DATABASES LIKE 'repcast_private'")).toEqual([]);
});
