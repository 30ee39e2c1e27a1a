import { describe, expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES } from "../support/buses.js";
import { receiveJms } from "../support/jms-consumer.js";
import { readTopic } from "../support/kcat.js";
import { messagingRig } from "../support/messaging.js";
import { drainQueue } from "../support/rabbit.js";
import { eventually, failure, reload, SOURCES, UNLIKE_SOURCES } from "../support/rig.js";
import { slowTest } from "../support/slow.js";

const FILE = { out: "file:out.jsonl" };
const bodies = (messages) => messages.map(({ body }) => body);

describe.each(UNLIKE_SOURCES)("from %s", (source, serverUrl) => {
  const isPostgres = source === "PostgreSQL";
  const send = (body: string, endpoint: string, properties = "'{}'") =>
    isPostgres
      ? `repcast.msgsend(${body}, '${endpoint}', properties => ${properties})`
      : `repcast.msgsend(${body}, '${endpoint}', CONCAT('{"properties":', ${properties}, '}'))`;

  test("a trigger's messages reach each broker in commit order, and those of a rollback never do", async () => {
    const rig = await messagingRig(BUSES, { serverUrl });
    const place = uniqueName("orders");
    const properties = `'{"big": 9007199254740993, "paid": true, "ratio": 0.5, "color": "red"}'`;
    const calls = Object.keys(BUSES).map((bus) => send("NEW.note", `$${bus}?queue=${place}`, properties));
    await rig.sql(
      isPostgres
        ? `CREATE FUNCTION f() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM ${calls.join().replaceAll("'", "''")}; RETURN NULL; END';
           CREATE TRIGGER f AFTER INSERT ON t FOR EACH ROW EXECUTE FUNCTION f()`
        : `CREATE TRIGGER f AFTER INSERT ON t FOR EACH ROW SET @ids = CONCAT(${calls.join()})`,
    );
    await rig.once();
    await rig.sql("BEGIN; INSERT INTO t VALUES (1, 'second')", "slow");
    await rig.sql("BEGIN; INSERT INTO t VALUES (2, 'undone'); ROLLBACK");
    await rig.sql("INSERT INTO t VALUES (3, 'first <ü>')");
    await rig.sql("SAVEPOINT s; INSERT INTO t VALUES (4, 'undone'); ROLLBACK TO SAVEPOINT s; COMMIT", "slow");
    await rig.once();

    const kafka = await readTopic(BUSES.kafka, place);
    const jms = await receiveJms(BUSES.jms, { queue: place, inDetail: true });
    for (const messages of [kafka, await drainQueue(BUSES.amqp, place), jms])
      expect(bodies(messages)).toEqual(["first <ü>", "second"]);
    expect(kafka[0].headers).toMatchObject({ big: "9007199254740993", paid: "true", color: "red" });
    expect(jms[0].detail.classes).toMatchObject({ big: "Long", paid: "Boolean", ratio: "Double", color: "String" });
    const name = `db:${rig.names.kafka}`;
    expect(await rig.tail(name)).toMatchObject(kafka.map(({ headers, body }) => ({ id: headers.id, body })));
    expect(await rig.subscriptionStatus(name)).toMatchObject({ delivered: 2, backlog: 0 });
  });

  test("a procedure's event stands among its transaction's changes, with its class and column rules", async () => {
    const rig = await messagingRig({}, { serverUrl });
    rig.project.write("classes/mine/class.yaml", "extends: json");
    rig.project.write("classes/mine/procedure.hbs", '{"to": ?carrier!param?, "all": {{new}} }');
    const from = {
      connection: "db",
      tables: ["t"],
      procedures: [{ name: "Ship", when: "id > 1", columns: { mask: ["card"] } }],
    };
    const subscriptions = {
      main: { from, format: "mine", to: "out" },
      plain: { from: { connection: "db", procedures: ["audit.*"], exclude: ["audit.secret"] }, to: "other" },
    };
    rig.configure({}, { functionStrings: "classes", subscriptions, connections: { other: "file:other.jsonl" } });
    await rig.once();
    const ship = (id: string) =>
      `SELECT repcast.procevent('Ship', '{"id": ${id}, "card": "4111", "carrier": "<\\u0022>"}');`;
    await rig.sql(`${isPostgres ? "" : "SET sql_mode = 'NO_BACKSLASH_ESCAPES';"} SELECT 1`);
    await rig.sql(`BEGIN; INSERT INTO t VALUES (1, ''); ${ship("null")} ${ship("1")} ${ship("9007199254740993")}
      SELECT repcast.procevent('audit.login', '{}'), repcast.procevent('audit.secret', '{}'), repcast.procevent('t', '{}'); INSERT INTO t VALUES (2, ''); COMMIT`);
    await rig.once();

    expect(rig.messages().map(({ properties }) => properties.op)).toEqual(["insert", "procedure", "insert"]);
    expect(rig.messages()[1].body).toContain("9007199254740993");
    expect(rig.changes()[1]).toMatchObject({ to: '<">', all: { card: "****" } });
    expect(rig.messages("other.jsonl")).toMatchObject([{ properties: { op: "procedure", table: "audit.login" } }]);
    expect(new Set(rig.messages().map(({ id }) => id)).size).toBe(3);
  });
});

