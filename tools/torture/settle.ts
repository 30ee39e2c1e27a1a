import { randomUUID } from "node:crypto";
import { setTimeout as sleep } from "node:timers/promises";
import type { Status } from "../../src/operations/status.js";
import type { Arena } from "./strikes.js";
import { markersOf } from "./subscriptions.js";

/** Several times the agent's longest wait between attempts. */
const PATIENCE_MS = 90_000;
/** Each look starts a process, so a long wait looks ever less often. */
const LOOK_STEP_MS = 100;
const LONGEST_LOOK_MS = 2000;

/** Waits until `awaited` gives nothing, for as long as the agent makes progress. */
async function watch({ agent }: Arena, signal: AbortSignal, awaited: (status: Status) => string[]): Promise<void> {
  let [progress, progressMs] = [-1, 0];
  for (let looks = 1; ; await sleep(Math.min(looks++ * LOOK_STEP_MS, LONGEST_LOOK_MS), undefined, { signal })) {
    const status = await agent.status();
    const names = awaited(status);
    if (names.length === 0) return;
    const delivered = status.subscriptions.reduce((sum, one) => sum + one.delivered, 0);
    if (delivered !== progress) [progress, progressMs] = [delivered, Date.now()];
    if (Date.now() - progressMs < PATIENCE_MS) continue;
    const parts = [...status.readers, ...status.subscriptions]
      .filter(({ name, state }) => names.includes(name) || state !== "running")
      .map(({ name, state, lastError }) => `${name} is ${state} (last error: ${lastError?.message ?? "none"})`);
    throw new Error(
      `with every fault healed, the agent delivered nothing for ${PATIENCE_MS / 1000}s: ${parts.join("; ")}`,
    );
  }
}

/** Waits until the agent has set up every source, after which no change may be missed. */
export function awaitReading(arena: Arena, signal: AbortSignal): Promise<void> {
  return watch(arena, signal, ({ readers }) =>
    arena.banks.map(({ name }) => name).filter((name) => readers.find((one) => one.name === name)?.state !== "running"),
  );
}

/**
 * Pauses the writers, and waits until the agent says that it has delivered all they wrote. No restart helps it, so an
 * agent that a fault has left hanging fails here.
 */
export async function settle(arena: Arena, signal: AbortSignal): Promise<void> {
  const { banks } = arena;
  await Promise.all(banks.map((bank) => bank.pause()));
  const marker = randomUUID();
  await Promise.all(banks.map(({ database }) => database.query(`INSERT INTO markers VALUES ('${marker}')`)));
  const counts = new Map<string, number>();
  for (const { name, database } of banks)
    counts.set(markersOf(name), (await database.query("SELECT 1 FROM markers")).length);
  // A backlog of nothing means something only once the marker has been through the queue.
  await watch(arena, signal, ({ subscriptions }) =>
    subscriptions
      .filter(({ name, backlog, delivered }) => backlog > 0 || delivered < (counts.get(name) ?? 0))
      .map(({ name }) => name),
  );
}
