import { describe, expect, test } from "vitest";
import { watchLog } from "./postgres-log.js";
import { localQueue, type Row, useMessaging } from "./postgres-session.js";

const open = useMessaging();
const BUS = "bus?queue=orders";
const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const nested = (depth: number): string => `${'{"a":'.repeat(depth)}1${"}".repeat(depth)}`;

describe("the log", () => {
  test("has a signed envelope with every header, and the top-level transaction's id", async () => {
    const sql = await open();
    const read = await watchLog(sql);
    await sql.rows("BEGIN; SAVEPOINT inner_work");
    const id = await sql.send('thé "\\', "bus?QUEUE=Orders.eu", {
      properties: { color: "red", weight: 2.5, isNew: true, gone: null },
      ...{ priority: 9, ttl: "1.5 s", correlation: "c", reply_to: "other?Topic=answers", type: "t" },
      ...{ key: 'k"', message_group: "g", content_type: "text/csv" },
    });
    const xid = await sql.value("SELECT pg_current_xact_id()");
    await sql.rows("COMMIT");
    const replyTo = { connection: "other", topic: "answers" };
    expect(id).toMatch(UUID);
    expect(await read()).toEqual([
      {
        xid,
        body: Buffer.from('thé "\\'),
        envelope: {
          ...{ id, xid, endpoint: "bus", place: { queue: "Orders.eu" }, key: 'k"', contentType: "text/csv" },
          isBinary: false,
          properties: { color: "red", weight: 2.5, isNew: true },
          headers: { priority: 9, timeToLiveMs: 1500, correlation: "c", replyTo, type: "t", group: "g" },
        },
      },
    ]);
  });

  test("has each type of body, each kind of endpoint, and procedure events", async () => {
    const sql = await open();
    const name = await sql.subscribe("bus?topic=prices");
    const read = await watchLog(sql);
    await sql.rows(`
      SELECT repcast.msgsend('plain', 'log'), repcast.msgsend('\\x00ff'::bytea, 'depot?queue=in', delay => '2 s'),
        repcast.msgpublish('<a/>'::xml, 'bus?topic=news', reply_to => 'bus?queue=back'),
        repcast.msgpublish('', '${name}'), repcast.procevent('shop.ship', '{"id": 9007199254740993}'),
        repcast.procevent('close'), repcast.procevent('deep', '${nested(199)}')`);
    const logged = await read();
    expect(logged.map(({ envelope }) => envelope)).toMatchObject([
      { endpoint: "log", place: {}, contentType: "text/plain", isBinary: false, key: null },
      { place: { queue: "in" }, contentType: "application/octet-stream", isBinary: true, headers: { delayMs: 2000 } },
      { place: { topic: "news" }, contentType: "application/xml", isBinary: false },
      { endpoint: "bus", place: { topic: "prices" } },
      { procedure: "shop.ship", id: expect.stringMatching(UUID) },
      { procedure: "close" },
      { procedure: "deep" },
    ]);
    expect(logged[2]?.envelope.headers).toEqual({ replyTo: { queue: "back" } });
    const bodies = logged.slice(0, 6).map(({ body }) => body.toString("latin1"));
    expect(bodies).toEqual(["plain", "\x00\xff", "<a/>", "", '{"id": 9007199254740993}', "{}"]);
  });

  test("has a receive's request for a feed while its transaction is open, until the feed exists", async () => {
    const [agent, sql] = [await open(), await open()];
    const read = await watchLog(agent);
    await sql.rolledBack(async () => {
      await sql.receive("bus?queue=wanted");
      const envelope = { feed: { endpoint: "bus", queue: "wanted" }, atMs: expect.any(Number) };
      expect(await read()).toEqual([{ envelope, body: Buffer.alloc(0) }]);
      await agent.agent("open_feed", "bus", "wanted");
      await sql.receive("bus?queue=wanted");
      expect(await read()).toEqual([]);
    });
  });
});

describe.each([
  { mode: "", isUndone: true, aborts: true },
  { mode: "Full", isUndone: true, aborts: true },
  { mode: "SIMPLE", isUndone: true, aborts: false },
  { mode: "none", isUndone: false, aborts: false },
])("mode $mode", ({ mode, isUndone, aborts }) => {
  test(`a rollback ${isUndone ? "undoes" : "leaves"} sends and procedure events`, async () => {
    const sql = await open();
    const read = await watchLog(sql);
    await sql.rows(`SET repcast.messaging = '${mode}'`);
    await sql.rolledBack(async () => [await sql.send("rolled back", BUS), await sql.call("procevent", ["p"])]);
    await sql.send("committed", BUS);
    const logged = await read();
    expect(logged.map(({ body }) => `${body}`)).toEqual([...(isUndone ? [] : ["rolled back", "{}"]), "committed"]);
    for (const { xid, envelope } of logged) expect([envelope.xid, "atMs" in envelope]).toEqual([xid, !isUndone]);
  });

  test(`a rollback ${isUndone ? "undoes" : "leaves"} a receive`, async () => {
    const [sql, other, queue] = [await open(), await open(), localQueue()];
    await sql.sendAll(queue, ["a", "b"]);
    await sql.rows(`SET repcast.messaging = '${mode}'`);
    expect(await sql.rolledBack(() => sql.receive(queue))).toBe("a");
    expect(await other.drain(queue)).toEqual(isUndone ? ["a", "b"] : ["b"]);
  });

  test(`a messaging error ${aborts ? "aborts the transaction" : "is a warning"}`, async () => {
    const sql = await open();
    await sql.rows(`SET repcast.messaging = '${mode}'`);
    for (const [call, problem] of [
      ["msgsend('a', 'nowhere?queue=a')", 'unknown endpoint "nowhere"'],
      ["msgpublish('a', 'unheard')", "no subscription is registered"],
      ["msgrecv('local?queue=a', 'a = ')", "bad selector"],
      ["msgconsume('unheard')", "no subscription is registered"],
      ["msgbrowse('depot?queue=a')", "can only send to"],
      ["msgsubscribe('unheard')", "no subscription is registered"],
      ["msgunsubscribe('unheard')", "no subscription is registered"],
      ["msgadmin('register', 's', 'bus?topic=t', '(')", "bad selector"],
      ["procevent('')", "not a procedure's name"],
    ] as const) {
      await sql.rolledBack(async () => {
        const result = sql.value(`SELECT repcast.${call}`);
        if (aborts) await expect(result).rejects.toThrow(problem);
        else expect([(await result) ?? null, sql.warnings.pop()]).toEqual([null, expect.stringContaining(problem)]);
        expect(await sql.value("SELECT 'alive'").catch(() => "aborted")).toBe(aborts ? "aborted" : "alive");
      });
    }
  });
});

