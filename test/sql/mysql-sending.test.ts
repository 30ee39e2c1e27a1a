import { expect, test } from "vitest";
import { localQueue, onBothServers, type Row, type Session } from "./mysql-session.js";

const UUID = /^[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}$/;
const manyProperties = (count: number): object =>
  Object.fromEntries(Array.from({ length: count }, (_, index) => [`p${index}`, index]));

async function propertiesOfLast(sql: Session): Promise<Row> {
  const described: Row = {};
  for (let ordinal = await sql.value("SELECT repcast.msgpropcount()"); ordinal > 0; ordinal--) {
    const name = await sql.value("SELECT repcast.msgpropname(?)", ordinal);
    described[name] = await sql.value(
      "SELECT CONCAT(repcast.msgproptype(?), ' ', repcast.msgpropvalue(?))",
      name,
      name,
    );
  }
  return described;
}

onBothServers(({ open, openScratch }) => {
  test("text and bytes come back unchanged, each with its default content type", async () => {
    const [sql, queue] = [await open(), localQueue()];
    const [text, bytes] = ["é😀\0'\\ ", Buffer.from([0, 255, 128])];
    const id = await sql.send(text, queue);
    await sql.send("", queue.replace("queue=", "QUEUE="));
    await sql.rows("SELECT repcast.msgsend_bytes(?, ?, NULL) FROM (SELECT 1 UNION SELECT 2) twice", bytes, queue);
    expect(id).toMatch(UUID);
    expect([await sql.receive(queue), await sql.header("messageid")]).toEqual([text, id]);
    expect([await sql.receive(queue), await sql.header("content_type")]).toEqual(["", "text/plain"]);
    expect(await sql.receive(queue)).toBe("\\x00ff80");
    expect(await sql.value("CALL repcast.msgrecv_bytes(?, NULL, 0, @body); SELECT @body", queue)).toEqual(bytes);
    expect(await sql.header("content_type")).toBe("application/octet-stream");
  });

  test("properties keep their names and types, and a null is left out", async () => {
    const [sql, queue] = [await open(), localQueue()];
    const properties = String.raw`{"big": 9223372036854775807, "over": 9223372036854775808, "half": 0.5, "yes": true,
      "text": "[null]", "gone": null, "a\".b": "1", "\u00e9": 1}`;
    await sql.send("a", queue, `{"properties": ${properties}}`);
    await sql.receive(queue);
    expect(await propertiesOfLast(sql)).toEqual({
      big: "integer 9223372036854775807",
      over: "double 9223372036854775808",
      half: "double 0.5",
      yes: "boolean true",
      text: "string [null]",
      'a".b': "string 1",
      é: "integer 1",
    });
    expect(await sql.value("SELECT repcast.msgpropname(3)")).toBe("half");
    expect(JSON.parse(await sql.value("SELECT repcast.msgproplist()"))).toMatchObject({ half: 0.5, yes: true });
    expect(await sql.value("SELECT COALESCE(repcast.msgpropname(0), repcast.msgproptype('HALF'))")).toBeNull();
    await sql.receive(queue);
    expect([await propertiesOfLast(sql), await sql.header("messageid")]).toEqual([{}, null]);
  });

  test("headers come back as they were given", async () => {
    const [sql, queue] = [await open(), localQueue()];
    const texts = { correlation: "c", type: 't"', key: "k", message_group: "g", content_type: "application/xml" };
    const headers = { ...texts, priority: 3, ttl: 90.5, reply_to: localQueue() };
    await sql.rows("SET timestamp = 4e9 / 2");
    await sql.send("a", queue, headers);
    await sql.receive(queue);
    for (const [name, value] of Object.entries(headers)) expect(await sql.header(name), name).toBe(String(value));
    expect(await sql.header("timestamp")).toBe("2033-05-18 03:33:20.000");
    expect(await sql.header("expires_at")).toBe("2033-05-18 03:34:50.500");
    await expect(sql.header("colour")).rejects.toThrow('Unknown header "colour"');
    await expect(sql.header("redelivered")).rejects.toThrow("cannot count a rollback");
  });

  test("refuses bad endpoints, options and sizes, each with its reason", async () => {
    const [sql, queue] = [await open(), localQueue()];
    const [alias, file] = [await sql.announce("bus"), await sql.announce("file")];
    const bus = `${alias}?queue=q`;
    const cases: [string | null, unknown, string][] = [
      [null, null, "Bad endpoint NULL"],
      ["local?queue=a b", null, "Bad endpoint"],
      ["local?queue=a\n", null, "Bad endpoint"],
      [`local?queue=${"a".repeat(201)}`, null, "Bad endpoint"],
      ["no😀?queue=q", null, 'Unknown endpoint "no?"'],
      [bus.toUpperCase(), null, "Unknown endpoint"],
      [alias, null, "needs a place"],
      [`${file}?queue=q`, null, "is a file"],
      [bus, { priority: 10 }, "from 0 to 9"],
      [bus, { delay: 1 }, "A bus cannot delay"],
      [queue, "{", "not a JSON object"],
      [queue, `{"a":${"[".repeat(150)}${"]".repeat(150)}}`, "not a JSON object"],
      [queue, { colour: 1 }, 'Unknown option "colour"'],
      [queue, { priority: 1.5 }, "whole number"],
      [queue, { ttl: -1 }, "number of seconds"],
      [queue, { delay: 1e10 }, "number of seconds"],
      [queue, { correlation: "é".repeat(128) }, "at most 255 bytes"],
      [queue, { reply_to: file }, "names a file"],
      [bus, { reply_to: queue }, "cannot reach"],
      [queue, { properties: { "": 1 } }, "empty name"],
      [queue, { properties: [] }, "must be a JSON object"],
      [queue, { properties: { a: [] } }, "nested"],
      [queue, { properties: { a: { b: null } } }, "nested"],
      [queue, '{"properties": {"a": 1e999}}', "JSON object|too large for a double"],
      [queue, '{"properties": {"a": 1e308, "b": true, "c": -9e308}}', "JSON object|too large for a double"],
      [queue, { properties: manyProperties(201) }, "at most 200 properties"],
      [queue, { properties: { a: "a".repeat(33_000) } }, "32KB"],
    ];
    for (const [endpoint, options, reason] of cases) {
      const refusal = { sqlState: "45R00", message: expect.stringMatching(reason.replace("?", "\\?")) };
      await expect(sql.send("a", endpoint, options), reason).rejects.toMatchObject(refusal);
    }
    await expect(sql.send(null, queue)).rejects.toThrow("The message is NULL");
    await expect(sql.rows("SELECT repcast.msgsend(REPEAT('a', 16777217), ?, NULL)", queue)).rejects.toThrow("16MB");
    await expect(sql.rows("SELECT repcast.msgpublish('a', ?, NULL)", bus)).rejects.toThrow("is not a topic");
    await sql.send("most", queue, { properties: manyProperties(200) });
    await sql.send("longest", queue, { properties: { a: '"'.repeat(16_000) } });
    expect(await sql.drain(queue)).toEqual(["most", "longest"]);
  });

  test("refuses to send what the binary log would not carry", async () => {
    for (const setting of ["sql_log_bin = 0", "binlog_format = 'MIXED'"]) {
      const sql = await open();
      const file = await sql.announce("file");
      await sql.rows(`SET SESSION ${setting}`);
      await expect(sql.send("a", file)).rejects.toThrow("The agent would not see this message");
    }
  });

  test("refuses a procedure event with a bad name or bad arguments", async () => {
    const sql = await open();
    const cases = [
      [null, null, "Bad procedure name"],
      ["a.b.c", null, "Bad procedure name"],
      ["a".repeat(257), null, "Bad procedure name"],
      ["a", "[1]", "not a JSON object"],
      ["a", '{"": 1}', "1 to 256 characters"],
      ["a", `{"${"a".repeat(257)}": 1}`, "1 to 256 characters"],
    ] as const;
    for (const [name, parameters, reason] of cases) {
      await expect(sql.rows("SELECT repcast.procevent(?, ?)", name, parameters)).rejects.toThrow(reason);
    }
  });

  test("what the agent could never deliver is refused at the call", async () => {
    const sql = await open();
    await expect(sql.send("a", `${await sql.announce("bus")}?queue=q`, { ttl: 4e8 })).rejects.toThrow(/3,650 days/);
    const many = Object.fromEntries(Array.from({ length: 4097 }, (_, index) => [`a${index}`, 1]));
    await expect(sql.value("SELECT repcast.procevent('p', ?)", many)).rejects.toThrow(/4,096 arguments/);
  });

  test("an open transaction that has sent to a bus holds up no other sender", async () => {
    const [first, second] = [await open(), await open()];
    const send = `SELECT repcast.msgsend('a', '${await first.announce("bus")}?queue=q', NULL)`;
    await first.rows(`BEGIN; ${send}`);
    await second.rows("SET innodb_lock_wait_timeout = 1");
    expect(await second.value(send)).toHaveLength(36);
  });

  test("triggers send with their transactions, and hold up neither each other nor the agent", async () => {
    const [first, agent, queue] = [await openScratch(), await open(), localQueue()];
    const second = await open();
    const bus = await agent.announce("bus");
    const subscription = await agent.subscribe(queue.replace("?queue", "?topic"), { selector: "id > 1" });
    await first.rows(`CREATE TABLE orders (id INT AUTO_INCREMENT PRIMARY KEY);
      CREATE TRIGGER placed AFTER INSERT ON orders FOR EACH ROW DO
        repcast.msgsend(NEW.id, '${queue}', NULL), repcast.msgsend(NEW.id, '${bus}?queue=q', NULL),
        repcast.msgpublish(NEW.id, '${subscription}', JSON_OBJECT('properties', JSON_OBJECT('id', NEW.id + 0))),
        repcast.procevent('placed', NULL)`);
    await second.rows(`USE ${await first.value("SELECT DATABASE()")}`);
    await first.rows("BEGIN; INSERT INTO orders VALUES (), ()");
    await second.rows("BEGIN; INSERT INTO orders VALUES ()");
    expect(await second.value("SELECT LAST_INSERT_ID()")).toBe(3);
    await agent.agent("announce", bus, []);
    await agent.rows("CALL repcast.msgsubscribe(?)", await agent.subscribe(queue.replace("?queue", "?topic")));
    await first.rows("COMMIT");
    await second.rows("ROLLBACK");
    expect(await agent.drain(queue)).toEqual(["1", "2"]);
    expect([await agent.consume(subscription), await agent.consume(subscription)]).toEqual(["2", null]);
  });
});
