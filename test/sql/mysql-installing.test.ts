import { readFileSync } from "node:fs";
import { afterAll, beforeAll, beforeEach, describe, expect, onTestFinished, test } from "vitest";
import { startMariadb, startMysql } from "../../tools/servers/index.js";
import { inFullRun } from "../support/matrix.js";
import { slowTest } from "../support/slow.js";
import { serverForSuite } from "../support/suite-server.js";
import { installOnce, runScript } from "./mysql-install.js";
import { arrival, localQueue, type Row, Session, urlFor } from "./mysql-session.js";

const MANUAL = readFileSync(new URL("../../docs/mysql-messaging.md", import.meta.url), "utf8");
const MARIADB = { name: "MariaDB", start: startMariadb, roleRight: "CREATE USER" };
const MYSQL = { name: "MySQL", start: startMysql, roleRight: "CREATE ROLE" };

describe.each([MARIADB, ...inFullRun(MYSQL)])("on a $name of its own", ({ name, start, roleRight }) => {
  // Neither the server's character set nor its mode may reach the routines.
  const server = serverForSuite(() => start({ settings: { character_set_server: "latin1", sql_mode: "ANSI" } }));
  let root: Session;
  let installer: Session;

  beforeAll(async () => {
    root = await Session.open(server.url);
    await root.rows(`SET GLOBAL log_bin_trust_function_creators = ON;
      ALTER DATABASE repcast CHARACTER SET latin1;
      CREATE USER installer IDENTIFIED BY 'secret';
      GRANT ALL ON repcast.* TO installer WITH GRANT OPTION;
      GRANT ALL ON repcast_private.* TO installer WITH GRANT OPTION;
      GRANT ${roleRight} ON *.* TO installer`);
    installer = await Session.open(urlFor(server.url, "installer", "secret"));
  });
  beforeEach(() => runScript(installer.connection, "install"));
  afterAll(() => Promise.all([root, installer].map((sql) => sql?.connection.end())));

  test("installing again keeps messages, settings and grants", async () => {
    await root.rows("CREATE USER app; GRANT EXECUTE ON FUNCTION repcast.msgsend TO app");
    const queue = localQueue();
    await root.rows("CALL repcast.create_queue(?, ?)", queue, { retention: 5 });
    await root.send("é😀", queue, { properties: { é: "😀" } });
    const state = (): Promise<Row[][]> =>
      Promise.all(["SHOW GRANTS FOR app", "SELECT * FROM repcast.queues"].map((sql) => root.rows(sql)));
    const before = await state();
    await runScript(installer.connection, "install");
    expect(await state()).toEqual(before);
    expect([await root.receive(queue, "é = '😀'"), await root.value("SELECT repcast.msgpropvalue('é')")]).toEqual([
      "é😀",
      "😀",
    ]);
  });

  test("installing over a newer version is refused", async () => {
    await root.rows("UPDATE repcast_private.installation SET version = 2");
    onTestFinished(async () => void (await root.rows("UPDATE repcast_private.installation SET version = 1")));
    await expect(runScript(installer.connection, "install")).rejects.toThrow("A newer version");
  });

  test("the outbox carries each envelope and body, and stays empty", async () => {
    await root.rows(`CREATE TABLE repcast_private.seen (n SERIAL, envelope LONGTEXT, body LONGBLOB);
      CREATE TRIGGER repcast_private.seeing AFTER INSERT ON repcast_private.outbox FOR EACH ROW
        INSERT INTO repcast_private.seen (envelope, body) VALUES (NEW.envelope, NEW.body)`);
    const [bus, file, other] = [
      await root.announce("bus"),
      await root.announce("file"),
      await root.announce("database"),
    ];
    const options = { priority: 1, ttl: 1.5, delay: 2, correlation: "c", type: "t", message_group: "g", key: "k" };
    const parameters = '{"price": 1.10, "big": 123456789012345678901234567890}';
    const ids = [
      await root.send("é", file),
      await root.value("SELECT repcast.msgpublish_bytes(X'FF00', ?, ?)", `${bus}?topic=t`, {
        reply_to: `${bus}?queue=r`,
      }),
      await root.send("", `${other}?queue=q`, {
        ...options,
        reply_to: `${bus}?topic=r`,
        properties: { a: 1, b: null },
      }),
      await root.value("SELECT repcast.procevent('shop.reprice', ?)", parameters),
    ];
    const seen = await root.rows("SELECT * FROM repcast_private.seen ORDER BY n");
    const plain = { key: null, contentType: "text/plain", isBinary: false, properties: {}, headers: {} };
    const binary = { ...plain, contentType: "application/octet-stream", isBinary: true };
    const replyTo = { connection: bus, topic: "r" };
    const headers = {
      priority: 1,
      timeToLiveMs: 1500,
      delayMs: 2000,
      correlation: "c",
      type: "t",
      group: "g",
      replyTo,
    };
    expect(seen.map(({ envelope }) => JSON.parse(envelope))).toEqual([
      { ...plain, id: ids[0], endpoint: file, place: {} },
      { ...binary, id: ids[1], endpoint: bus, place: { topic: "t" }, headers: { replyTo: { queue: "r" } } },
      { ...plain, id: ids[2], endpoint: other, place: { queue: "q" }, key: "k", properties: { a: 1 }, headers },
      { id: ids[3], procedure: "shop.reprice" },
    ]);
    expect(seen.map(({ body }) => body)).toEqual([
      Buffer.from("é"),
      Buffer.of(255, 0),
      Buffer.of(),
      Buffer.from(parameters),
    ]);
    expect(await root.rows("SELECT * FROM repcast_private.outbox")).toEqual([]);
  });

  test("the sweep clears a forgotten feed's digests, and an idle agent writes nothing", async () => {
    const bus = await root.announce("bus");
    await root.subscribe(`${bus}?topic=t`);
    const feed = (await root.feeds(bus))[0]?.id;
    await root.agent("deposit", feed, "", [arrival("a", { digest: "0".repeat(32) })]);
    await root.agent("forget_feed", feed);
    await root.feeds(bus);
    expect(await root.agent("sweep")).toBe(1);
    const position = name === "MySQL" ? "SELECT @@global.gtid_executed" : "SELECT @@gtid_binlog_pos";
    const before = await root.value(position);
    expect([await root.agent("sweep"), (await root.feeds(bus)).length]).toEqual([0, 1]);
    expect(await root.value(position)).toBe(before);
  });

  test("a message too large for max_allowed_packet as JSON or hex is refused, and stays", async () => {
    const queue = localQueue();
    await root.rows("SELECT repcast.msgsend_bytes(REPEAT('a', 900000), ?, NULL)", queue);
    await root.rows("SET @packet = @@global.max_allowed_packet; SET GLOBAL max_allowed_packet = 1048576");
    const sql = await Session.open(server.url);
    onTestFinished(() => sql.connection.end());
    await root.rows("SET GLOBAL max_allowed_packet = @packet");
    await expect(sql.drain(queue)).rejects.toThrow("too large for a batch");
    await expect(sql.receive(queue)).rejects.toThrow("too large to give in hex");
    expect(await sql.value("CALL repcast.msgrecv_bytes(?, NULL, 0, @body); SELECT LENGTH(@body)", queue)).toBe(900_000);
  });

  test("the manual's examples give what their comments say", async () => {
    const sql = await Session.open(server.url);
    onTestFinished(() => sql.connection.end());
    await sql.rows("CREATE DATABASE shop; USE shop");
    const examples = [...MANUAL.matchAll(/```sql\n(.*?)```/gs)].map(([, example = ""]) => example);
    expect(examples).not.toHaveLength(0);
    for (const example of examples) {
      const [row = {}] = await sql.rows(example.replace(/ {2}-- .*/, ""));
      expect(Object.values(row).join(", ")).toBe(example.match(/ {2}-- (.*)/)?.[1] ?? "");
    }
  });

  test("uninstalling removes what was installed and nothing else, and may be repeated", async () => {
    await root.rows(`CREATE TABLE repcast.positions (id INT PRIMARY KEY);
      CREATE VIEW repcast.queue_mine AS SELECT id FROM repcast.positions;
      CALL repcast.create_queue('typed', '{"columns": {"a": "text"}}')`);
    await runScript(installer.connection, "uninstall");
    await runScript(installer.connection, "uninstall");
    const left = await root.rows(`
      SELECT table_name AS name FROM information_schema.tables WHERE table_schema LIKE 'repcast%'
      UNION SELECT routine_name FROM information_schema.routines WHERE routine_schema LIKE 'repcast%' ORDER BY 1`);
    expect(left).toEqual([{ name: "positions" }, { name: "queue_mine" }]);
    expect(JSON.stringify(await root.rows("SHOW GRANTS FOR messaging_role"))).not.toContain("repcast");
  });
});

slowTest("MariaDB refuses to receive where meeting another receiver would roll the transaction back", async () => {
  const server = await startMariadb({ settings: { innodb_rollback_on_timeout: "ON" } });
  onTestFinished(() => server.stop());
  await installOnce(server.url);
  const sql = await Session.open(server.url);
  await expect(sql.receive(localQueue())).rejects.toThrow("Turn innodb_rollback_on_timeout off");
  await sql.connection.end();
});