test("an unknown mode, and a local send in mode none, are errors", async () => {
  const sql = await open();
  await sql.rows("SET repcast.messaging = none");
  await expect(sql.send("a", localQueue())).rejects.toThrow("mode none cannot send to a local queue");
  await sql.rows("SET repcast.messaging = half");
  await expect(sql.send("a", BUS)).rejects.toThrow('"half", which is not a mode');
});

test("what passes a limit is refused with a remedy", async () => {
  const sql = await open();
  const many = (count: number): Row => Object.fromEntries(Array.from({ length: count }, (_, n) => [`p${n}`, n]));
  const headers = ["correlation", "type", "key", "message_group", "content_type"];
  const refusals: [problem: string, endpoint: string | null, named?: Row][] = [
    ["unknown endpoint NULL", null],
    ...["bus", "bus?queue=", "bus?queue=.a", "bus?queue=a&b=c", "bus?queue=a\n", `bus?queue=${"a".repeat(201)}`].map(
      (endpoint): [string, string] => ["names no queue or topic", endpoint],
    ),
    ["is a file", "log?queue=a"],
    ["takes 0 to 9", BUS, { priority: 10 }],
    ["cannot delay", BUS, { delay: "1 s" }],
    ["ttl is", BUS, { ttl: "-1 s" }],
    ["3,650 days", BUS, { ttl: "20 years" }],
    ["unknown endpoint", BUS, { reply_to: "nowhere?queue=a" }],
    ["names no queue or topic", BUS, { reply_to: "bus" }],
    ["names a file", BUS, { reply_to: "log?queue=a" }],
    ["reply_to is local", BUS, { reply_to: "local?queue=a" }],
    ...["[]", "1", '{"a": []}', '{"a": {}}', '{"": 1}'].map((properties): [string, string, Row] => [
      "not a JSON object of",
      BUS,
      { properties },
    ]),
    ["200 properties", BUS, { properties: many(201) }],
    ["32KB", BUS, { properties: { a: "a".repeat(32_768) } }],
    ["too large for a double", BUS, { properties: '{"a": -1e309}' }],
    ...headers.map((name): [string, string, Row] => [`${name} is longer`, BUS, { [name]: "é".repeat(128) }]),
  ];
  for (const [problem, endpoint, named] of refusals) {
    const error = { code: "22023", message: expect.stringContaining(problem), hint: expect.stringMatching(/\.$/) };
    await expect(sql.send("a", endpoint, named), problem).rejects.toMatchObject(error);
  }
  await expect(sql.send(null, BUS)).rejects.toThrow("the message is NULL");
  await expect(sql.rows("SELECT repcast.msgsend(repeat('a', 16777217), $1)", BUS)).rejects.toThrow("limit is 16MB");
  await expect(sql.call("msgpublish", ["a", BUS])).rejects.toThrow("is a queue");
  for (const name of ["a.b.c", ".a", "a".repeat(257), null])
    await expect(sql.call("procevent", [name])).rejects.toThrow("not a procedure's name");
  await expect(sql.call("procevent", ["p", "[]"])).rejects.toThrow("not a JSON object");
  await expect(sql.call("procevent", ["p", { "": 1 }])).rejects.toThrow("empty or too long");
  await expect(sql.call("procevent", ["p", many(4097)])).rejects.toThrow("4,096 arguments");
  await expect(sql.call("procevent", ["p", nested(200)])).rejects.toThrow("nested 200 deep");
  expect(await sql.send("a", `bus?queue=${"a".repeat(200)}`, { properties: many(200), key: "k".repeat(255) })).toMatch(
    UUID,
  );
});

test("a trigger sends, whatever the caller's collation and search path", async () => {
  const [sql, queue] = [await open(), localQueue()];
  await sql.rows(`
    CREATE TABLE orders (item text COLLATE "POSIX");
    CREATE TEMP TABLE endpoints (); CREATE TEMP TABLE deliveries (); CREATE TEMP TABLE messages ();
    CREATE FUNCTION announce() RETURNS trigger LANGUAGE plpgsql AS $$
    BEGIN
      PERFORM repcast.msgsend(NEW.item, '${queue}', message_group => NEW.item), repcast.msgsend(NEW.item, '${BUS}');
      RETURN NULL;
    END $$;
    CREATE TRIGGER announce AFTER INSERT ON orders FOR EACH ROW EXECUTE FUNCTION announce();
    INSERT INTO orders VALUES ('tea'), ('rye')`);
  expect(await sql.drain(queue)).toEqual(["tea", "rye"]);
});
