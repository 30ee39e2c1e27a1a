import { describe, expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { localQueue, type Session, useMessaging } from "./postgres-session.js";

const open = useMessaging();
const statesIn = (sql: Session, queue: string): Promise<string[]> =>
  sql.column("SELECT state FROM repcast.messages WHERE endpoint = $1 ORDER BY sent_at", queue);
const storedCopies = (sql: Session, body: string): Promise<number> =>
  sql.value("SELECT count(*)::integer FROM repcast_private.messages WHERE body_text = $1", body);

describe("receiving", () => {
  test("gives the smallest priority first, then the order of sending, then NULL", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.sendAll(queue, ["late"], { priority: 100 });
    await sql.sendAll(queue, ["a", "b"]);
    await sql.sendAll(queue, ["urgent"], { priority: -1 });
    expect((await sql.table("msgbrowse", [queue], { max_count: 2 })).map(({ body }) => body)).toEqual(["urgent", "a"]);
    expect(await sql.drain(queue, { max_count: 3 })).toEqual(["urgent", "a", "b"]);
    expect([await sql.receive(queue), await sql.receive(queue, { timeout: "20 ms" })]).toEqual(["late", null]);
    expect(await storedCopies(sql, "late")).toBe(0);
  });

  test("waits for a message that is sent meanwhile", async () => {
    const [sql, sender, queue] = [await open(), await open(), localQueue()];
    const pid = await sql.value("SELECT pg_backend_pid()");
    const received = sql.receive(queue, { timeout: "1 min" });
    await expect
      .poll(() => sender.value("SELECT wait_event FROM pg_stat_activity WHERE pid = $1", pid))
      .toBe("PgSleep");
    await sender.send("a", queue);
    expect(await received).toBe("a");
  });

  test("gives either type of body as text or as bytes", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.rows("SELECT repcast.msgsend('\\x00ff'::bytea, $1) FROM generate_series(1, 2)", queue);
    await sql.send("é", queue);
    expect(await sql.receive(queue)).toBe("\\x00ff");
    expect(await sql.call("msgrecv_bytes", [queue])).toEqual(Buffer.from([0, 255]));
    expect(await sql.call("msgrecv_bytes", [queue])).toEqual(Buffer.from("é"));
  });

  test("keeps the last message's properties and headers until the next receive", async () => {
    const [sql, queue] = [await open(), localQueue()];
    const properties =
      '{"text": "7", "long": 9223372036854775807, "huge": 9223372036854775808, "real": 2.0, "is": true}';
    const id = await sql.send("a", queue, { properties, correlation: "c", reply_to: "bus?QUEUE=back", priority: 2 });
    await sql.receive(queue);
    expect(
      await sql.column(`SELECT concat_ws(' ', name, repcast.msgproptype(name), repcast.msgpropvalue(name))
        FROM generate_series(1, repcast.msgpropcount()) AS n, repcast.msgpropname(n) AS name`),
    ).toEqual([
      ...["huge double 9223372036854775808", "is boolean true", "long integer 9223372036854775807"],
      ...["real double 2.0", "text string 7"],
    ]);
    const names = ["messageid", "Correlation", "reply_to", "priority", "redelivered", "type"];
    const headers = await sql.column("SELECT repcast.msgheader(name) FROM unnest($1::text[]) AS name", names);
    expect(headers).toEqual([id, "c", "bus?queue=back", "2", "false", null]);
    expect([await sql.call("msgproptype", ["none"]), await sql.call("msgpropname", [6])]).toEqual([null, null]);
    await expect(sql.call("msgheader", ["colour"])).rejects.toThrow("there is no header");
    expect(await sql.call("msgproplist")).toMatchObject({ text: "7" });
    await sql.receive(queue);
    expect([await sql.call("msgproplist"), await sql.call("msgpropcount")]).toEqual([null, 0]);
  });

  test("refuses a topic, and bad counts and timeouts", async () => {
    const sql = await open();
    await expect(sql.receive("bus?topic=a")).rejects.toThrow("read through a subscription");
    await expect(sql.receive("depot?queue=a")).rejects.toThrow("can only send to");
    await expect(sql.receive(localQueue(), { timeout: "-1 s" })).rejects.toThrow("timeout is");
    await expect(sql.drain(localQueue(), { max_count: 0 })).rejects.toThrow("max_count is 0");
  });
});

