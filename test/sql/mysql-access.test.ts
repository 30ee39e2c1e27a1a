import { expect, onTestFinished, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { arrival, localQueue, onBothServers, Session, urlFor } from "./mysql-session.js";

const DENIED = /denied/;

onBothServers(({ url, open }) => {
  async function userWith(grant: string): Promise<Session> {
    const [root, user, password] = [await Session.open(url), uniqueName("user"), uniqueName("password")];
    onTestFinished(() => root.rows(`DROP USER ${user}`).then(() => root.connection.end()));
    await root.rows(`CREATE USER ${user} IDENTIFIED BY ?; GRANT ${grant} TO ${user}`, password);
    return open(urlFor(url, user, password));
  }

  test("a user without the role can neither send, receive nor read", async () => {
    const user = await userWith("USAGE ON *.*");
    await expect(user.send("a", localQueue())).rejects.toThrow(DENIED);
    await expect(user.receive(localQueue())).rejects.toThrow(DENIED);
    await expect(user.browse(localQueue())).rejects.toThrow(DENIED);
    for (const sql of [
      "SELECT repcast.procevent('a', NULL)",
      "SELECT * FROM repcast.messages",
      "INSERT INTO repcast_private.outbox VALUES ('a', '{}', '')",
    ]) {
      await expect(user.rows(sql), sql).rejects.toThrow(DENIED);
    }
  });

  test("the role gives every public routine and view, and nothing internal", async () => {
    const [root, user, name] = [await open(), await userWith("messaging_role"), uniqueName("granted")];
    await user.rows("SET ROLE messaging_role");
    const granted = "SELECT routine_name AS name FROM mysql.procs_priv WHERE user = 'messaging_role'";
    const routines = "SELECT routine_name AS name FROM information_schema.routines WHERE routine_schema = 'repcast'";
    expect(new Set(await root.rows(granted))).toEqual(new Set(await root.rows(routines)));

    await user.rows("CALL repcast.create_queue(?, ?)", name, { columns: { n: "bigint" } });
    await user.send('{"n": 1}', `local?queue=${name}`);
    expect(await user.rows(`SELECT n FROM repcast.queue_${name}`)).toEqual([{ n: 1 }]);
    for (const view of ["endpoints", "queues", "messages"]) {
      expect(await user.rows(`SELECT * FROM repcast.${view} LIMIT 1`), view).toHaveLength(1);
    }
    expect(await user.rows("SELECT * FROM repcast.subscriptions WHERE name = ?", name)).toEqual([]);
    expect(await user.receive(`local?queue=${name}`, "a IS NULL")).toBe('{"n": 1}');
    await user.rows("CALL repcast.drop_queue(?)", name);
    await expect(user.rows("SELECT * FROM repcast_private.messages")).rejects.toThrow(DENIED);
    await expect(user.agent("version")).rejects.toThrow(DENIED);
  });

  test("the agent's grant gives its own routines, and no way to send or receive", async () => {
    const [root, agent, queue] = [await open(), await userWith("EXECUTE ON repcast_private.*"), uniqueName("queue")];
    const bus = await agent.announce("bus");
    await agent.agent("transfer", bus, [arrival("a", { place: { queue } })]);
    expect(await agent.feeds(bus)).toEqual([]);
    expect(await agent.agent("sweep")).toBeGreaterThanOrEqual(0);
    for (const sql of [
      "CALL repcast_private.emit('a', '{}', '')",
      `CALL repcast_private.receive('local?queue=${queue}', 'endpoint', NULL, 0, 'text', 1, @body)`,
      "CALL repcast_private.run('SELECT * FROM repcast_private.messages')",
    ]) {
      await expect(agent.rows(sql), sql).rejects.toThrow(DENIED);
    }
    expect(await root.drain(`local?queue=${queue}`)).toEqual(["a"]);
  });
});