test("a misspelt column rule is refused, whether or not the subscription takes procedures too", async () => {
  const rig = await messagingRig({});
  const main = {
    from: { connection: "db", tables: ["t"], procedures: ["ship"] },
    columns: { exclude: ["nte"] },
    to: "out",
  };
  rig.configure({}, { subscriptions: { main } });
  expect(await rig.repcast("check")).toMatchObject({ code: 2, stdout: expect.stringContaining("Did you mean note?") });
});

test("only the mode none delivers what a rollback follows, and it does so before the transaction ends", async () => {
  const rig = await messagingRig(FILE);
  await rig.serve();
  for (const mode of ["full", "simple", "none"])
    for (const end of ["COMMIT", "ROLLBACK"])
      await rig.sql(
        `SET repcast.messaging = ${mode}; COMMIT; BEGIN; SELECT repcast.msgsend('${mode} ${end}', 'out'); ${end}`,
      );
  await rig.sql("BEGIN; SELECT repcast.msgsend('\\x00ff'::bytea, 'out', correlation => 'c', ttl => '2s')");
  await rig.delivered(5);
  expect(bodies(rig.messages())).toEqual(["full COMMIT", "simple COMMIT", "none COMMIT", "none ROLLBACK", "AP8="]);
  expect(rig.messages()[4]).toMatchObject({ encoding: "base64", headers: { correlation: "c", timeToLiveMs: 2000 } });
});

test("a message with Repcast's prefix is not sent unless the routines signed it, for that transaction", async () => {
  const rig = await messagingRig(FILE);
  await rig.once();
  await rig.sql("SELECT repcast.msgsend('genuine', 'out')");
  const logged = await rig.value(`SELECT encode(data, 'hex') FROM pg_logical_slot_peek_binary_changes('${rig.slot}',
    NULL, NULL, 'proto_version', '1', 'messages', 'true', 'publication_names', '${rig.slot}') WHERE get_byte(data, 0) = 77
    AND position('genuine' IN data) > 0`);
  const content = Buffer.from(logged, "hex").subarray(10 + "repcast.message\0".length + 4);
  const altered = Buffer.from(content.toString("latin1").replace("genuine", "altered"), "latin1");
  for (const bytes of [content, altered, content.subarray(32), Buffer.alloc(0)])
    for (const isTransactional of [true, false])
      await rig.sql(
        `SELECT pg_logical_emit_message(${isTransactional}, 'repcast.message', '\\x${bytes.toString("hex")}'::bytea)`,
      );
  await rig.sql("SELECT repcast.msgsend('later', 'out')");
  expect((await rig.once()).stderr.match(/did not sign/g)).toHaveLength(1);
  expect(bodies(rig.messages())).toEqual(["genuine", "later"]);
});