describe("time", () => {
  test("a message waits out its delay, and its expiry counts from the end of that", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.send("later", queue, { delay: "1 h", ttl: "1 ms" });
    await sql.agent("sweep");
    expect([await sql.receive(queue), await statesIn(sql, queue)]).toEqual([null, ["delayed"]]);
    await sql.send("soon", queue, { delay: "30 ms" });
    expect(await sql.receive(queue, { timeout: "1 min" })).toBe("soon");
  });

  test.each(["a receive", "the sweep"])("%s moves an expired message to the exception queue", async (mover) => {
    const [sql, queue, exceptions] = [await open(), localQueue(), localQueue()];
    await sql.call("create_queue", [queue], { exception_queue: exceptions });
    await sql.send("stale", queue, { ttl: "1 microsecond" });
    expect([await statesIn(sql, queue), await sql.table("msgbrowse", [queue])]).toEqual([["expired"], []]);
    if (mover === "a receive") expect(await sql.receive(queue)).toBeNull();
    else await sql.agent("sweep");
    const moved = { body: "stale", reason: "expired", origin: queue, expires_at: null };
    expect(await sql.table("msgrecv_batch", [exceptions])).toMatchObject([moved]);
  });

  test("no receive, browse or sweep reads the delayed messages", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.rows("SELECT count(repcast.msgsend('', $1, delay => '1 day')) FROM generate_series(1, 5000)", queue);
    await sql.send("due", queue, { priority: 9 });
    const look = `SELECT (SELECT count(*) FROM repcast.msgbrowse('${queue}')) AS browsed, repcast.sweep(),
      repcast.msgrecv('${queue}', 'n = 1') AS received`;
    const blocks = `SELECT pg_stat_get_xact_blocks_fetched('repcast_private.deliveries_pkey'::regclass)::integer`;
    await sql.rolledBack(async () => {
      await sql.rows(look);
      const before = await sql.value(blocks);
      expect(await sql.rows(look)).toMatchObject([{ browsed: "1", received: null }]);
      const indexBlocks = await sql.value("SELECT pg_relation_size('repcast_private.deliveries_pkey') / 8192");
      expect((await sql.value(blocks)) - before).toBeLessThan(Number(indexBlocks));
    });
  });

  test("history keeps a received message for the retention", async () => {
    const [sql, queue] = [await open(), localQueue()];
    for (const retention of ["1 h", "1 microsecond"]) {
      await sql.call("create_queue", [queue], { retention });
      await sql.send(retention, queue);
      await sql.receive(queue);
    }
    expect(await sql.call("sweep")).toBe(1);
    expect(
      await sql.rows(
        "SELECT body, state, received_by = user AS is_mine FROM repcast.messages WHERE endpoint = $1",
        queue,
      ),
    ).toEqual([{ body: "1 h", state: "received", is_mine: true }]);
    expect(await storedCopies(sql, "1 microsecond")).toBe(0);
    await sql.call("drop_queue", [queue]);
    await sql.call("sweep");
    expect(await storedCopies(sql, "1 h")).toBe(0);
  });
});

