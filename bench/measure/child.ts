import { type ChildProcess, type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { basename } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Command, lastLines } from "../../tools/servers/process.js";
import type { Defer } from "./cleanup.js";
import type { Figures } from "./figures.js";
import { cpuMeter, cpuMicrosOf, peakMegabytesOf } from "./usage.js";

const SAMPLE_INTERVAL_MS = 50;

export interface Child {
  readonly process: ChildProcessWithoutNullStreams;
  /** Resolves once it has ended, however that was. */
  readonly ended: Promise<unknown>;
  /** Throws what it printed, if it has ended with an error. */
  check(): void;
  /** Its standard error so far. */
  log(): string;
  stop(): Promise<void>;
}

/** Keeps a process from outliving an interrupted benchmark. */
export function killAtExit(child: ChildProcess): void {
  const kill = (): void => void child.kill("SIGKILL");
  process.once("exit", kill);
  child.once("close", () => process.off("exit", kill));
}

export function startChild({ program, args, env, cwd }: Command, defer: Defer): Child {
  const child = spawn(program, args, { cwd, env: { ...process.env, ...env } });
  killAtExit(child);
  let complaints = "";
  child.stderr.setEncoding("utf8").on("data", (text: string) => {
    complaints += text;
  });
  child.on("error", ({ message }) => {
    complaints += message;
  });
  const ended = new Promise((resolve) => child.once("close", resolve));
  const stop = async (): Promise<void> => {
    child.kill("SIGKILL");
    await ended;
  };
  defer(stop);
  const check = (): void => {
    const status = child.signalCode ?? child.exitCode;
    if (status) throw new Error(`${basename(program)} ended with ${status}:\n${lastLines(complaints)}`);
  };
  return { process: child, ended, check, log: () => complaints, stop };
}

/** Times one of the database's own log readers from its start to its exit. Its usage is that of its last sample. */
export async function timeReader(
  command: Command,
  databasePid: number,
  changes: number,
  defer: Defer,
): Promise<Figures> {
  const databaseCpu = cpuMeter(databasePid);
  const startMs = performance.now();
  const reader = startChild(command, defer);
  const seconds = reader.ended.then(() => (performance.now() - startMs) / 1000);
  const pid = reader.process.pid ?? 0;
  let usage: Figures = {};
  while (!(await Promise.race([seconds, sleep(SAMPLE_INTERVAL_MS)]))) {
    const peakMegabytes = peakMegabytesOf(pid);
    if (peakMegabytes > 0) usage = { peakMegabytes, cpuMicros: cpuMicrosOf(pid) / changes };
  }
  reader.check();
  const secondsFromStart = await seconds;
  const rate = changes / secondsFromStart;
  return { rate, rateFromStart: rate, secondsFromStart, ...usage, databaseCpuMicros: databaseCpu(changes) };
}
