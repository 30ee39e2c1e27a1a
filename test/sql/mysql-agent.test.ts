import { expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { arrival, localQueue, onBothServers, type Row, type Session } from "./mysql-session.js";

const digestOf = (number: number): string => number.toString(16).padStart(32, "0");

async function openFeed(sql: Session): Promise<{ bus: string; queue: string; id: number }> {
  const bus = await sql.announce("bus");
  const queue = `${bus}?queue=prices`;
  await sql.receive(queue);
  return { bus, queue, id: (await sql.feeds(bus))[0]?.id };
}

onBothServers(({ open }) => {
  test("reports version 1", async () => {
    expect(await (await open()).agent("version")).toBe(1);
  });

  test("an announcement replaces the agent's last, and takes an alias over from another agent", async () => {
    const sql = await open();
    const { bus, queue } = await openFeed(sql);
    const heir = uniqueName("agent");
    await sql.agent("announce", heir, [{ name: bus, kind: "bus" }]);
    await sql.agent("announce", bus, []);
    expect(await sql.feeds(bus)).toEqual([]);
    expect(await sql.feeds(heir)).toHaveLength(1);
    await sql.agent("announce", heir, []);
    await expect(sql.send("a", queue)).rejects.toThrow("Unknown endpoint");
  });

  test("a receive opens a feed, whose deposits arrive in order with their position", async () => {
    const sql = await open();
    const { bus, queue, id } = await openFeed(sql);
    const [feed] = await sql.feeds(bus);
    expect(feed).toEqual({
      id,
      endpoint: bus,
      place: { queue: "prices" },
      subscription: expect.stringMatching(/^[0-9a-f]{32}$/),
      isDurable: true,
      position: "",
      waiting: 0,
      isRemoved: false,
    });
    const messages = [9, 0, 4].map((priority) => arrival(`p${priority}`, { headers: { priority } }));
    await sql.agent("deposit", id, '{"0":"7"}', messages);
    expect(await sql.feeds(bus, 2)).toEqual([{ ...feed, position: '{"0":"7"}', waiting: 2 }]);
    expect(await sql.drain(queue)).toEqual(["p9", "p0", "p4"]);
  });

  test("first receivers in transactions do not wait for each other, and make one feed when they commit", async () => {
    const [first, second, agent] = [await open(), await open(), await open()];
    const bus = await agent.announce("bus");
    for (const sql of [first, second]) {
      await sql.rows("BEGIN; CALL repcast.msgrecv(?, NULL, 3600, @body)", `${bus}?queue=q`);
      expect((await sql.rows("SHOW WARNINGS"))[0]?.Message).toContain("Commit, and the agent will start");
    }
    expect(await agent.feeds(bus)).toEqual([]);
    for (const sql of [first, second]) await sql.rows("COMMIT");
    expect(await agent.feeds(bus)).toHaveLength(1);
  });

  test("drops a repeated digest, within a call and across calls, for each feed alone", async () => {
    const sql = await open();
    const [one, other] = [await openFeed(sql), await openFeed(sql)];
    const numbered = (number: number): object => arrival(`m${number}`, { digest: digestOf(number) });
    await sql.agent("deposit", one.id, "", [numbered(1), numbered(1), arrival("x"), arrival("x")]);
    await sql.agent("deposit", one.id, "", [numbered(1), numbered(2)]);
    await sql.agent("deposit", other.id, "", [numbered(1)]);
    expect(await sql.drain(one.queue)).toEqual(["m1", "x", "x", "m2"]);
    expect(await sql.drain(other.queue)).toEqual(["m1"]);
  });

  test("forgets a digest once 100,000 others have followed it", async () => {
    const sql = await open();
    const [sender, queue] = [uniqueName("sender"), uniqueName("queue")];
    const transfer = (...numbers: number[]): Promise<unknown> =>
      sql.agent(
        "transfer",
        sender,
        numbers.map((number) => arrival(`m${number}`, { digest: digestOf(number), place: { queue } })),
      );
    await transfer(1, 2);
    await sql.rows(
      "UPDATE repcast_private.sources SET digest_count = 100000 WHERE name_hash = UNHEX(LEFT(SHA2(?, 256), 32))",
      `sender ${sender}`,
    );
    await transfer(1, 3, 2, 1);
    expect(await sql.drain(`local?queue=${queue}`)).toEqual(["m1", "m2", "m3", "m1"]);
  });

  test("keeps odd messages whole", async () => {
    const sql = await open();
    const { queue, id } = await openFeed(sql);
    const long = 'é😀"\\\n'.repeat(20_000);
    const headers = { priority: 1e300, timeToLiveMs: 1e300, delayMs: -5, group: long, type: long };
    const messages = [
      arrival(long, {
        id: long,
        key: long,
        contentType: long,
        headers,
        properties: { [long]: long },
        sentAtMs: -1e300,
      }),
      arrival(null, { properties: { "": 1.5, 'a"b': true, "*": "null" } }),
      arrival("null"),
      arrival(""),
      arrival("/wAB", { isBinary: true }),
    ] as Row[];
    await sql.agent("deposit", id, "", messages);
    const essence = ({ id, body, isBinary, properties, headers }: Row): Row => ({
      id,
      body,
      isBinary,
      properties,
      headers,
    });
    const expected = messages.map((message) => essence({ ...message, body: message.body ?? "" }));
    expect((await sql.browse(queue)).map(essence)).toEqual(expected);
  });

  test("a message with a fault or an unusable place goes to the exception queue", async () => {
    const sql = await open();
    const { queue, id } = await openFeed(sql);
    const mark = uniqueName("mark");
    await sql.agent("deposit", id, "", [arrival("a", { id: mark, fault: "it is too large" })]);
    await sql.agent("transfer", mark, [arrival("b", { id: mark, place: { queue: "no good" } })]);
    expect(await sql.browse("local?queue=exceptions", `JMSMessageID = '${mark}'`)).toMatchObject([
      { body: "a", reason: "it is too large", origin: queue },
      { body: "b", reason: 'no queue or topic can be named "no good"' },
    ]);
  });

  test("transfers into local queues by priority, and into topics", async () => {
    const sql = await open();
    const name = uniqueName("place");
    const subscription = await sql.subscribe(`local?topic=${name}`);
    await sql.agent("transfer", name, [
      arrival("later", { place: { queue: name }, headers: { priority: 7 } }),
      arrival("sooner", { place: { queue: name }, headers: { priority: -7 } }),
      arrival("news", { place: { topic: name } }),
    ]);
    expect(await sql.drain(`local?queue=${name}`)).toEqual(["sooner", "later"]);
    expect(await sql.consume(subscription)).toBe("news");
  });

  test("a subscription's feed applies its selector, and is removed until the agent forgets it", async () => {
    const sql = await open();
    const bus = await sql.announce("bus");
    const name = await sql.subscribe(`${bus}?topic=news`, { selector: "n > 1", durable: true });
    const [feed = {}] = await sql.feeds(bus);
    expect(feed).toMatchObject({ place: { topic: "news" }, isDurable: true });
    await sql.agent(
      "deposit",
      feed.id,
      "",
      [1, 2].map((n) => arrival(`m${n}`, { properties: { n } })),
    );
    expect(await sql.feeds(bus)).toMatchObject([{ waiting: 1 }]);

    await sql.rows("CALL repcast.msgunsubscribe(?, FALSE); CALL repcast.msgsubscribe(?)", name, name);
    const [ended, fresh] = await sql.feeds(bus);
    expect([ended?.isRemoved, fresh?.isRemoved]).toEqual([true, false]);
    expect(fresh?.subscription).not.toBe(feed.subscription);
    expect(await sql.agent("deposit", feed.id, "", [arrival("late")])).toBeUndefined();
    await sql.agent("forget_feed", feed.id);
    expect(await sql.agent("deposit", feed.id, "", [arrival("late")])).toBeUndefined();
    expect(await sql.feeds(bus)).toEqual([fresh]);
    expect(await sql.consume(name)).toBeNull();
  });

  test("browsing opens no feed", async () => {
    const sql = await open();
    const bus = await sql.announce("bus");
    expect(await sql.browse(`${bus}?queue=prices`)).toEqual([]);
    expect(await sql.feeds(bus)).toEqual([]);
  });

  test("no routine waits for a receiver's or a subscriber's open transaction", async () => {
    const [user, agent] = [await open(), await open()];
    const { bus, queue, id } = await openFeed(agent);
    const [subscription, local] = [await agent.subscribe(`${bus}?topic=t`), localQueue()];
    const topicFeed = (await agent.feeds(bus))[1]?.id;
    await agent.agent("deposit", id, "", [arrival("a")]);
    await user.rows("SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN");
    expect(await user.receive(queue)).toBe("a");
    await agent.shiftClock(-3600);
    await user.shiftClock(-3500);
    // By the real clock it has expired, so another test's sweep may get to it first.
    do await agent.send("expiring", local, { ttl: 600 });
    while ((await user.receive(local)) === null);
    await user.rows("CALL repcast.msgunsubscribe(?, FALSE)", subscription);

    await agent.agent("announce", bus, [{ name: bus, kind: "bus" }]);
    for (const feed of [id, topicFeed]) await agent.agent("deposit", feed, "1", [arrival("b")]);
    await agent.agent("note_feed", topicFeed, true, null);
    await agent.shiftClock(0);
    await agent.agent("sweep");
    expect(await agent.feeds(bus)).toMatchObject([{ waiting: 2 }, { waiting: 1, isRemoved: false }]);
  });
});