describe("groups", () => {
  test("a held message holds up its group and no other, whatever the priorities", async () => {
    const [one, two, queue] = [await open(), await open(), localQueue()];
    await one.sendAll(queue, ["a1"], { message_group: "a" });
    await one.sendAll(queue, ["a2", "a3"], { message_group: "a", priority: 0 });
    await one.sendAll(queue, ["b1", "b2"], { message_group: "b" });
    await one.rolledBack(async () => {
      expect(await one.receive(queue)).toBe("a1");
      expect(await two.drain(queue)).toEqual(["b1", "b2"]);
    });
    expect([...(await two.drain(queue)), ...(await two.drain(queue))]).toEqual(["a1", "a2", "a3"]);
  });

  test("an expired message frees its group within the same receive", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.send("stale", queue, { message_group: "g", ttl: "1 microsecond" });
    await sql.send("fresh", queue, { message_group: "g" });
    expect(await sql.receive(queue)).toBe("fresh");
  });
});

describe("local topics", () => {
  test("a message is stored once, for each subscription that selects it, until the last has it", async () => {
    const [one, two, topic] = [await open(), await open(), `local?topic=${uniqueName("t")}`];
    await one.call("msgpublish", ["unheard", topic]);
    const [all, red] = [await one.subscribe(topic), await one.subscribe(topic, { selector: "color = 'red'" })];
    await one.call("msgpublish", ["rose", topic], { properties: { color: "red" } });
    await one.call("msgpublish", ["sky", red], { properties: { color: "blue" } });
    expect([await storedCopies(one, "unheard"), await storedCopies(one, "rose")]).toEqual([0, 1]);
    await one.rows("BEGIN");
    expect([await one.drain(all), await two.drain(red)]).toEqual([["rose", "sky"], ["rose"]]);
    await two.call("sweep");
    expect(await storedCopies(two, "rose")).toBe(1);
    await one.rows("COMMIT");
    await two.call("sweep");
    expect(await storedCopies(two, "rose")).toBe(0);
  });

  test("the longest run of wildcards is a selector like any other", async () => {
    const [sql, topic] = [await open(), `local?topic=${uniqueName("t")}`];
    const name = await sql.subscribe(topic, { selector: `a LIKE '${"%".repeat(4000)}z'` });
    for (const a of ["xy", "xyz"]) await sql.send(a, topic, { properties: { a } });
    expect(await sql.drain(name)).toEqual(["xyz"]);
  });

  test("only a retained subscription collects while it is unsubscribed", async () => {
    const [sql, topic] = [await open(), `local?topic=${uniqueName("t")}`];
    const durable = { durable: true };
    const names = [
      await sql.subscribe(topic, durable),
      await sql.subscribe(topic, durable),
      await sql.subscribe(topic),
    ];
    await sql.send("before", topic);
    await expect(sql.call("msgunsubscribe", [names[2], true])).rejects.toThrow("not durable");
    for (const [index, retain] of [null, false, null].entries())
      await sql.call("msgunsubscribe", [names[index], retain]);
    await sql.send("meanwhile", topic);
    await expect(sql.call("msgconsume", [names[0]])).rejects.toThrow("is not subscribed");
    const received = [];
    for (const name of names) received.push([await sql.call("msgsubscribe", [name]), ...(await sql.drain(name))]);
    expect(received).toEqual([[true, "before", "meanwhile"], [true], [true]]);
  });

  test("msgadmin registers once, lists and removes, and the sweep takes what was sent meanwhile", async () => {
    const [sql, sender, topic] = [await open(), await open(), `local?topic=${uniqueName("t")}`];
    const name = await sql.subscribe(topic);
    await sql.send("waiting", topic);
    expect(await sql.table("msgadmin", ["REGISTER", name, topic])).toMatchObject([
      { is_listening: true, waiting: "1" },
    ]);
    await expect(sql.table("msgadmin", ["register", name, topic, "a = 1"])).rejects.toThrow("with other settings");
    await expect(sql.table("msgadmin", ["register", "a b", topic])).rejects.toThrow("cannot be a subscription's name");
    await expect(sql.table("msgadmin", ["register", "a", "bus?queue=a"])).rejects.toThrow("takes a topic");
    await expect(sql.table("msgadmin", ["rename"])).rejects.toThrow("has no action");
    expect(await sql.table("msgadmin", ["list"])).toContainEqual(expect.objectContaining({ name, endpoint: topic }));
    await sender.rows("BEGIN");
    await sender.send("racing", topic);
    expect(await sql.table("msgadmin", ["remove", name])).toMatchObject([{ name }]);
    await sender.rows("COMMIT");
    await sql.call("sweep");
    expect(await sql.table("msgadmin", ["list", name])).toEqual([]);
    expect([await storedCopies(sql, "waiting"), await storedCopies(sql, "racing")]).toEqual([0, 0]);
  });
});

