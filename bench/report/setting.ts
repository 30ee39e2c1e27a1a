import { availableParallelism, cpus, machine, release, totalmem, type } from "node:os";
import { dirname } from "node:path";
import { RepcastError } from "../../src/model/errors.js";
import { javaProgram } from "../../tools/servers/index.js";
import { run } from "../../tools/servers/process.js";
import type { Options } from "../options.js";
import type { Setting } from "./report.js";

/** With the commit, if the build is in a checkout. */
async function buildVersion(command: string): Promise<string> {
  const version = await run({ program: process.execPath, args: [command, "--version"] }).catch(() => {
    const remedy = "Give the dist/src/cli/main.js of a checkout in which `npm ci` has run.";
    throw new RepcastError("configuration", `${command} does not run`, remedy);
  });
  const describe = { program: "git", args: ["describe", "--always", "--dirty"], cwd: dirname(command) };
  const commit = await run(describe).catch(() => "");
  return `${version.trim()}${commit && ` (${commit.trim()})`}`;
}

/** What is known before any server is started. */
export async function describeSetting({ repcast, compare }: Options): Promise<Setting> {
  const java = await run({ program: await javaProgram(), args: ["--version"] });
  return {
    startedAt: new Date().toISOString(),
    hardware: {
      processor: cpus()[0]?.model ?? machine(),
      cores: availableParallelism(),
      memoryGigabytes: Math.round(totalmem() / 2 ** 30),
      system: `${type()} ${release()}`,
    },
    versions: [
      `Repcast ${await buildVersion(repcast)}`,
      ...(compare ? [`the other build ${await buildVersion(compare)}`] : []),
      `Node ${process.versions.node}`,
      `Java ${/\d\S*/.exec(java)?.[0]}`,
    ],
  };
}
