import { type Server, startMariadb, startMysql } from "../../tools/servers/index.js";
import { installOnce } from "./mysql-install.js";
import { arrival, Session } from "./mysql-session.js";

/** Prints the figures in docs/mysql-messaging.md. Each is the best of five runs on one connection. */

const QUEUE = "local?queue=waiting";
const BODY = "x".repeat(200);
const settings = { innodb_buffer_pool_size: "1G" };

/** Copies the first message in the tables, which is much faster than sending so many. */
async function fill(sql: Session, wanted: number): Promise<void> {
  await sql.send(BODY, QUEUE, { properties: { color: "red" } });
  await sql.rows("SET sql_log_bin = 0; USE repcast_private");
  for (;;) {
    const missing = wanted - (await sql.value("SELECT COUNT(*) FROM deliveries"));
    if (missing <= 0) break;
    await sql.rows(
      `SELECT MAX(id) INTO @last FROM messages;
      INSERT INTO messages (envelope, body) SELECT envelope, body FROM messages LIMIT ?;
      INSERT INTO deliveries (line, urgency, visible_at, message, is_shared)
        SELECT ?, 4, UNIX_TIMESTAMP(NOW(3)) * 1000, id, FALSE FROM messages WHERE id > @last`,
      Math.min(missing, 100_000),
      QUEUE,
    );
  }
  await sql.rows("SET sql_log_bin = 1");
}

async function report(label: string, calls: number, messagesEach: number, call: () => Promise<unknown>): Promise<void> {
  let bestMs = Number.POSITIVE_INFINITY;
  for (let run = 0; run < 5; run++) {
    const started = performance.now();
    for (let done = 0; done < calls; done++) await call();
    bestMs = Math.min(bestMs, performance.now() - started);
  }
  console.log(`  ${label}: ${Math.round((calls * messagesEach * 1000) / bestMs)} messages/s`);
}

async function measure(server: Server): Promise<void> {
  await installOnce(server.url);
  const sql = await Session.open(server.url);
  console.log(await sql.value("SELECT VERSION()"));
  for (const waiting of [10_000, 1_000_000]) {
    await fill(sql, waiting);
    await report(`msgrecv, ${waiting} waiting`, 400, 1, () => sql.receive(QUEUE));
    await fill(sql, waiting);
    await report(`batches of 100, ${waiting} waiting`, 4, 100, () =>
      sql.rows("CALL repcast.msgrecv_batch(?, NULL, 0, 100, @batch)", QUEUE),
    );
    if (waiting > 10_000) continue;
    await fill(sql, waiting);
    await report("tested by a selector", 1, waiting, () => sql.receive(QUEUE, "color = 'blue'"));
  }

  const bus = await sql.announce("bus");
  await sql.rows("CREATE TABLE repcast.own_outbox (id SERIAL, endpoint TEXT, body LONGTEXT)");
  await report("an insert into an outbox table", 400, 1, () =>
    sql.rows("INSERT INTO repcast.own_outbox (endpoint, body) VALUES (?, ?)", bus, BODY),
  );
  await report("msgsend to a bus", 400, 1, () => sql.send(BODY, `${bus}?queue=q`));
  await report("the same with properties", 400, 1, () => sql.send(BODY, `${bus}?queue=q`, { properties: { a: 1 } }));
  await report("msgsend to a local queue", 400, 1, () => sql.send(BODY, QUEUE));
  await sql.receive(`${bus}?queue=q`);
  const feed = (await sql.feeds(bus))[0]?.id;
  let digest = 0;
  const next = (): object => arrival(BODY, { digest: String(digest++).padStart(32, "0") });
  await report("deposited by the agent", 2, 200, () =>
    sql.agent("deposit", feed, "", Array.from({ length: 200 }, next)),
  );
  await sql.connection.end();
}

for (const start of [startMysql, startMariadb]) {
  const server = await start({ settings });
  await measure(server).finally(() => server.stop());
}