describe("administration", () => {
  const rowOf = (sql: Session, queue: string) => sql.rows("SELECT * FROM repcast.queues WHERE endpoint = $1", queue);

  test("two first senders do not wait for each other, and a queue is altered, purged and dropped", async () => {
    const [sql, other, queue] = [await open(), await open(), localQueue()];
    await sql.rows("BEGIN");
    await sql.send("a", queue);
    await other.send("b", queue, { delay: "1 h" });
    await sql.rows("COMMIT");
    expect(await rowOf(sql, queue)).toMatchObject([{ ready: "1", delayed: "1", max_retries: 5 }]);
    await sql.call("create_queue", [queue], { max_retries: 2 });
    await sql.call("create_queue", [queue], { retry_delay: "1 s" });
    expect(await sql.call("purge_queue", [queue])).toBe("2");
    expect(await rowOf(sql, queue)).toMatchObject([{ ready: "0", max_retries: 2, retry_delay: { seconds: 1 } }]);
    expect([await sql.call("drop_queue", [queue]), await sql.call("drop_queue", [queue])]).toEqual([true, false]);
    expect(await rowOf(sql, queue)).toEqual([]);
  });

  test("a typed view reads properties and JSON bodies, and shows NULL for what does not fit", async () => {
    const sql = await open();
    await sql.call("create_queue", ["my.prices"], { columns: { price: "numeric", day: "DATE", tag: "jsonb" } });
    await sql.send("not JSON", "local?queue=my.prices", { properties: { price: 1.5, day: "soon" } });
    await sql.send('{"price": "dear", "day": "2030-01-02", "tag": "a"}', "local?queue=my.prices");
    expect(await sql.rows('SELECT price, day::text, tag FROM repcast."queue_my.prices" ORDER BY sent_at')).toEqual([
      { price: "1.5", day: null, tag: null },
      { price: null, day: "2030-01-02", tag: "a" },
    ]);
    await sql.call("create_queue", ["my.prices"], { columns: {} });
    expect(await sql.value(`SELECT to_regclass('repcast."queue_my.prices"')`)).toBeNull();
  });

  test("a misspelt endpoint is not purged or dropped in silence", async () => {
    const sql = await open();
    for (const routine of ["purge_queue", "drop_queue"])
      await expect(sql.call(routine, ["buss?queue=a"])).rejects.toThrow("unknown endpoint");
  });

  test("bad settings are refused", async () => {
    const sql = await open();
    for (const [named, problem] of [
      [{ max_retries: 1001 }, "max_retries is 1001"],
      [{ retention: "-1 s" }, "retention is"],
      [{ exception_queue: "bus?queue=a" }, "cannot be the exception queue"],
      [{ exception_queue: "bad" }, "cannot be the exception queue"],
      [{ columns: "[]" }, "not a JSON object"],
      [{ columns: { 'a" text': "text" } }, "cannot be a column's name"],
      [{ columns: { a: "text), version(" } }, "cannot have the type"],
    ] as const)
      await expect(sql.call("create_queue", ["bad"], named)).rejects.toThrow(problem);
    await expect(sql.call("create_queue", ["a".repeat(60)], { columns: { a: "text" } })).rejects.toThrow("63 bytes");
  });
});
