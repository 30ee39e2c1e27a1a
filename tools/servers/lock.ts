import { readlink, rm, symlink } from "node:fs/promises";
import { RepcastError } from "../../src/model/errors.js";
import { waitUntil } from "./process.js";

const LOCK_TIMEOUT_MS = 20 * 60_000;

/** Runs `work` while no other caller, in any process, holds `path`. A dead holder's lock is taken over. */
export async function withLock<T>(path: string, work: () => Promise<T>): Promise<T> {
  if (!(await waitUntil(() => tryLock(path), LOCK_TIMEOUT_MS))) {
    throw new RepcastError("setup", `Another process still holds ${path}`, "If none is at work, delete that file.");
  }
  try {
    return await work();
  } finally {
    await rm(path, { force: true });
  }
}

async function tryLock(path: string): Promise<boolean> {
  try {
    // A link is created together with its content, so a lock is never seen without its holder.
    await symlink(String(process.pid), path);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== "EEXIST") throw error;
  }
  const holder = await readlink(path).catch(() => undefined);
  if (holder && !exists(Number(holder))) await rm(path, { force: true });
  return false;
}

function exists(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}
