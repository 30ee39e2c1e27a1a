import { messageOf, RepcastError } from "../../src/model/errors.js";

const SETUP_REMEDIES: Readonly<Record<string, string>> = {
  EACCES: "Let the agent's user read and write the file and its folder, or choose another path.",
  EPERM: "Let the agent's user read and write the file and its folder, or choose another path.",
  EROFS: "Choose a path on a writable file system.",
  ENOTDIR: "A file stands where a folder of the path belongs: choose another path.",
  ENAMETOOLONG: "Choose a shorter path.",
};

export const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? "";

/** Gives a failure of `work` on the file at `path` its kind and its remedy. */
export async function explaining<T>(path: string, work: () => Promise<T>): Promise<T> {
  try {
    return await work();
  } catch (error) {
    if (error instanceof RepcastError) throw error;
    const problem = `cannot write to ${path}: ${messageOf(error)}`;
    const remedy = SETUP_REMEDIES[codeOf(error)];
    if (remedy) throw new RepcastError("setup", problem, remedy);
    throw new RepcastError("transient", problem, codeOf(error) === "ENOSPC" ? "Make room on that disk." : undefined);
  }
}
