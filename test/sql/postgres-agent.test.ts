import { describe, expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { AGENT, arrival, digestOf, type Row, type Session, useMessaging } from "./postgres-session.js";

const feedsAt = async (sql: Session, name: string, prefetch = 10): Promise<Row[]> =>
  JSON.parse(await sql.agent("feeds", AGENT, prefetch)).filter(
    ({ place }: Row) => (place.queue ?? place.topic) === name,
  );

async function openFeed(sql: Session): Promise<{ name: string; queue: string; id: number }> {
  const name = uniqueName("q");
  await sql.agent("open_feed", "bus", name);
  return { name, queue: `bus?queue=${name}`, id: (await feedsAt(sql, name))[0]?.id };
}

describe("in UTF-8", () => {
  const open = useMessaging();

  test("an announcement replaces the agent's last, and takes an alias over with its feeds", async () => {
    const sql = await open();
    await sql.agent("announce", "first", [
      { name: "moved", kind: "bus" },
      { name: "dropped", kind: "file" },
    ]);
    await sql.agent("open_feed", "moved", "q");
    await sql.agent("announce", "second", [{ name: "moved", kind: "bus" }]);
    await sql.agent("announce", "first", []);
    await expect(sql.send("a", "dropped")).rejects.toThrow("unknown endpoint");
    expect(await sql.agent("feeds", "first", 1)).toBe("[]");
    expect(JSON.parse(await sql.agent("feeds", "second", 1))).toMatchObject([{ endpoint: "moved" }]);
    expect(await sql.agent("version")).toBe(1);
  });

  test("a feed opens once, on a bus alone, and keeps the order of arrival, the position and the agent's note", async () => {
    const sql = await open();
    const { name, queue, id } = await openFeed(sql);
    for (const alias of ["bus", "log", "nowhere"]) await sql.agent("open_feed", alias, name);
    expect(await sql.value("SELECT count(*) FROM repcast_private.feeds WHERE queue LIKE '%' || $1", name)).toBe("1");
    const subscription = expect.stringMatching(/^[A-Za-z0-9_.-]+$/);
    const feed = { id, endpoint: "bus", place: { queue: name }, subscription, isDurable: true, isRemoved: false };
    expect(await feedsAt(sql, name)).toEqual([{ ...feed, position: "", waiting: 0 }]);
    await sql.agent(
      "deposit",
      id,
      "7",
      [5, 0, 9].map((priority) => arrival(`${priority}`, { headers: { priority } })),
    );
    expect(await feedsAt(sql, name, 2)).toEqual([{ ...feed, position: "7", waiting: 2 }]);
    expect(await sql.drain(queue)).toEqual(["5", "0", "9"]);
    await sql.agent("note_feed", id, false, "refused");
    const noted = await sql.rows("SELECT is_listening, error FROM repcast.queues WHERE endpoint = $1", queue);
    expect(noted).toEqual([{ is_listening: false, error: "refused" }]);
  });

  test("a deposit keeps every field, however odd, and a fault goes to the exception queue", async () => {
    const sql = await open();
    const { queue, id } = await openFeed(sql);
    const long = Array.from({ length: 2000 }, () => uniqueName("")).join("");
    const headers = { priority: 7, correlation: "c", replyTo: { topic: "r" }, type: "t", group: "g" };
    await sql.agent("deposit", id, "", [
      arrival("AP8=", { isBinary: true, id: "i", key: "k", properties: { a: 1 }, headers, sentAtMs: 1234 }),
      arrival(null, { id: long, headers: { group: long, priority: 1e30, timeToLiveMs: 1e30 }, sentAtMs: -1e30 }),
      arrival("broken", { fault: "not UTF-8" }),
    ]);
    expect(await sql.table("msgrecv_batch", [queue])).toMatchObject([
      {
        ...{ id: "i", body: null, bytes: Buffer.from([0, 255]), key: "k", properties: { a: 1 }, priority: 7 },
        ...{ correlation: "c", reply_to: "bus?topic=r", type: "t", message_group: "g", sent_at: new Date(1234) },
      },
      { id: long, body: "", message_group: long, reply_to: null },
    ]);
    expect(await sql.exceptionsOf(queue)).toEqual([{ body: "broken", reason: "not UTF-8", retries: 0 }]);
  });

  test("a digest among the feed's last 100,000 is dropped, and older ones are swept", async () => {
    const sql = await open();
    const [{ queue, id }, other] = [await openFeed(sql), await openFeed(sql)];
    const [one, two] = [1, 2].map((number) => arrival(`${number}`, { digest: digestOf(number) }));
    await sql.agent("deposit", id, "", [one, two, one, arrival("x"), arrival("x")]);
    await sql.agent("deposit", other.id, "", [one]);
    expect([await sql.drain(queue), await sql.drain(other.queue)]).toEqual([["1", "2", "x", "x"], ["1"]]);
    await sql.rows("UPDATE repcast_private.intakes SET digest_count = 100001 WHERE source = $1", `feed ${id}`);
    expect(await sql.agent("sweep")).toBe(1);
    await sql.agent("deposit", id, "", [one, two]);
    expect(await sql.drain(queue)).toEqual(["1"]);
  });

  test("a subscription's feed applies its selector, and is another feed after a removal", async () => {
    const [sql, topic] = [await open(), uniqueName("t")];
    const name = await sql.subscribe(`bus?topic=${topic}`, { selector: "n > 1", durable: true });
    const [{ id, subscription }] = (await feedsAt(sql, topic)) as [Row];
    expect(await sql.table("msgadmin", ["list", name])).toMatchObject([{ is_listening: false }]);
    await sql.agent("note_feed", id, true, null);
    await sql.agent(
      "deposit",
      id,
      "",
      [1, 2, 3].map((n) => arrival(`${n}`, { properties: { n } })),
    );
    expect(await sql.table("msgadmin", ["list", name])).toMatchObject([{ is_listening: true, waiting: "2" }]);
    expect(await sql.call("msgconsume", [name])).toBe("2");
    await sql.call("msgunsubscribe", [name]);
    expect(await feedsAt(sql, topic)).toMatchObject([{ isRemoved: false, isDurable: true, waiting: 1 }]);

    await sql.table("msgadmin", ["remove", name]);
    await sql.table("msgadmin", ["register", name, `bus?topic=${topic}`]);
    await sql.call("msgsubscribe", [name]);
    expect(await sql.agent("deposit", id, "late", [arrival("late")])).toBeNull();
    expect(await feedsAt(sql, topic)).toMatchObject([{ id, isRemoved: true, waiting: 0 }, { isDurable: false }]);
    await sql.agent("forget_feed", id);
    expect(await feedsAt(sql, topic)).toMatchObject([{ subscription: expect.not.stringContaining(subscription) }]);
    expect(await sql.drain(name)).toEqual([]);
  });

  test("create_queue opens a bus queue's feed, and drop_queue removes it", async () => {
    const [sql, name] = [await open(), uniqueName("q")];
    await sql.call("create_queue", [`bus?queue=${name}`]);
    expect(await feedsAt(sql, name)).toMatchObject([{ isRemoved: false }]);
    await sql.call("drop_queue", [`bus?queue=${name}`]);
    expect(await feedsAt(sql, name)).toMatchObject([{ isRemoved: true }]);
  });

  test("drop_queue also removes the feed of a subscription that starts meanwhile", async () => {
    const [sql, subscriber, name] = [await open(), await open(), uniqueName("t")];
    const pid = await sql.value("SELECT pg_backend_pid()");
    await sql.table("msgadmin", ["register", name, `bus?topic=${name}`]);
    await subscriber.rows("BEGIN");
    await subscriber.call("msgsubscribe", [name]);
    const dropping = sql.call("drop_queue", [`bus?topic=${name}`]);
    await expect
      .poll(() => subscriber.value("SELECT cardinality(pg_blocking_pids($1))", pid), { timeout: 20_000 })
      .toBe(1);
    await subscriber.rows("COMMIT");
    await dropping;
    expect(await feedsAt(sql, name)).toMatchObject([{ isRemoved: true }]);
  });

  test("a transfer fills local queues and topics once, with priority and delay", async () => {
    const [sql, name] = [await open(), uniqueName("q")];
    const subscription = await sql.subscribe(`local?topic=${name}`);
    const place = { queue: name };
    const messages = [
      arrival("plain", { place }),
      arrival("urgent", { place, headers: { priority: 0 } }),
      arrival("later", { place, headers: { delayMs: 3_600_000 } }),
      arrival("news", { place: { topic: name } }),
      arrival("lost", { place: {} }),
    ].map((message, index) => ({ ...message, digest: digestOf(index) }));
    for (const _ of [1, 2]) await sql.agent("transfer", "shop", messages);
    expect([await sql.drain(`local?queue=${name}`), await sql.drain(subscription)]).toEqual([
      ["urgent", "plain"],
      ["news"],
    ]);
    expect(await sql.exceptionsOf("local")).toMatchObject([{ body: "lost" }]);
  });

  test("no routine of the agent waits for a user's open transaction", async () => {
    const [sql, user] = [await open(), await open()];
    const { name, queue, id } = await openFeed(sql);
    await sql.agent("deposit", id, "", [arrival("held")]);
    await user.rolledBack(async () => {
      await user.receive(queue);
      await user.send("first", `local?queue=${name}`);
      await user.call("create_queue", [`other?queue=${name}`]);
      await user.call("drop_queue", [queue]);
      await sql.agent("deposit", id, "", [arrival("next")]);
      await sql.agent("transfer", "shop", [arrival("moved", { place: { queue: name } })]);
      await sql.agent("note_feed", id, true, null);
      for (const alias of ["bus", "other"]) await sql.agent("open_feed", alias, name);
      await sql.agent("sweep");
      expect(await feedsAt(sql, name)).toMatchObject([{ waiting: 2 }]);
    });
    expect([await sql.drain(queue), await sql.drain(`local?queue=${name}`)]).toEqual([["held", "next"], ["moved"]]);
  });

  test("a sweep does bounded work, and writes nothing when idle", async () => {
    const sql = await open();
    await sql.rows(
      "SELECT repcast.msgsend('', 'local?queue=brief', ttl => '1 microsecond') FROM generate_series(1, 1100)",
    );
    expect([await sql.agent("sweep"), await sql.agent("sweep")]).toEqual([1000, 100]);
    // Other tests keep the server's log unflushed, so this leaves out the agent's flush.
    expect(await sql.rows("SELECT repcast.sweep(), pg_current_xact_id_if_assigned() AS xid")).toEqual([
      { sweep: 0, xid: null },
    ]);
  });
});

describe("in LATIN1", () => {
  const open = useMessaging("ENCODING 'LATIN1' LOCALE 'C' TEMPLATE template0");

  test("a message with characters that the encoding lacks goes to the exception queue, escaped", async () => {
    const sql = await open();
    const { queue, id } = await openFeed(sql);
    const json = JSON.stringify([arrival("thé"), arrival("\\u20ac \\€\n😀")]);
    const ascii = json.replace(/[^ -~]/g, (unit) => `\\u${unit.charCodeAt(0).toString(16).padStart(4, "0")}`);
    await sql.agent("deposit", id, "", ascii);
    expect(await sql.drain(queue)).toEqual(["thé"]);
    const kept = { body: "\\u20ac \\\\u20ac\n\\ud83d\\ude00", reason: expect.stringContaining("LATIN1 lacks") };
    expect(await sql.exceptionsOf(queue)).toMatchObject([kept]);
  });
});
