import { readFile } from "node:fs/promises";
import { RepcastError } from "../../src/model/errors.js";
import { lastLines, waitUntil } from "./process.js";
import type { Server } from "./server.js";

const TIMEOUT_MS = 30_000;

/** A server that replicates a primary. Being cut off or promoted lasts through a restart. */
export interface Standby extends Server {
  /** Waits until it has applied all that the primary has now. */
  caughtUp(): Promise<void>;
  /** Stops receiving from the primary for good, so that it falls behind. It stays read-only. */
  cutOff(): Promise<void>;
  /** Applies what it has received, and becomes writable. The primary may be up or down, and is left alone. */
  promote(): Promise<void>;
}

/** Polls `condition`, and fails with the standby's log, which has the reason why replication is stuck. */
export async function reach(standby: Server, goal: string, condition: () => Promise<boolean>): Promise<void> {
  if (await waitUntil(condition, TIMEOUT_MS)) return;
  const log = lastLines(await readFile(standby.logFile, "utf8"));
  throw new RepcastError("setup", `The standby did not ${goal} within ${TIMEOUT_MS / 1000}s. Its log ends:\n${log}`);
}
