import { spawn } from "node:child_process";
import { once } from "node:events";
import { text } from "node:stream/consumers";
import { kcatProgram } from "../../tools/servers/index.js";

export interface KafkaMessage {
  readonly partition: number;
  readonly offset: number;
  readonly key: string | null;
  readonly headers: Record<string, string>;
  readonly body: string;
}

/** Runs kcat against the brokers of `kafkaUrl`, and yields the lines that it prints. */
export async function* kcat(kafkaUrl: string, args: readonly string[], input?: string): AsyncGenerator<string> {
  const child = spawn(await kcatProgram(), ["-b", kafkaUrl.replace("kafka://", ""), ...args]);
  const ended = Promise.all([once(child, "close"), text(child.stderr)]);
  child.stdin.end(input);
  let unfinished = "";
  // Not readline, which also ends a line at U+2028.
  for await (const chunk of child.stdout.setEncoding("utf8")) {
    const lines = chunk.split("\n");
    lines[0] = unfinished + lines[0];
    unfinished = lines.pop();
    yield* lines;
  }
  const [[code], complaint] = await ended;
  if (code !== 0) throw new Error(`kcat ${args.join(" ")} failed: ${complaint}`);
  if (unfinished) yield unfinished;
}

/** Every message of an existing topic, with checksums verified: partition after partition, each in its order. */
export async function readTopic(kafkaUrl: string, topic: string): Promise<KafkaMessage[]> {
  const settings = ["check.crcs=true", "fetch.wait.max.ms=10", "queued.min.messages=1000000"];
  const args = ["-C", "-q", "-e", "-J", "-t", topic, ...settings.flatMap((setting) => ["-X", setting])];
  const messages: KafkaMessage[] = [];
  for await (const line of kcat(kafkaUrl, args)) {
    const { partition, offset, key, headers: namesAndValues = [], payload } = JSON.parse(line);
    const headers: Record<string, string> = {};
    for (let at = 0; at < namesAndValues.length; at += 2) headers[namesAndValues[at]] = namesAndValues[at + 1];
    messages.push({ partition, offset, key, headers, body: payload });
  }
  return messages.sort((a, b) => a.partition - b.partition || a.offset - b.offset);
}
