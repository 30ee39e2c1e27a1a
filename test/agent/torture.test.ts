import { spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync, rmSync } from "node:fs";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";
import { expect, onTestFinished, test } from "vitest";

const TORTURE = fileURLToPath(new URL("../../tools/torture/main.ts", import.meta.url));

async function torture(args: string, ...more: string[]) {
  const child = spawn(process.execPath, ["--import", "tsx", TORTURE, "--json", ...args.split(" "), ...more]);
  onTestFinished(() => void child.kill());
  const [stdout, stderr, [code]] = await Promise.all([text(child.stdout), text(child.stderr), once(child, "close")]);
  expect(stdout, stderr).not.toBe("");
  return { code, ...JSON.parse(stdout) };
}

test("a short torture run loses nothing, and repeats nothing that is exactly-once", { timeout: 240_000 }, async () => {
  const { BUNDLED_REPCAST } = process.env;
  // This seed has ten kinds of fault, with a crash of PostgreSQL and lost answers from Kafka and Artemis.
  const args = "--seed 2936 --faults 12 --gap 500 --timeout 2 --shared mysql,kafka,amqp,jms";
  const { code, kept, problems, faults, subscriptions } = await torture(args, "--command", BUNDLED_REPCAST);
  expect([...problems, ...subscriptions.flatMap(({ breaches }) => breaches)], `see ${kept}`).toEqual([]);
  expect({ code, struck: faults.struck }).toEqual({ code: 0, struck: 12 });
  expect(subscriptions).toHaveLength(16);
  expect(subscriptions.filter(({ delivery }) => delivery === "exactly-once")).toHaveLength(8);
});

test("the torture run fails an agent that acknowledges early", async () => {
  const { code, kept, problems, subscriptions } = await torture(
    "--sabotage early-ack --seed 1 --faults 1 --gap 500 --from postgres --delivery at-least-once --shared postgres,kafka,amqp,jms",
  );
  onTestFinished(() => rmSync(kept, { recursive: true }));
  expect({ code, problems }).toEqual({ code: 1, problems: [] });
  const losers = subscriptions.filter(({ lost }) => lost > 0).map(({ destination }) => destination);
  expect(losers).toEqual(["kafka", "amqp", "jms", "file"]);
  expect(readFileSync(join(kept, "agent.log"), "utf8")).toMatch(/reading the log.*"fault":"kill"/s);
});
