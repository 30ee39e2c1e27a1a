import { expect, test, vi } from "vitest";
import { localQueue, localTopic, onBothServers, type Session } from "./mysql-session.js";

async function untilAsleep(observer: Session, sleeper: Session): Promise<void> {
  const state = "SELECT state FROM information_schema.processlist WHERE id = ?";
  const isAsleep = async (): Promise<void> =>
    expect(await observer.value(state, sleeper.connection.threadId)).toBe("User sleep");
  await vi.waitFor(isAsleep, { timeout: 60_000, interval: 5 });
}

onBothServers(({ open, openScratch, isMariadb }) => {
  test.each([
    ["no transaction", "DO 0"],
    ["a new REPEATABLE READ transaction", "BEGIN"],
    ["autocommit off", "SET autocommit = 0"],
    [
      "a READ COMMITTED transaction that has read",
      "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; BEGIN; SELECT * FROM repcast.subscriptions LIMIT 1",
    ],
  ])("a receiver with %s waits for a message that is sent later", async (_, start) => {
    const [receiver, sender, queue] = [await open(), await open(), localQueue()];
    await receiver.rows(start);
    const received = receiver.receive(queue, null, 60);
    await untilAsleep(sender, receiver);
    await sender.send("late", queue);
    expect(await received).toBe("late");
    await receiver.rows("ROLLBACK");
    expect(await sender.drain(queue)).toEqual(start === "DO 0" ? [] : ["late"]);
  });

  test("a timeout gives NULL and keeps the transaction's work, and an older snapshot hides newer messages", async () => {
    const [sql, sender, queue] = [await openScratch(), await open(), localQueue()];
    await sql.rows("CREATE TABLE notes (id INT PRIMARY KEY); BEGIN; INSERT INTO notes VALUES (1); SELECT * FROM notes");
    await sender.send("newer", queue);
    await sql.shiftClock(1);
    expect(await sql.receive(queue, null, 0.03)).toBeNull();
    expect(await sql.rows("COMMIT; SELECT * FROM notes")).toEqual([{ id: 1 }]);
    expect(await sql.receive(queue)).toBe("newer");
  });

  test("receivers that skip held and vanished messages block nobody", async () => {
    const [first, second, third, sender] = [await open(), await open(), await open(), await open()];
    const queue = localQueue();
    if (isMariadb) await second.rows("/*M!101108 SET innodb_snapshot_isolation = ON */");
    for (const body of ["held", "free", "vanished"]) await sender.send(body, queue, { type: body });
    await first.rows("BEGIN");
    expect(await first.receive(queue)).toBe("held");
    await second.rows("START TRANSACTION WITH CONSISTENT SNAPSHOT");
    expect(await sender.receive(queue, "JMSType = 'vanished'")).toBe("vanished");
    expect(await second.drain(queue)).toEqual(["free"]);
    await third.rows("BEGIN");
    expect(await third.receive(queue)).toBeNull();
    await sender.send("new", queue, { priority: -1 });
    await sender.send("newer", queue);
    await first.rows("ROLLBACK");
    expect(await sender.drain(queue)).toEqual(["new", "held", "newer"]);
  });

  test("eight receivers with rollbacks archive each message once, and each group in order", async () => {
    const [sql, queue, total] = [await openScratch(), localQueue(), 240];
    await sql.rows("CREATE TABLE archive (id INT AUTO_INCREMENT PRIMARY KEY, number INT NOT NULL); BEGIN");
    for (let number = 0; number < total; number++) {
      await sql.send(String(number), queue, { message_group: number % 2 ? `g${number % 3}` : null });
    }
    const database = await sql.value("COMMIT; SELECT DATABASE()");
    let archived = 0;
    async function work(index: number): Promise<void> {
      const receiver = await open();
      await receiver.rows(
        `SET SESSION TRANSACTION ISOLATION LEVEL ${index % 2 ? "READ COMMITTED" : "REPEATABLE READ"}`,
      );
      for (let turn = index; archived < total; turn++) {
        await receiver.rows("BEGIN");
        const body = await receiver.receive(queue, null, 0.02);
        if (body !== null) await receiver.rows(`INSERT INTO ${database}.archive (number) VALUES (?)`, body);
        await receiver.rows(turn % 4 ? "COMMIT" : "ROLLBACK");
        if (body !== null && turn % 4) archived++;
      }
    }
    await Promise.all(Array.from({ length: 8 }, (_, index) => work(index)));
    const numbers: number[] = (await sql.rows("SELECT number FROM archive ORDER BY id")).map((row) => row.number);
    const all = Array.from({ length: total }, (_, number) => number);
    expect(numbers.toSorted((a, b) => a - b)).toEqual(all);
    for (const group of [1, 3, 5]) {
      expect(numbers.filter((number) => number % 6 === group)).toEqual(all.filter((number) => number % 6 === group));
    }
  });

  test("a receive inside a procedure trips none of its handlers, and keeps LAST_INSERT_ID", async () => {
    const [sql, queue] = [await openScratch(), localQueue()];
    await sql.send("a", queue);
    await sql.rows(`CREATE PROCEDURE twice() BEGIN
      DECLARE one, two TEXT;
      DECLARE EXIT HANDLER FOR NOT FOUND, SQLWARNING SELECT 'tripped';
      DO LAST_INSERT_ID(77);
      CALL repcast.msgrecv('${queue}', 'a IS NULL', 0, one);
      CALL repcast.msgrecv('${queue}', NULL, 0.01, two);
      SELECT one, two, LAST_INSERT_ID() AS id;
    END`);
    expect(await sql.rows("CALL twice()")).toEqual([{ one: "a", two: null, id: 77 }]);
  });

  test("a receive that has waited commits with its XA transaction", async () => {
    const [receiver, sender, queue] = [await open(), await open(), localQueue()];
    await receiver.rows("XA START ?", queue);
    const received = receiver.receive(queue, null, 60);
    await untilAsleep(sender, receiver);
    await sender.send("late", queue);
    expect(await received).toBe("late");
    expect(await sender.browse(queue)).toHaveLength(1);
    await receiver.rows("XA END ?; XA PREPARE ?; XA COMMIT ?", queue, queue, queue);
    expect(await sender.browse(queue)).toEqual([]);
  });

  test("a trigger cannot receive", async () => {
    const [sql, queue] = [await openScratch(), localQueue()];
    await sql.send("a", queue);
    await sql.rows(`CREATE TABLE orders (id INT PRIMARY KEY);
      CREATE TRIGGER placed AFTER INSERT ON orders FOR EACH ROW CALL repcast.msgrecv('${queue}', NULL, 0, @body)`);
    await expect(sql.rows("INSERT INTO orders VALUES (1)")).rejects.toThrow(
      /not allowed in stored function or trigger/i,
    );
    expect(await sql.drain(queue)).toEqual(["a"]);
  });

  test("refuses what cannot be received from, bad numbers, and SERIALIZABLE", async () => {
    const sql = await open();
    await expect(sql.receive(await sql.announce("file"))).rejects.toThrow("can only be sent to");
    await expect(sql.receive(`${await sql.announce("database")}?queue=q`)).rejects.toThrow("can only be sent to");
    await expect(sql.receive(localTopic())).rejects.toThrow("use msgconsume");
    await expect(sql.receive(localQueue(), null, -1)).rejects.toThrow("negative");
    await expect(sql.rows("CALL repcast.msgrecv_batch(?, NULL, 0, 1001, @batch)", localQueue())).rejects.toThrow(
      "1,000",
    );
    await sql.rows("SET SESSION TRANSACTION ISOLATION LEVEL SERIALIZABLE; BEGIN");
    await expect(sql.receive(localQueue())).rejects.toThrow("Under SERIALIZABLE");
  });
});
