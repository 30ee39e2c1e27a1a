import { spawn } from "node:child_process";
import { once } from "node:events";
import { mkdtemp, open, readFile } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { RepcastError } from "../../src/model/errors.js";
import { Guard } from "./guard.js";
import { type Command, lastLines, waitUntil } from "./process.js";
import { deleteFolder, end, isRunning, type ServerProcess } from "./server-process.js";

const START_TIMEOUT_MS = 170_000;

export interface Address {
  readonly url: string;
  readonly port: number;
}

/** How one kind of server runs, once its folder is prepared. */
export interface Plan<Details extends Address> {
  readonly details: Details;
  /** Stays in the foreground, and has the server's folder among its arguments. */
  readonly command: Command;
  /** What the server prints when it accepts clients. */
  readonly ready: RegExp;
  /** Asks for a clean shutdown. */
  readonly haltSignal: NodeJS.Signals;
  /** Ends the server at once, without a shutdown. */
  readonly killSignal: NodeJS.Signals;
}

export interface Server extends Address {
  /** What the server has printed. */
  readonly logFile: string;
  /** The id of its first process, since the latest start. */
  pid(): number;
  /** Shuts the server down and keeps its data. */
  halt(): Promise<void>;
  /** Ends the server without a shutdown and keeps its data, so that the next start has to recover. */
  crash(): Promise<void>;
  /** Starts a halted or crashed server again, with the same ports and data. */
  start(): Promise<void>;
  /** Ends the server and deletes its data. */
  stop(): Promise<void>;
  /** Lets the server outlive this process. */
  detach(): ServerProcess;
}

/** Prepares a temporary folder and starts a server there, which lives no longer than this process. */
export async function startServer<Details extends Address>(
  name: string,
  prepare: (folder: string) => Promise<Plan<Details>>,
): Promise<Server & Details> {
  const folder = await mkdtemp(join(tmpdir(), `repcast-${name}-`));
  const logFile = join(folder, "server.log");
  const guard = new Guard(folder);
  let current: ServerProcess | undefined;

  async function stop(): Promise<void> {
    if (current) await end(current, current.killSignal);
    await deleteFolder(folder);
    guard.dismiss();
  }

  async function launch(plan: Plan<Details>): Promise<void> {
    if (current && (await isRunning(current))) return;
    const { program, args, env, ...identity } = plan.command;
    const log = await open(logFile, "a");
    const earlierBytes = (await log.stat()).size;
    const child = spawn(program, args, {
      ...identity,
      cwd: folder,
      env: { ...process.env, ...env },
      detached: true,
      stdio: ["ignore", log.fd, log.fd],
    });
    let exited = false;
    child.unref();
    child.once("exit", () => {
      exited = true;
      if (current?.pid === child.pid) guard.unwatch();
    });
    if (child.pid) {
      current = { pid: child.pid, folder, killSignal: plan.killSignal };
      guard.watch(child.pid, plan.killSignal);
    }
    await once(child, "spawn").finally(() => log.close());

    const output = async (): Promise<string> => (await readFile(logFile)).subarray(earlierBytes).toString();
    const inTime = await waitUntil(async () => exited || plan.ready.test(await output()), START_TIMEOUT_MS);
    if (inTime && !exited) return;
    const problem = exited ? "exited while it was starting" : `was not ready after ${START_TIMEOUT_MS / 1000}s`;
    throw new RepcastError("setup", `${name} ${problem}. Its log ends:\n${lastLines(await output())}`);
  }

  try {
    const plan = await prepare(folder);
    await launch(plan);
    return {
      ...plan.details,
      logFile,
      pid: () => (current as ServerProcess).pid,
      halt: () => end(current as ServerProcess, plan.haltSignal),
      crash: () => end(current as ServerProcess, plan.killSignal),
      start: () => launch(plan),
      stop,
      detach(): ServerProcess {
        guard.dismiss();
        return current as ServerProcess;
      },
    };
  } catch (error) {
    await stop();
    throw error;
  }
}
