import { join } from "node:path";
import Database from "better-sqlite3";
import { RepcastError } from "../model/errors.js";
import { createPrivately, holds, storageError } from "./folder.js";

// SQLite's file locks are the operating system's, so they end with their process however it dies.
const FILE_NAME = "agent.lock";
/** Long enough to outlast a probe by `status`, and an agent that has just been killed. */
const WAIT_MS = 2000;

const isBusy = (error: unknown): boolean => error instanceof Database.SqliteError && error.code === "SQLITE_BUSY";

/** Takes the data folder for this process, and returns what gives it back. */
export function lockFolder(folder: string): () => void {
  try {
    const lock = new Database(createPrivately(folder, FILE_NAME), { timeout: WAIT_MS });
    lock.exec("PRAGMA journal_mode = MEMORY; BEGIN EXCLUSIVE");
    return () => lock.close();
  } catch (error) {
    if (!isBusy(error)) throw storageError(error, folder);
    const remedy = "Stop it first, or give this configuration a data folder of its own.";
    throw new RepcastError("setup", `another agent is running on the data folder ${folder}`, remedy);
  }
}

export function isLocked(folder: string): boolean {
  if (!holds(folder, FILE_NAME)) return false;
  let probe: Database.Database | undefined;
  try {
    probe = new Database(join(folder, FILE_NAME), { readonly: true, timeout: 0 });
    probe.pragma("schema_version");
    return false;
  } catch (error) {
    if (isBusy(error)) return true;
    throw storageError(error, folder);
  } finally {
    probe?.close();
  }
}
