import { setTimeout as sleep } from "node:timers/promises";
import { expect, test } from "vitest";
import { uniqueName } from "../../tools/scratch/database.js";
import { BUSES } from "../support/buses.js";
import { messagingRig } from "../support/messaging.js";
import { SOURCES, upTo } from "../support/rig.js";

const MESSAGES = 50_000;
const RECEIVERS = 8;
const ROLLBACK_SHARE = 0.1;
const TIMEOUT_MS = 15 * 60_000;

const CASES = [
  ...Object.keys(BUSES).map((bus) => [bus, ...SOURCES[0]]),
  ...SOURCES.slice(1).map((source) => ["amqp", ...source]),
];

/** Another database's agent puts them on the bus, at least once. */
async function fill(bus: string, queue: string) {
  const sender = await messagingRig({ bus: BUSES[bus] });
  await sender.once();
  await sender.sql(
    `SELECT count(repcast.msgsend(n::text, 'bus?queue=${queue}')) FROM generate_series(1, ${MESSAGES}) n`,
  );
  await sender.once();
}

test.each(CASES)(
  "through rollbacks and kills, eight receivers archive each message of %s in %s exactly once",
  async (bus, source, serverUrl) => {
    const queue = uniqueName("soak");
    await fill(bus, queue);
    const rig = await messagingRig({ bus: BUSES[bus] }, { serverUrl, setup: "CREATE TABLE archive (number int)" });
    const endpoint = `'$bus?queue=${queue}'`;
    const archiveOne =
      source === "PostgreSQL"
        ? `INSERT INTO archive SELECT body::int FROM repcast.msgrecv(${endpoint}, timeout => '200ms') body WHERE body IS NOT NULL`
        : `CALL repcast.msgrecv(${endpoint}, NULL, 0.2, @body); INSERT INTO archive SELECT @body FROM dual WHERE @body IS NOT NULL`;
    const count = async () => Number(await rig.value("SELECT count(*) FROM archive"));
    let agent = await rig.serve();
    // By chance, a message may be rolled back more often than the default allows.
    if (source === "PostgreSQL") await rig.sql(`SELECT repcast.create_queue(${endpoint}, max_retries => 100)`);
    let [isDone, kills, rollbacks] = [false, 0, 0];

    async function receive(session: string) {
      while (!isDone) {
        const isUndone = Math.random() < ROLLBACK_SHARE;
        await rig.sql(`BEGIN; ${archiveOne}; ${isUndone ? "ROLLBACK" : "COMMIT"}`, session);
        if (isUndone) rollbacks++;
      }
    }

    async function kill() {
      for (let killAt = 0; (await count()) < MESSAGES; await sleep(50)) {
        killAt ||= (await count()) + 1500 + 3000 * Math.random();
        if ((await count()) < killAt) continue;
        await agent.stop("SIGKILL");
        [agent, killAt] = [rig.project.start("run"), 0];
        kills++;
      }
      await agent.stop();
      // Whatever the broker would still give must be a repeat.
      await rig.once();
      await sleep(1000);
      isDone = true;
    }

    await Promise.all([kill(), ...upTo(RECEIVERS).map((number) => receive(`receiver ${number}`))]);
    const rows = await rig.sql("SELECT number FROM archive ORDER BY 1");
    expect(rows.map(({ number }) => number)).toEqual(upTo(MESSAGES));
    expect(kills).toBeGreaterThanOrEqual(8);
    console.log(`${bus} to ${source}: ${kills} kills, ${rollbacks} rollbacks`);
  },
  TIMEOUT_MS,
);
