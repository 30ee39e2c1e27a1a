import { readdirSync } from "node:fs";
import { expect, onTestFinished, test } from "vitest";
import { RepcastError } from "../../../src/model/errors.js";
import { ask, serveRequests } from "../../../src/queue/mailbox.js";
import { Queue } from "../../../src/queue/queue.js";
import { temporaryFolder } from "./support.js";

const open = (folder: string) => Queue.open(folder, { maxSize: 2 ** 20, retain: 0, whenFull: "pause" });
const letters = (folder: string) => readdirSync(folder).filter((name) => name.startsWith("request"));

test("each request gets its own answer or error, and leaves no file", async () => {
  const folder = temporaryFolder();
  const queue = open(folder);
  const stop = serveRequests(folder, async (word: string) => {
    if (word === "bad") throw new RepcastError("configuration", "it is bad", "Mend it.");
    return [word.toUpperCase()];
  });
  onTestFinished(async () => {
    await stop();
    queue.close();
  });
  expect(await Promise.allSettled(["a", "bad", "b"].map((word) => ask(folder, word)))).toMatchObject([
    { value: ["A"] },
    { reason: { kind: "configuration", message: expect.stringMatching(/it is bad.*Mend it/) } },
    { value: ["B"] },
  ]);
  expect(letters(folder)).toEqual([]);
});

test("a request that the agent has not taken when it stops is withdrawn", async () => {
  const folder = temporaryFolder();
  const queue = open(folder);
  const answer = ask(folder, "late");
  expect(letters(folder)).toHaveLength(1);
  queue.close();
  expect([await answer, letters(folder)]).toEqual([undefined, []]);
});
