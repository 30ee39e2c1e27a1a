import { execFile } from "node:child_process";
import { constants } from "node:fs";
import { access } from "node:fs/promises";
import { basename, delimiter, join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { promisify } from "node:util";
import { RepcastError } from "../../src/model/errors.js";

export const isRoot: boolean = process.getuid?.() === 0;

export interface Command {
  readonly program: string;
  readonly args: readonly string[];
  /** Added to this process's environment; undefined removes a variable. */
  readonly env?: NodeJS.ProcessEnv;
  readonly cwd?: string;
  readonly uid?: number;
  readonly gid?: number;
}

type Failure = NodeJS.ErrnoException & { stdout?: string; stderr?: string };

export function lastLines(text: string): string {
  return text.trimEnd().split("\n").slice(-25).join("\n");
}

/** Runs a program to its end, and returns its standard output. */
export async function run({ program, args, env, ...options }: Command): Promise<string> {
  try {
    return (await promisify(execFile)(program, args, { ...options, env: { ...process.env, ...env } })).stdout;
  } catch (error) {
    const { code, stdout, stderr, message } = error as Failure;
    if (code === "ENOENT") throw new RepcastError("setup", `${program} is not installed`, "Put it on PATH.");
    const output = lastLines(`${stdout ?? ""}${stderr ?? ""}`) || message;
    throw new RepcastError("setup", `${basename(program)} failed:\n${output}`);
  }
}

export function succeeds(attempt: Promise<unknown>): Promise<boolean> {
  return attempt.then(
    () => true,
    () => false,
  );
}

export async function findOnPath(name: string): Promise<string | undefined> {
  for (const folder of (process.env.PATH ?? "").split(delimiter).filter(Boolean)) {
    const path = join(folder, name);
    if (await succeeds(access(path, constants.X_OK))) return path;
  }
  return undefined;
}

/** Polls `condition`, and tells whether it came true in time. */
export async function waitUntil(condition: () => Promise<boolean> | boolean, timeoutMs: number): Promise<boolean> {
  const deadline = Date.now() + timeoutMs;
  while (!(await condition())) {
    if (Date.now() > deadline) return false;
    await sleep(50);
  }
  return true;
}

/** Standard output is kept for lines that a shell evaluates. */
export function progress(text: string): void {
  process.stderr.write(`${text}\n`);
}
