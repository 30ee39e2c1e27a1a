import { type ChildProcessWithoutNullStreams, spawn } from "node:child_process";
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { stringify } from "yaml";

/** The built command. */
export const REPCAST = fileURLToPath(new URL("../../dist/src/cli/main.js", import.meta.url));

export interface Ended {
  readonly code: number | null;
  readonly stdout: string;
  readonly stderr: string;
}

export interface Started {
  readonly child: ChildProcessWithoutNullStreams;
  /** What it has printed so far. */
  readonly output: { stdout: string; stderr: string };
  readonly ended: Promise<Ended>;
  stop(signal?: NodeJS.Signals): Promise<Ended>;
}

/** A temporary folder with a configuration, in which the built `repcast` runs as a user would run it. */
export class ScratchProject {
  readonly folder = mkdtempSync(join(tmpdir(), "repcast-project-"));
  readonly env: NodeJS.ProcessEnv = { ...process.env };
  private readonly started: Started[] = [];

  constructor(private readonly command: string = REPCAST) {}

  write(path: string, text: string): void {
    mkdirSync(dirname(join(this.folder, path)), { recursive: true });
    writeFileSync(join(this.folder, path), text);
  }

  configure(config: unknown): void {
    this.write("repcast.yaml", stringify(config, { aliasDuplicateObjects: false }));
  }

  start(...args: string[]): Started {
    const child = spawn(process.execPath, [this.command, ...args], { cwd: this.folder, env: this.env });
    const output = { stdout: "", stderr: "" };
    for (const name of ["stdout", "stderr"] as const) {
      child[name].setEncoding("utf8").on("data", (text: string) => {
        output[name] += text;
      });
    }
    const ended = new Promise<Ended>((resolve) => child.on("close", (code) => resolve({ code, ...output })));
    const stop = (signal: NodeJS.Signals = "SIGTERM"): Promise<Ended> => {
      child.kill(signal);
      return ended;
    };
    const started = { child, output, ended, stop };
    this.started.push(started);
    return started;
  }

  /** Runs a command that must succeed. */
  async succeed(...args: string[]): Promise<Ended> {
    const ended = await this.start(...args).ended;
    if (ended.code !== 0)
      throw new Error(`repcast ${args.join(" ")} exited with ${ended.code}:\n${ended.stderr}${ended.stdout}`);
    return ended;
  }

  async remove(): Promise<void> {
    await Promise.all(this.started.map(({ stop }) => stop("SIGKILL")));
    rmSync(this.folder, { recursive: true, force: true });
  }
}
