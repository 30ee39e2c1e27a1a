import { setTimeout as sleep } from "node:timers/promises";
import { expect } from "vitest";

export const SOAK_SECONDS = Number(process.env.SOAK_SECONDS ?? 6);
export const SOAK_TIMEOUT_MS = (SOAK_SECONDS * 5 + 120) * 1000;
const KILLS = 4;

/** Runs `load` under an agent that is killed again and again, and then delivers all of it. */
export async function whileKilling(rig, load: () => Promise<unknown>) {
  let agent = await rig.run();
  async function kill() {
    for (let count = 0; count < KILLS; count++) {
      await sleep((SOAK_SECONDS * 1000) / (KILLS + 1));
      await agent.stop("SIGKILL");
      agent = rig.project.start("run");
    }
  }
  await Promise.all([load(), kill()]);
  await agent.stop();
  await rig.once();
}

/** The bodies of Kafka messages in the order of their first delivery. A repeat must be the same message. */
export function firstDeliveries(messages): string[] {
  const bodies = new Map();
  for (const { headers, body } of messages) {
    if (bodies.has(headers.id)) expect(body).toBe(bodies.get(headers.id));
    else bodies.set(headers.id, body);
  }
  return [...bodies.values()];
}