test("a message that the broker can never take is an exception of its endpoint, and holds up no other", async () => {
  const rig = await messagingRig({ ...FILE, kafka: BUSES.kafka });
  const topic = uniqueName("large");
  await rig.once();
  const id = await rig.value(`SELECT repcast.msgsend(repeat('x', 2000000), 'kafka?topic=${topic}')`);
  await rig.sql(`SELECT repcast.msgsend('next', 'kafka?topic=${topic}'), repcast.msgsend('other', 'out')`);
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, new RegExp(`message ${id}: .*resume db:kafka`)));
  expect(bodies(rig.messages())).toEqual(["other"]);
  await rig.project.succeed("resume", "db:kafka", "--skip");
  await rig.once();
  expect(bodies(await readTopic(BUSES.kafka, topic))).toEqual(["next"]);
  expect((await rig.project.succeed("exceptions", "show", "1")).stdout).toContain(topic);
});

slowTest("SQL refuses an endpoint once it has left the configuration, or the source is torn down", async () => {
  const rig = await messagingRig({ ...FILE, spare: "file:spare.jsonl" });
  const known = async () => (await rig.sql("SELECT alias FROM repcast.endpoints ORDER BY 1")).map(({ alias }) => alias);
  const agent = await rig.serve();
  expect(await known()).toEqual(["local", "out", "spare"]);
  rig.configure({ endpoints: ["out"] });
  await reload(agent);
  await eventually(async () => expect(await known()).toEqual(["local", "out"]));
  rig.configure({}, { messaging: {}, subscriptions: { main: rig.subscription() } });
  await reload(agent);
  await eventually(async () => expect(await known()).toEqual(["local"]));
  await agent.stop();
  rig.configure();
  await rig.once();
  await rig.project.succeed("teardown", "db");
  await expect(rig.sql("SELECT repcast.msgsend('', 'out')")).rejects.toThrow(/unknown endpoint/);
});

describe.each(SOURCES)("exactly once, from %s", (source, serverUrl) => {
  const send = (endpoint: string, number: number) =>
    `repcast.msgsend('${number}', '${endpoint}'${source === "PostgreSQL" ? "" : ", NULL"})`;

  slowTest("to a file, Kafka and another database's queue, through kills", async () => {
    const other = await messagingRig({}, { serverUrl: source === "PostgreSQL" ? process.env.MYSQL_URL : undefined });
    const rig = await messagingRig(
      { archive: "file:once.jsonl", kafka: BUSES.kafka, far: other.database.url },
      { serverUrl },
    );
    rig.configure({ endpoints: Object.values(rig.names).map((name) => ({ name, delivery: "exactly-once" })) });
    const place = uniqueName("once");
    const endpoints = ["$archive", `$kafka?topic=${place}`, `$far?queue=${place}`];
    const sent: string[] = [];
    for (let kills = 0; kills < 5; kills++) {
      const agent = await rig.serve();
      for (let count = 0; count < 150 + 37 * kills; count++)
        await rig
          .sql(`SELECT ${endpoints.map((endpoint) => send(endpoint, sent.length)).join()}`)
          .then(() => sent.push(String(sent.length)));
      await agent.stop("SIGKILL");
    }
    await rig.once();
    expect(bodies(rig.messages("once.jsonl"))).toEqual(sent);
    expect(bodies(await readTopic(BUSES.kafka, place))).toEqual(sent);
    const arrived = await other.sql(`SELECT body FROM repcast.messages WHERE endpoint = 'local?queue=${place}'`);
    expect(bodies(arrived).map(String).sort()).toEqual(sent.toSorted());
  });
});
