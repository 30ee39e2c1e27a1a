import { expect, test } from "vitest";
import { localQueue, onBothServers } from "./mysql-session.js";

onBothServers(({ open, openScratch }) => {
  test.each([null, "full", "SIMPLE"])("in mode %s, a rollback undoes sends and receives", async (mode) => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.rows("SET @repcast_messaging = ?", mode);
    await sql.send("kept", queue);
    await sql.rows("BEGIN");
    await sql.send("undone", queue);
    expect(await sql.receive(queue)).toBe("kept");
    await sql.rows("ROLLBACK");
    expect(await sql.drain(queue)).toEqual(["kept"]);
  });

  const BROKEN_TRIGGER = `CREATE TABLE orders (id INT PRIMARY KEY);
    CREATE TRIGGER placed AFTER INSERT ON orders FOR EACH ROW SET @id = repcast.msgsend('a', 'nowhere?queue=q', NULL)`;

  test("in mode full, an error fails its statement, and leaves the transaction to the client", async () => {
    const [sql, queue] = [await openScratch(), localQueue()];
    await sql.rows(`${BROKEN_TRIGGER}; BEGIN`);
    await sql.send("earlier", queue);
    await expect(sql.rows("INSERT INTO orders VALUES (1)")).rejects.toThrow('Unknown endpoint "nowhere"');
    await expect(sql.receive(queue, "a =")).rejects.toThrow("Bad selector");
    await expect(sql.rows("CALL repcast.msgsubscribe('nothing')")).rejects.toThrow("Unknown subscription");
    expect(await sql.rows("COMMIT; SELECT * FROM orders")).toEqual([]);
    expect(await sql.drain(queue)).toEqual(["earlier"]);
  });

  test("in mode simple, an error gives NULL and its reason, and the statement goes on", async () => {
    const sql = await openScratch();
    await sql.rows(
      `${BROKEN_TRIGGER}; SET @repcast_messaging = 'simple', @id = 'x'; BEGIN; INSERT INTO orders VALUES (1)`,
    );
    expect(await sql.rows("SELECT @id AS id, @repcast_error AS error")).toEqual([
      { id: null, error: expect.stringContaining('Unknown endpoint "nowhere"') },
    ]);
    expect(await sql.value("SELECT repcast.procevent('', NULL)")).toBeNull();
    for (const call of ["msgsubscribe('nothing')", "msgrecv('local?queue=q', 'a =', 0, @body)"]) {
      expect(await sql.rows(`SET @body = 'x'; CALL repcast.${call}; SHOW WARNINGS`)).toMatchObject([
        { Level: "Warning", Message: expect.stringMatching(/^(Bad selector|Unknown subscription)/) },
      ]);
    }
    expect(await sql.value("SELECT @body")).toBeNull();
    await sql.send("fine", localQueue());
    expect(await sql.value("SELECT @repcast_error")).toBeNull();
    expect(await sql.rows("COMMIT; SELECT * FROM orders")).toEqual([{ id: 1 }]);
  });

  test.each([
    ["None", "Mode none is refused"],
    ["ful", "Unknown messaging mode"],
  ])("mode %s is refused, for sends and receives", async (mode, reason) => {
    const sql = await open();
    await sql.rows("SET @repcast_messaging = ?", mode);
    await expect(sql.send("a", localQueue())).rejects.toThrow(reason);
    await expect(sql.receive(localQueue())).rejects.toThrow(reason);
  });
});
