import { readFileSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { ScratchDatabase, uniqueName } from "../../tools/scratch/database.js";
import { arrival, Session, serverUrl } from "./postgres-session.js";

const QUEUE = "local?queue=orders";
const DENIED = { code: "42501" };
const MANUAL = readFileSync(new URL("../../docs/queue-tables.md", import.meta.url), "utf8");
const examples = [...MANUAL.matchAll(/^```sql\n(.*?)^```/gms)].map(([, example = ""]) => example);

interface User {
  readonly name: string;
  readonly sql: Session;
}

/** An empty database, its superuser, and an installer with only the rights that the manual asks for. */
async function setUp(): Promise<{ root: Session; installer: User; addUser(): Promise<User> }> {
  const database = await ScratchDatabase.create(serverUrl());
  const root = await Session.open(database.url);
  const users: User[] = [];
  onTestFinished(async () => {
    await Promise.all([root, ...users.map(({ sql }) => sql)].map((sql) => sql.close()));
    await database.drop();
    await database.administer(`DROP ROLE ${users.map(({ name }) => name)}`).finally(() => database.disconnect());
  });
  const addUser = async (): Promise<User> => {
    const name = uniqueName("user");
    await root.rows(`CREATE ROLE ${name} LOGIN PASSWORD '${name}'`);
    const sql = await Session.open(Object.assign(new URL(database.url), { username: name, password: name }).href);
    users.push({ name, sql });
    return { name, sql };
  };
  const installer = await addUser();
  await root.rows(`GRANT CREATE ON DATABASE ${database.name} TO ${installer.name}`);
  await root.rows(`DO $$ BEGIN CREATE ROLE messaging_role;
    EXCEPTION WHEN duplicate_object OR unique_violation THEN NULL; END $$`);
  return { root, installer, addUser };
}

/** What `user` could run, read or write in the two schemas, if it could name it. */
const rightsOf = (root: Session, user: string): Promise<string[]> =>
  root.column(
    `SELECT name FROM repcast_private.objects() WHERE CASE kind
       WHEN 'FUNCTION' THEN has_function_privilege($1, id, 'EXECUTE')
       WHEN 'SEQUENCE' THEN has_sequence_privilege($1, id, 'USAGE, SELECT, UPDATE')
       ELSE has_table_privilege($1, id, 'SELECT, INSERT, UPDATE, DELETE, TRUNCATE') END`,
    user,
  );

test("only members of the role may send, receive or read, whatever the default privileges", async () => {
  const { root, installer, addUser } = await setUp();
  const [member, stranger] = [await addUser(), await addUser()];
  for (const objects of ["TABLES", "FUNCTIONS", "SEQUENCES", "SCHEMAS"])
    await installer.sql.rows(`ALTER DEFAULT PRIVILEGES GRANT ALL ON ${objects} TO ${stranger.name}, PUBLIC`);
  await installer.sql.run("install");
  await root.rows(`GRANT messaging_role TO ${member.name}`);
  await member.sql.call("create_queue", [QUEUE], { columns: { n: "integer" } });
  await member.sql.send("secret", QUEUE, { properties: { n: 1 } });

  expect(await rightsOf(root, stranger.name)).toEqual([]);
  expect(await root.value("SELECT has_schema_privilege($1, 'repcast_private', 'USAGE, CREATE')", stranger.name)).toBe(
    false,
  );
  await expect(stranger.sql.send("a", QUEUE)).rejects.toMatchObject(DENIED);
  await expect(stranger.sql.receive(QUEUE)).rejects.toMatchObject(DENIED);
  await expect(stranger.sql.rows("TABLE repcast.messages")).rejects.toMatchObject(DENIED);

  expect((await rightsOf(root, member.name)).filter((name) => !name.startsWith("repcast."))).toEqual([]);
  await expect(member.sql.agent("key")).rejects.toMatchObject(DENIED);
  for (const view of ["queues", "messages", "endpoints"])
    expect(await member.sql.rows(`TABLE repcast.${view}`)).toHaveLength(1);
  expect(await member.sql.rows("TABLE repcast.subscriptions")).toEqual([]);
  expect(await member.sql.column("SELECT n FROM repcast.queue_orders")).toEqual([1]);
  expect(await member.sql.receive(QUEUE)).toBe("secret");
  const unpinned =
    "SELECT proname FROM pg_proc WHERE prosecdef AND (proconfig[1] LIKE 'search_path=pg_catalog, %pg_temp') IS NOT TRUE";
  expect(await root.column(unpinned)).toEqual([]);
});

test("installing again waits for no receiver, and keeps the messages, the key and the agent's grants", async () => {
  const { root, installer, addUser } = await setUp();
  const agent = await addUser();
  await installer.sql.run("install");
  await installer.sql.rows(
    examples[0]?.replace("GRANT messaging_role TO shop_app;", "").replaceAll("repcast_agent", agent.name) ?? "",
  );
  const key = await agent.sql.agent("key");
  await agent.sql.agent("transfer", "shop", [arrival("kept", { place: { queue: "orders" } })]);
  await root.rolledBack(async () => {
    await root.receive(QUEUE);
    await installer.sql.run("install");
  });
  expect([await agent.sql.agent("key"), await agent.sql.agent("sweep")]).toEqual([key, 1]);
  expect(await root.receive(QUEUE)).toBe("kept");
  await expect(agent.sql.rows("TABLE repcast_private.messages")).rejects.toMatchObject(DENIED);

  await root.rows("UPDATE repcast_private.installation SET version = 2");
  await expect(installer.sql.run("install")).rejects.toThrow("has version 2 of Repcast messaging");
});

test("installing into another user's schema says which grant is missing", async () => {
  const { root, installer } = await setUp();
  await root.rows(`CREATE SCHEMA repcast; GRANT CREATE, USAGE ON SCHEMA repcast TO ${installer.name}`);
  const grant = "GRANT USAGE ON SCHEMA repcast TO messaging_role;";
  await expect(installer.sql.run("install")).rejects.toMatchObject({ hint: expect.stringContaining(grant) });
  await root.rows(grant);
  await installer.sql.run("install");
  expect(await installer.sql.agent("version")).toBe(1);
});

test("installing into the schema of a user with fewer rights is refused, until its remedy is run", async () => {
  const { root, installer } = await setUp();
  await installer.sql.rows("CREATE SCHEMA repcast");
  const { message, hint } = await root.run("install").catch((error) => error);
  expect(message).toContain(`belongs to ${installer.name}, who would gain the rights`);
  await root.rows(hint.slice(hint.indexOf("ALTER SCHEMA")));
  await root.run("install");
  await installer.sql.rows("CREATE TABLE repcast.lastcommit ()");
  await expect(installer.sql.rows("DROP FUNCTION repcast.sweep")).rejects.toMatchObject(DENIED);
});

test("uninstalling removes only its own, and not from under a user's view", async () => {
  const { root, installer } = await setUp();
  const { sql } = installer;
  await sql.rows(`CREATE SCHEMA repcast; CREATE TABLE repcast.positions ();
    CREATE FUNCTION repcast.msgsend(integer) RETURNS integer LANGUAGE sql AS 'SELECT 1'`);
  await sql.run("install");
  await sql.call("create_queue", [QUEUE], { columns: { n: "integer" } });
  await root.rows("CREATE VIEW backlog AS TABLE repcast.queues");
  await expect(sql.run("uninstall")).rejects.toThrow("other objects depend on it");
  await root.rows("DROP VIEW backlog");
  for (const _ of [1, 2]) await sql.run("uninstall");
  const left = `SELECT pg_describe_object(classid, objid, 0) FROM pg_depend
    WHERE refclassid = 'pg_namespace'::regclass AND refobjid::regnamespace::text LIKE 'repcast%' ORDER BY 1`;
  expect(await root.column(left)).toEqual(["function repcast.msgsend(integer)", "table repcast.positions"]);

  await sql.rows("DROP SCHEMA repcast CASCADE");
  await sql.run("install");
  await sql.run("uninstall");
  expect(await root.column("SELECT nspname FROM pg_namespace WHERE nspname LIKE 'repcast%'")).toEqual([]);
  await sql.rows("CREATE SCHEMA repcast_private");
  await expect(sql.run("install")).rejects.toThrow("is not Repcast's");
});

test("the manual's examples run, and give the results that it states", async () => {
  const { root } = await setUp();
  await root.run("install");
  const statements = examples.slice(1).flatMap((example) => [...example.matchAll(/(.*?;)(?: +-- ([^\n]*))?\n/gs)]);
  expect(statements.length).toBeGreaterThan(15);
  for (const [, statement = "", stated] of statements) {
    const rows = await root.rows(statement);
    const shown = rows.map((row) =>
      Object.values(row)
        .map((value) => value ?? "NULL")
        .join(", "),
    );
    if (stated) expect(shown.join("; "), statement).toBe(stated);
  }
});
