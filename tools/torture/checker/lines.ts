import { spawn } from "node:child_process";
import { once } from "node:events";
import { createReadStream, existsSync } from "node:fs";
import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import type { Received, Take } from "./tally.js";

const KCAT_SETTINGS = ["isolation.level=read_committed", "check.crcs=true", "fetch.wait.max.ms=10"];
/** kcat waits for ever for a broker that is gone. */
const KCAT_TIMEOUT_MS = 600_000;

/** A line that is no record is passed on as a body, which no committed change matches. */
function parseRecord(line: string): Received {
  try {
    const { id, body } = JSON.parse(line);
    return { id: String(id), body: String(body) };
  } catch {
    return { id: "", body: line };
  }
}

export async function readFile(path: string, take: Take): Promise<void> {
  if (!existsSync(path)) return;
  for await (const line of createInterface(createReadStream(path))) take(parseRecord(line));
}

/** Reads a topic to its end with kcat, whose librdkafka shares no code with the agent. */
export async function readKafka(kcat: string, url: string, topic: string, take: Take): Promise<void> {
  const args = ["-b", new URL(url).host, "-t", topic, "-C", "-e", "-q", "-J", "-o", "beginning"];
  const settings = KCAT_SETTINGS.flatMap((setting) => ["-X", setting]);
  const child = spawn(kcat, [...args, ...settings], { timeout: KCAT_TIMEOUT_MS, killSignal: "SIGKILL" });
  const ended = Promise.all([text(child.stderr), once(child, "close")]);
  for await (const line of createInterface(child.stdout)) {
    const { partition, offset, headers = [], payload } = JSON.parse(line);
    // Names and values alternate.
    const id = headers.find((_: string, at: number) => at % 2 === 1 && headers[at - 1] === "id");
    take({ id: String(id), body: String(payload), place: { partition, offset } });
  }
  const [complaint] = await ended;
  if (child.exitCode !== 0) throw new Error(`kcat could not read ${topic}: ${complaint || child.signalCode}`);
}
