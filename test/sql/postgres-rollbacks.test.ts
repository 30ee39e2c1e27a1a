import { describe, expect, test } from "vitest";
import { slowTest } from "../support/slow.js";
import { localQueue, type Session, useMessaging } from "./postgres-session.js";

const open = useMessaging();
const fill = (sql: Session, queue: string, count: number, groups = 0): Promise<unknown> =>
  sql.rows(
    "SELECT count(repcast.msgsend(n::text, $1, message_group => (n % nullif($3, 0))::text)) FROM generate_series(1, $2) n",
    ...[queue, count, groups],
  );
const numbers = (count: number): string[] => Array.from({ length: count }, (_, index) => `${index + 1}`);

describe("retries", () => {
  test("each rollback counts, though nothing commits, until the message moves to the exception queue", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.call("create_queue", [queue], { max_retries: 3 });
    await sql.send("poison", queue);
    const counts = [];
    for (let round = 0; round < 6; round++)
      counts.push((await sql.rolledBack(() => sql.table("msgrecv_batch", [queue])))[0]?.retries);
    expect(counts).toEqual([0, 1, 2, 3, undefined, undefined]);
    await sql.agent("sweep");
    expect(await sql.exceptionsOf(queue)).toEqual([{ body: "poison", reason: "too many retries", retries: 4 }]);
  });

  test("the messages of one batch keep their own counts, across sweeps and savepoints", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await fill(sql, queue, 3);
    await sql.rolledBack(() => sql.drain(queue, { max_count: 1 }));
    await sql.agent("sweep");
    await sql.rolledBack(() => sql.drain(queue, { max_count: 2 }));
    await sql.rows("BEGIN; SAVEPOINT attempt");
    await sql.drain(queue);
    await sql.rows("ROLLBACK TO attempt");
    expect((await sql.table("msgrecv_batch", [queue])).map(({ retries }) => retries)).toEqual([3, 2, 1]);
  });

  test("a retry waits out the queue's delay", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.call("create_queue", [queue], { retry_delay: "1 h" });
    await sql.sendAll(queue, ["a", "b"]);
    await sql.rolledBack(() => sql.receive(queue));
    expect(await sql.receive(queue)).toBe("b");
    const rows = await sql.rows("SELECT state, retries FROM repcast.messages WHERE endpoint = $1", queue);
    expect(rows).toEqual([{ state: "delayed", retries: 1 }]);

    await sql.call("create_queue", [queue], { retry_delay: "20 ms" });
    await sql.send("c", queue);
    await sql.rolledBack(() => sql.receive(queue));
    const received = sql.receive(queue, { timeout: "1 min" });
    await (await open()).agent("sweep");
    expect([await received, await sql.call("msgheader", ["retries"])]).toEqual(["c", "1"]);
  });

  test("a purge that rolls back is no retry, and the exception queue has no limit", async () => {
    const [sql, queue, exceptions] = [await open(), localQueue(), localQueue()];
    await sql.call("create_queue", [queue], { max_retries: 0, exception_queue: exceptions });
    await sql.call("create_queue", [exceptions], { max_retries: 0 });
    await sql.send("a", queue);
    await sql.rolledBack(() => sql.call("purge_queue", [queue]));
    expect(await sql.rolledBack(() => sql.receive(queue))).toBe("a");
    await sql.agent("sweep");
    await sql.rolledBack(() => sql.receive(exceptions));
    expect(await sql.receive(exceptions)).toBe("a");
  });
});

