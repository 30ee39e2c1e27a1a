import { execFileSync, spawn } from "node:child_process";
import { randomUUID } from "node:crypto";
import { once } from "node:events";
import * as fs from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { text } from "node:stream/consumers";
import { pathToFileURL } from "node:url";
import { afterAll, describe, expect, onTestFinished, test } from "vitest";
import file from "../../connectors/file/index.js";
import { conformance, failureOf, messages } from "./conformance.js";

const folder = fs.mkdtempSync(join(tmpdir(), "repcast-file-"));
afterAll(() => fs.rmSync(folder, { recursive: true }));

const settings = (url: string) => ({ name: "archive", url, options: {}, folder, timeoutMs: 30_000 });
const open = (url: string, signal = new AbortController().signal) =>
  file.open({ ...settings(url), target: {}, signal, onBlocked() {} });
const freshPath = () => join(folder, randomUUID());
const parse = (lines: string) => lines.split(/(?<=\n)/).map((line) => JSON.parse(line));
const recordsIn = (path: string) => parse(fs.readFileSync(path, "utf8"));
const idsOf = (list) => list.map(({ id }) => id);

conformance("a file", {
  freshAddress: () => ({ path: `${randomUUID()}/nested/events.jsonl` }),
  open: ({ address, signal }) => open(`file:${address.path}`, signal),
  read: async ({ path }) => recordsIn(join(folder, path)),
  exists: async ({ path }) => fs.existsSync(join(folder, path, "../..")),
  hasAddresses: false,
  hasSizeLimit: false,
});

describe("a file", () => {
  test.each([
    ["a few bytes", '{"i'],
    ["a long record", `{"id":"1","body":"${"x".repeat(200_000)}`],
    ["zeros", "\0".repeat(5000)],
  ])("loses a torn last line of %s, and no whole line", async (_name, torn) => {
    const path = freshPath();
    const connector = await open(`file:${path}`);
    const batch = messages({}, 2);
    for (const one of batch) {
      fs.appendFileSync(path, torn);
      await connector.write([one]);
    }
    expect(idsOf(recordsIn(path))).toEqual(idsOf(batch));
  });

  test("keeps an unfinished line that somebody else wrote", async () => {
    const path = freshPath();
    fs.writeFileSync(path, "my notes");
    await (await open(`file:${path}`)).write(messages({}, 1));
    expect(fs.readFileSync(path, "utf8")).toMatch(/^my notes\n\{"id".*\}\n$/);
  });

  test("gets whole lines, in each one's order, from subscriptions that share it under any name", async () => {
    const [path, alias] = [freshPath(), freshPath()];
    fs.symlinkSync(path, alias);
    const writers = [path, path, alias].map((name) => ({
      name,
      batches: [1, 2, 3].map(() => messages({}, 40, 50_000)),
    }));
    await Promise.all(
      writers.map(async ({ name, batches }) => {
        const connector = await open(`file:${name}`);
        for (const batch of batches) await connector.write(batch);
      }),
    );
    const written = idsOf(recordsIn(path));
    for (const { batches } of writers) {
      const own = idsOf(batches.flat());
      expect(written.filter((id) => own.includes(id))).toEqual(own);
    }
  });

  test("starts anew once it is rotated, emptied or deleted with its folder", async () => {
    const path = join(freshPath(), "events.jsonl");
    const connector = await open(`file:${path}`);
    await connector.write(messages({}, 1));
    for (const disturb of [
      () => fs.renameSync(path, `${path}.1`),
      () => fs.truncateSync(path),
      () => fs.rmSync(join(path, ".."), { recursive: true }),
    ]) {
      disturb();
      const batch = messages({}, 2);
      await connector.write(batch);
      expect(idsOf(recordsIn(path))).toEqual(idsOf(batch));
    }
  });

  test("may be named by a full URL", async () => {
    const path = `${freshPath()} with spaces`;
    await (await open(pathToFileURL(path).href)).write(messages({}, 1));
    expect(recordsIn(path)).toHaveLength(1);
  });

  test.each(["file:", "file:logs/", "file://events.jsonl", "file://logs/events.jsonl"])("cannot be named %s", (url) => {
    expect(() => file.validate(settings(url))).toThrow(/Write file:events.jsonl/);
  });

  test("cannot be a folder, a named pipe, or a path through a file", async () => {
    const [pipe, plain] = [freshPath(), freshPath()];
    execFileSync("mkfifo", [pipe]);
    fs.writeFileSync(plain, "");
    for (const path of [folder, pipe, join(plain, "events.jsonl")]) {
      const connector = await open(`file:${path}`);
      expect((await failureOf(connector.verify({}))).kind).toBe("setup");
      expect((await failureOf(connector.write(messages({}, 1)))).kind).toBe("setup");
    }
  });

  test("may be the null device", async () => {
    expect(await (await open("file:/dev/null")).write(messages({}, 2))).toEqual({ settled: 2, refusals: [] });
  });
});

describe("standard output", () => {
  /** Two subscriptions that write 2 MB each, and tell standard error what happens. */
  function printer(output: "pipe" | number) {
    const script = `
      import file from ${JSON.stringify(new URL("../../connectors/file/index.ts", import.meta.url).href)};
      const onBlocked = (reason) => console.error(reason ? "blocked" : "unblocked");
      const batch = Array.from({ length: 200 }, (_, id) => ({ id: String(id), body: "x".repeat(10000) }));
      for (const _ of [1, 2]) {
        const connector = await file.open({ url: "file:-", timeoutMs: 100, signal: new AbortController().signal, onBlocked });
        connector.write(batch).then(() => console.error("written"), (error) => console.error(error.kind, error.message));
      }`;
    const args = ["--import", "tsx", "--input-type=module", "--eval", script];
    const child = spawn(process.execPath, args, { stdio: ["ignore", output, "pipe"] });
    onTestFinished(() => void child.kill());
    return child;
  }

  test("waits for a slow reader, says so, and then delivers every line once", async () => {
    const child = printer("pipe");
    const [first] = await once(child.stderr, "data");
    expect(String(first)).toMatch(/^(blocked\n)+$/);
    const [output, log] = await Promise.all([text(child.stdout), text(child.stderr)]);
    expect(parse(output)).toHaveLength(400);
    expect(log).toContain("unblocked\nwritten");
  });

  test("fails the write, and not the process, when its reader has gone", async () => {
    const child = printer("pipe");
    child.stdout.destroy();
    const [log, [code]] = await Promise.all([text(child.stderr), once(child, "exit")]);
    expect(log).toMatch(/^(setup cannot write to standard output.*\n){2}$/);
    expect(code).toBe(0);
  });

  test("gets whole lines when it is redirected to a file", async () => {
    const path = freshPath();
    const descriptor = fs.openSync(path, "w");
    await once(printer(descriptor), "exit");
    fs.closeSync(descriptor);
    expect(recordsIn(path)).toHaveLength(400);
  });
});
