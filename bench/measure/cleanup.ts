/** Has something undone when the surrounding work ends. */
export type Defer = (undo: () => unknown) => void;

/** Runs `work`, and then all that it deferred, last first. The first failure is the one that is thrown. */
export async function withCleanup<Result>(work: (defer: Defer) => Promise<Result>): Promise<Result> {
  const undos: (() => unknown)[] = [];
  const failures: unknown[] = [];
  const result = await work((undo) => void undos.unshift(undo)).catch((error: unknown) => void failures.push(error));
  for (const undo of undos) {
    try {
      await undo();
    } catch (error) {
      failures.push(error);
    }
  }
  if (failures.length > 0) throw failures[0];
  return result as Result;
}