describe("mode none", () => {
  test("a message stays away after its receiver and then the next have rolled back", async () => {
    const [careless, sql, queue] = [await open(), await open(), localQueue()];
    await fill(sql, queue, 300);
    await careless.rows("SET repcast.messaging = none");
    await careless.rolledBack(async () => {
      await careless.drain(queue, { max_count: 99 });
      await careless.rows("SELECT repcast.msgrecv($1) FROM generate_series(1, 200)", queue);
    });
    expect(await sql.column("SELECT body FROM repcast.messages WHERE endpoint = $1", queue)).toEqual(["300"]);
    expect(await sql.table("msgbrowse", [queue])).toHaveLength(1);
    expect(await sql.rolledBack(() => sql.drain(queue))).toEqual(["300"]);
    expect(await sql.drain(queue)).toEqual(["300"]);
    expect(await sql.value("SELECT count(*) FROM repcast_private.deliveries WHERE queue = $1", queue)).toBe("0");
  });

  test("one transaction may mix the modes", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await fill(sql, queue, 3);
    await sql.rolledBack(async () => {
      for (const mode of ["full", "none", "simple"]) {
        await sql.rows(`SET LOCAL repcast.messaging = '${mode}'`);
        await sql.receive(queue);
      }
    });
    expect(await sql.drain(queue)).toEqual(["1", "3"]);
  });

  slowTest("a receive that cannot be made to last is refused, and takes nothing", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await sql.call("create_queue", [queue], { max_retries: 0 });
    await fill(sql, queue, 4100);
    await sql.rows("SET repcast.messaging = none; BEGIN");
    const taken = await sql.value("SELECT count(repcast.msgrecv($1))::integer FROM generate_series(1, 4100)", queue);
    await sql.rows("COMMIT; RESET repcast.messaging");
    expect(sql.warnings[0]).toContain("too many receives in mode none");
    expect(await sql.drain(queue)).toHaveLength(4100 - taken);
  });
});

describe("concurrent receivers", () => {
  test("pass what another holds, also under an older snapshot", async () => {
    const [one, two, queue] = [await open(), await open(), localQueue()];
    await fill(one, queue, 3);
    await two.rows("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1");
    await one.receive(queue);
    await one.rows("BEGIN");
    await one.receive(queue);
    expect(await two.drain(queue)).toEqual(["3"]);
  });

  slowTest("in mode none get each of 20,000 messages once, though every other transaction rolls back", async () => {
    const [sql, queue] = [await open(), localQueue()];
    await fill(sql, queue, 20_000);
    const received: string[] = [];
    const receivers = Array.from({ length: 8 }, async () => {
      const receiver = await open();
      await receiver.rows("SET repcast.messaging = none");
      const take = async (): Promise<number> => received.push(...(await receiver.drain(queue, { max_count: 2 })));
      while ((await take()) < 20_000) await receiver.rolledBack(take);
    });
    await Promise.all(receivers);
    expect([received.length, new Set(received).size]).toEqual([20_000, 20_000]);
  });

  async function archive(count: number, groups: number): Promise<string[]> {
    const [sql, queue] = [await open(), localQueue()];
    await sql.rows("DROP TABLE IF EXISTS archive; CREATE TABLE archive (ordinal serial, body text)");
    await sql.call("create_queue", [queue], { max_retries: 1000 });
    await fill(sql, queue, count, groups);
    let isDone = false;
    const receivers = Array.from({ length: 8 }, async (_, index) => {
      const receiver = await open();
      for (let round = index; !isDone; round++) {
        await receiver.rows("BEGIN");
        const batch = "repcast.msgrecv_batch($1, timeout => '10 ms', max_count => $2)";
        await receiver.rows(`INSERT INTO archive (body) SELECT body FROM ${batch}`, queue, 1 + 3 * index);
        await receiver.rows(round % 4 ? "COMMIT" : "ROLLBACK");
      }
    });
    const sweeper = async (): Promise<void> => {
      const left = "SELECT pg_sleep(0.02) IS NOT NULL AND EXISTS (SELECT FROM repcast.messages WHERE endpoint = $1)";
      while (await sql.value(left, queue)) await sql.agent("sweep");
      isDone = true;
    };
    await Promise.all([...receivers, sweeper()]);
    return sql.column("SELECT body FROM archive ORDER BY ordinal");
  }

  const archivesOnce = (count: number) => async () =>
    expect((await archive(count, 0)).sort((one, other) => +one - +other)).toEqual(numbers(count));
  test("archive 2,000 messages exactly once, with rollbacks and sweeps", archivesOnce(2000));
  slowTest("archive 50,000 messages exactly once, with rollbacks and sweeps", archivesOnce(50_000));

  test("keep each group's order, with rollbacks and sweeps", async () => {
    const byGroup = (bodies: string[]): string[] => bodies.toSorted((one, other) => (+one % 7) - (+other % 7));
    expect(byGroup(await archive(300, 7))).toEqual(byGroup(numbers(300)));
  });
});
