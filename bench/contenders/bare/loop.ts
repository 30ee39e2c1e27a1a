import { fileURLToPath } from "node:url";
import { build } from "esbuild";
import type { Specimen } from "../../brokers/polled-inbox.js";
import { startChild } from "../../measure/child.js";
import { cpuMicrosOf } from "../../measure/usage.js";
import type { Tool } from "../tool.js";
import type { Job } from "./job.js";

export type Library = "amqplib" | "rhea";

const FOLDER = fileURLToPath(new URL(".", import.meta.url));

/** As plain JavaScript, so that no TypeScript loader counts in its time or memory. */
async function scriptFor(library: Library): Promise<string> {
  const { outputFiles } = await build({
    entryPoints: [`${FOLDER}${library}-loop.ts`],
    bundle: true,
    packages: "external",
    platform: "node",
    format: "esm",
    write: false,
  });
  return outputFiles.map(({ text }) => text).join("");
}

/** A process that reads no database, and only sends `count` ready messages through the client library. */
export async function bareLoop(library: Library, specimens: readonly Specimen[], count: number): Promise<Tool> {
  const args = ["--input-type=module", "--eval", await scriptFor(library)];
  return {
    id: "bare",
    label: `Bare loop on ${library}`,
    async start(_feed, { url, name }, defer) {
      const startedAtMs = Date.now();
      const { process: child, check, log, stop } = startChild({ program: process.execPath, args, cwd: FOLDER }, defer);
      child.stdin.end(JSON.stringify({ url, queue: name, count, specimens } satisfies Job));
      const pid = child.pid ?? 0;
      return { pid, startedAtMs, cpuMicros: (changes) => cpuMicrosOf(pid) / changes, check, log, stop };
    },
  };
}
