import { expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { slowTest } from "../support/slow.js";
import { localQueue, localTopic, onBothServers, type Row, type Session } from "./mysql-session.js";

const statesIn = async (sql: Session, endpoint: string): Promise<string[]> =>
  (await sql.rows("SELECT body, state FROM repcast.messages WHERE endpoint = ? ORDER BY position", endpoint)).map(
    ({ body, state }) => `${body} ${state}`,
  );

const copiesOf = (sql: Session, body: string): Promise<number> =>
  sql.value("SELECT COUNT(*) FROM repcast_private.messages WHERE body = ?", body);

/** The server is shared, so a sweep must not run far ahead of the clock: what is to be old is made in the past. */
const AN_HOUR_AGO = -3600;

onBothServers(({ open }) => {
  test("the smaller priority comes first, then the earlier message, and browsing takes nothing", async () => {
    const [sql, queue] = [await open(), localQueue()];
    for (const [index, priority] of [5, null, -3, 5, 4].entries()) await sql.send(`m${index}`, queue, { priority });
    const order = ["m2", "m1", "m4", "m0", "m3"];
    expect((await sql.browse(queue)).map(({ body }) => body)).toEqual(order);
    const batch = await sql.value("CALL repcast.msgrecv_batch(?, NULL, 0, 2, @batch); SELECT @batch", queue);
    expect(JSON.parse(batch)).toMatchObject([{ body: "m2", headers: { priority: -3 } }, { body: "m1" }]);
    expect(await sql.drain(queue)).toEqual(order.slice(2));
  });

  test("a message waits out its delay, and its expiry counts from there", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.send("a", queue, { delay: 1000, ttl: 1000 });
    for (const [seconds, state, due] of [
      [0, "delayed", 0],
      [1500, "ready", 1],
      [2500, "expired", 0],
    ] as const) {
      await sql.shiftClock(seconds);
      expect(await statesIn(sql, queue)).toEqual([`a ${state}`]);
      expect(await sql.browse(queue)).toHaveLength(due);
      expect(await sql.rows("SELECT * FROM repcast.queues WHERE endpoint = ?", queue)).toMatchObject([{ [state]: 1 }]);
    }
  });

  test("the sweep moves an expired message to its queue's exception queue", async () => {
    const [sql, queue, exceptions] = [await open(), localQueue(), uniqueName("exceptions")];
    await sql.rows("CALL repcast.create_queue(?, ?)", queue, { exception_queue: exceptions });
    await sql.rows("CALL repcast.create_queue(?, ?)", queue, { retention: 0 });
    await sql.shiftClock(AN_HOUR_AGO);
    await sql.send("stale", queue, { ttl: 1 });
    await sql.rows("SET timestamp = DEFAULT; CALL repcast.sweep()");
    expect(await sql.receive(`local?queue=${exceptions}`, null, 60)).toBe("stale");
    expect([await sql.header("reason"), await sql.header("origin")]).toEqual(["expired", queue]);
    expect(await statesIn(sql, queue)).toEqual([]);
  });

  test("a group's next message waits until the one before has been committed, whatever its priority", async () => {
    const [first, second, queue] = [await open(), await open(), localQueue()];
    await first.send("a1", queue, { message_group: "a" });
    await first.send("a2", queue, { message_group: "a", priority: -1 });
    await first.send("b1", queue, { message_group: "b" });
    await first.rows("BEGIN");
    expect(await first.receive(queue)).toBe("a1");
    expect(await second.drain(queue)).toEqual(["b1"]);
    await first.rows("COMMIT");
    expect(await second.drain(queue)).toEqual(["a2"]);
  });

  test("history is kept for its retention, and then swept", async () => {
    const [sql, queue, old] = [await open(), localQueue(), uniqueName("old")];
    await sql.rows("CALL repcast.create_queue(?, ?)", queue, { retention: 600 });
    for (const [body, seconds] of [
      [old, AN_HOUR_AGO],
      ["recent", 0],
    ] as const) {
      await sql.shiftClock(seconds);
      await sql.send(body, queue);
      await sql.receive(queue);
    }
    await sql.agent("sweep");
    expect(await statesIn(sql, queue)).toEqual(["recent received"]);
    expect([await copiesOf(sql, old), await sql.receive(queue)]).toEqual([0, null]);
  });

  test("consumers share one copy, do not wait for each other, and the last lets the sweep delete it", async () => {
    const [first, second, topic, body] = [await open(), await open(), localTopic(), uniqueName("news")];
    const names = [await first.subscribe(topic), await first.subscribe(topic), await first.subscribe(topic)] as const;
    await first.rows("SELECT repcast.msgpublish(?, ?, NULL); BEGIN", body, topic);
    await second.rows("BEGIN");
    expect([await first.consume(names[0]), await second.consume(names[1])]).toEqual([body, body]);
    for (const sql of [first, second]) await sql.rows("COMMIT");
    await first.agent("sweep");
    expect(await copiesOf(first, body)).toBe(1);
    await first.rows("CALL repcast.msgadmin('remove', ?, NULL, NULL, NULL)", names[2]);
    await expect.poll(() => first.agent("sweep").then(() => copiesOf(first, body)), { timeout: 60_000 }).toBe(0);
  });

  test("only a durable subscription that is retained collects after msgunsubscribe", async () => {
    const [sql, topic] = [await open(), localTopic()];
    const collected = [];
    for (const [durable, retain] of [
      [true, null],
      [true, false],
      [false, null],
    ] as const) {
      const name = await sql.subscribe(topic, { durable });
      await sql.send("before", topic);
      await sql.rows("CALL repcast.msgunsubscribe(?, ?)", name, retain);
      await sql.send("away", topic);
      await sql.rows("CALL repcast.msgsubscribe(?)", name);
      await sql.send("back", topic);
      const batch = await sql.value("CALL repcast.msgconsume_batch(?, NULL, 0, 9, @batch); SELECT @batch", name);
      collected.push(JSON.parse(batch).map(({ body }: Row) => body));
    }
    expect(collected).toEqual([["before", "away", "back"], ["back"], ["back"]]);
  });

  test("msgadmin lists subscriptions, with what the agent has noted, and refuses conflicts", async () => {
    const [sql, name] = [await open(), uniqueName("subscription")];
    const bus = await sql.announce("bus");
    const admin = (action: string, endpoint: string | null = null, selector: string | null = null): Promise<Row[]> =>
      sql.rows("CALL repcast.msgadmin(?, ?, ?, ?, NULL)", action, name, endpoint, selector);
    const endpoint = `${bus}?topic=t`;
    await expect(admin("register", `${bus}?queue=q`)).rejects.toThrow("needs no subscription");
    await expect(admin("register", endpoint, "(")).rejects.toThrow("Bad selector");
    for (const action of ["register", "REGISTER"]) await admin(action, endpoint, "a = 1");
    await expect(admin("register", endpoint)).rejects.toThrow("exists with other settings");
    await expect(admin("rename")).rejects.toThrow("Unknown action");
    await expect(sql.consume(name)).rejects.toThrow("Call msgsubscribe first");
    await sql.rows("CALL repcast.msgsubscribe(?)", name);
    await sql.agent("note_feed", (await sql.feeds(bus))[0]?.id, false, "refused");
    expect(await admin("list")).toEqual([
      {
        name,
        endpoint,
        selector: "a = 1",
        is_durable: 0,
        is_subscribed: 1,
        is_listening: 0,
        error: "refused",
        waiting: 0,
      },
    ]);
    await expect(sql.rows("CALL repcast.msgunsubscribe(?, TRUE)", name)).rejects.toThrow("cannot be retained");
    await admin("remove");
    await expect(admin("remove")).rejects.toThrow("Unknown subscription");
  });

  test("a name that was registered since the snapshot is compared like any other", async () => {
    const [sql, other, topic] = [await open(), await open(), localTopic()];
    await sql.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    const name = await other.subscribe(topic);
    const register = (selector: string | null) =>
      sql.rows("CALL repcast.msgadmin('register', ?, ?, ?, NULL)", name, topic, selector);
    await register(null);
    await expect(register("a = 1")).rejects.toThrow("exists with other settings");
  });

  test("a purge passes over what a receiver holds", async () => {
    const [sql, receiver, queue] = [await open(), await open(), localQueue()];
    for (const delay of [0, 0, 1000]) await sql.send("a", queue, { delay });
    await receiver.rows("BEGIN");
    await receiver.receive(queue);
    expect(await sql.value("CALL repcast.purge_queue(?, @purged); SELECT @purged", queue)).toBe(2);
    await receiver.rows("ROLLBACK");
    expect(await statesIn(sql, queue)).toEqual(["a ready"]);
  });

  test("create_queue opens a bus queue's feed, and drop_queue ends it", async () => {
    const sql = await open();
    const bus = await sql.announce("bus");
    await sql.rows("CALL repcast.create_queue(?, NULL)", `${bus}?queue=q`);
    expect(await sql.feeds(bus)).toMatchObject([{ isRemoved: false }]);
    await sql.rows("CALL repcast.drop_queue(?)", `${bus}?queue=q`);
    expect(await sql.feeds(bus)).toMatchObject([{ isRemoved: true }]);
  });

  test("a typed view shows what fits, and NULL for what does not", async () => {
    const [sql, name] = [await open(), uniqueName("typed")];
    const columns = { n: "bigint", price: "decimal", x: "double", ok: "boolean", at: "datetime", note: "TEXT" };
    await sql.rows("CALL repcast.create_queue(?, ?)", name, { columns });
    const queue = `local?queue=${name}`;
    const fitting = { n: 1, price: "12.50", x: 1e30, ok: true, at: "2031-02-03T04:05:06Z", note: "é" };
    await sql.send(JSON.stringify(fitting), queue, { properties: { n: 7 } });
    await sql.send(JSON.stringify({ n: 1e19, price: "cheap", x: "1e999", ok: 2, at: "2031-02-30" }), queue);
    await sql.rows("SELECT repcast.msgsend_bytes(X'FF', ?, NULL), repcast.msgsend('{', ?, NULL)", queue, queue);
    const unfit = { n: null, price: null, x: null, ok: null, at: null, note: null };
    expect(await sql.rows(`SELECT * FROM repcast.queue_${name} ORDER BY position`)).toMatchObject([
      { n: 7, price: expect.stringMatching(/^12\.50+$/), x: 1e30, ok: 1, at: "2031-02-03 04:05:06.000000", note: "é" },
      unfit,
      unfit,
      unfit,
    ]);
    await expect(sql.rows("CALL repcast.create_queue(?, ?)", name.toUpperCase(), { columns })).rejects.toThrow("taken");
    await expect(sql.rows("BEGIN; CALL repcast.drop_queue(?)", name)).rejects.toThrow("would commit your transaction");
    await sql.rows("ROLLBACK; CALL repcast.drop_queue(?)", name);
    await expect(sql.rows(`SELECT * FROM repcast.queue_${name}`)).rejects.toThrow("doesn't exist");
    expect(await statesIn(sql, queue)).toEqual([]);
  });

  test("create_queue refuses retries and bad columns", async () => {
    const sql = await open();
    const cases = [
      [{ max_retries: 3 }, "cannot count a rollback"],
      [{ retry_delay: 3 }, "cannot count a rollback"],
      [{ exception_queue: "a?b" }, "another local queue"],
      [{ columns: { "a` FROM x": "text" } }, "Bad column name"],
      [{ columns: { State: "text" } }, "Bad column name"],
      [{ columns: { a: "text(1), 2" } }, "Bad column type"],
    ] as const;
    for (const [options, reason] of cases) {
      await expect(sql.rows("CALL repcast.create_queue(?, ?)", localQueue(), options)).rejects.toThrow(reason);
    }
  });

  slowTest("a batch stops short of 16MB and loses nothing, and one message may fill it", async () => {
    const [sql, queue] = [await open(), localQueue()];
    for (const bytes of [9e6, 9e6, 2 ** 24])
      await sql.rows("SELECT repcast.msgsend(REPEAT('a', ?), ?, NULL)", bytes, queue);
    for (const bytes of [9e6, 9e6, 2 ** 24])
      expect((await sql.drain(queue)).map((body) => body.length)).toEqual([bytes]);
  });
});
