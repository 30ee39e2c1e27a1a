import { rm } from "node:fs/promises";
import { RepcastError } from "../../src/model/errors.js";
import { run, waitUntil } from "./process.js";

const EXIT_TIMEOUT_MS = 60_000;

/** All that any process needs to find a server again and end it. */
export interface ServerProcess {
  /** Leads the server's process group. */
  readonly pid: number;
  /** Appears in the command line, which tells the server from a later process with the same id. */
  readonly folder: string;
  readonly killSignal: NodeJS.Signals;
}

export async function isRunning({ pid, folder }: ServerProcess): Promise<boolean> {
  // Asking for this process too keeps `ps` from failing when the server is gone.
  const listing = await run({
    program: "ps",
    args: ["-ww", "-o", "pid=", "-o", "args=", "-p", `${pid},${process.pid}`],
  });
  return listing.split("\n").some((line) => Number.parseInt(line, 10) === pid && line.includes(folder));
}

/** Signals the server if it still runs, and waits until it is down. */
export async function end(server: ServerProcess, signal: NodeJS.Signals): Promise<void> {
  if (!(await isRunning(server))) return;
  process.kill(-server.pid, signal);
  if (!(await waitUntil(async () => !(await isRunning(server)), EXIT_TIMEOUT_MS))) {
    throw new RepcastError(
      "setup",
      `Process ${server.pid} did not end on ${signal}`,
      `See ${server.folder}/server.log.`,
    );
  }
}

export function deleteFolder(folder: string): Promise<void> {
  return rm(folder, { recursive: true, force: true, maxRetries: 5 });
}
