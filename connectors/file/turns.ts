/** The last piece of work for each key that has any. */
const lastTurns = new Map<string, Promise<unknown>>();

/** Runs `work` once all earlier work under `key` has ended, even if nobody waits for that any more. */
export function inTurn<T>(key: string, work: () => Promise<T>): Promise<T> {
  const turn = (lastTurns.get(key) ?? Promise.resolve()).then(work, work);
  lastTurns.set(key, turn);
  return turn.finally(() => {
    if (lastTurns.get(key) === turn) lastTurns.delete(key);
  });
}
