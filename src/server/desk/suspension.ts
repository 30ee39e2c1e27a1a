import { RepcastError } from "../../model/errors.js";
import { gapError } from "../../queue/halts.js";
import { cursorNamed, type Desk, whenItRuns, whileHalted } from "./desk.js";

export function suspend(subscription: string, desk: Desk): Promise<string[]> {
  return whileHalted(desk, subscription, ({ suspended }) => {
    if (suspended) return [`${subscription} is already suspended: ${suspended}.`];
    desk.queue.controls.suspend(subscription, `an operator suspended it at ${new Date().toISOString()}`);
    return [`Suspended ${subscription}. Its changes wait in the queue until repcast resume ${subscription}.`];
  });
}

export async function resume(subscription: string, skip: boolean, desk: Desk): Promise<string[]> {
  const { queue } = desk;
  const { gap } = cursorNamed(queue.cursorRecords(), subscription);
  if (gap) throw gapError(subscription, gap);
  return whileHalted(desk, subscription, () => {
    const id = skip ? queue.controls.skipBlocker(subscription) : undefined;
    if (skip && id === undefined) {
      const remedy = "Nothing was changed. See repcast status, or resume without --skip.";
      throw new RepcastError("setup", `${subscription} is not stuck at an event`, remedy);
    }
    queue.controls.suspend(subscription, null);
    if (queue.health("subscription", subscription)?.state === "suspended")
      queue.report("subscription", subscription, { state: "stopped" });
    const moved = id === undefined ? [] : [`Moved ${queue.exceptions.get(id)?.event} to the exceptions log, as ${id}.`];
    return [...moved, `${subscription} goes on.`, ...whenItRuns(desk)];
  });
}
