import * as fs from "node:fs";
import { dirname, join } from "node:path";
import { describe, expect, test } from "vitest";
import file from "../../connectors/file/index.js";
import { failureOf } from "./conformance.js";
import { journalledFile, mark, scratchFolder } from "./file-once.js";

const LONG = "s".repeat(5000);
const edit = (path, change) => fs.writeFileSync(path, change(fs.readFileSync(path, "utf8")));

describe("a file's checkpoint", () => {
  test("is neither created nor touched by open and verify, which also leave the writer alone", async () => {
    const { path, checkpoint, open, recover } = journalledFile();
    await (await open()).verify({});
    expect(fs.existsSync(dirname(path))).toBe(false);
    const { commit } = await recover();
    fs.appendFileSync(path, '{"id":"half');
    const contents = () => [path, checkpoint].map((name) => fs.readFileSync(name, "utf8"));
    const before = contents();
    const checker = await open();
    await checker.verify({});
    await checker.close();
    expect(contents()).toEqual(before);
    await commit(1);
  });

  test("of another subscription is no mark, and that one's lines are no tail", async () => {
    const { recover, ids } = journalledFile();
    await (await recover({ onceKey: "former name" })).write(1);
    const { recovered, write } = await recover();
    await write(1);
    expect([recovered, ids()]).toEqual([undefined, [1, 1]]);
  });

  test("stores a long text only when it changes", async () => {
    const { checkpoint, recover } = journalledFile();
    await (await recover()).commit(1, LONG);
    fs.utimesSync(`${checkpoint}-0`, 0, 0);
    await (await recover()).commit(2, LONG);
    expect(fs.statSync(`${checkpoint}-0`).mtimeMs).toBe(0);
    expect(fs.existsSync(`${checkpoint}-1`)).toBe(false);
    expect(fs.statSync(checkpoint).size).toBeLessThan(500);
    expect((await recover()).recovered).toEqual(mark(2, LONG));
  });

  test.each([
    ["is empty", (path) => fs.truncateSync(path)],
    ["is cut short", (path) => fs.truncateSync(path, 40)],
    ["has a changed digit", (path) => edit(path, (text) => text.replace('"progress":"1"', '"progress":"9"'))],
    ["has lost its long text", (path) => fs.rmSync(`${path}-0`)],
    ["has a changed long text", (path) => edit(`${path}-0`, (text) => `${text}!`)],
  ])("that %s is an error, whose remedy works", async (_name, damage) => {
    const { checkpoint, open, recover, ids } = journalledFile();
    const { write, commit } = await recover();
    await write(1);
    await commit(1, LONG);
    damage(checkpoint);
    const expected = { kind: "integrity", remedy: expect.stringContaining(`Delete ${checkpoint} `) };
    expect(await failureOf((await open()).verify({}))).toMatchObject(expected);
    expect(await failureOf(recover())).toMatchObject(expected);
    fs.rmSync(checkpoint);
    await (await recover()).write(2);
    expect(ids()).toEqual([1, 2]);
  });
});

describe("exactly-once delivery to a file", () => {
  function validating(folder, url, ...others) {
    const outlet = (written) => ({ name: "copy", url: written, options: {}, target: {}, folder, timeoutMs: 1000 });
    return (async () => file.validateOnce({ ...outlet(url), onceKey: "orders" }, others.map(outlet)))();
  }

  test.each(["file:-", "file:/dev/null", "file:/dev/stdout", "file:."])("is refused for %s", async (url) => {
    const failure = await failureOf(validating(scratchFolder(), url));
    expect(failure).toMatchObject({ kind: "configuration", problem: expect.stringContaining("regular file") });
  });

  test("is refused for a path that has become a device since", async () => {
    const { path, open, recover } = journalledFile();
    fs.mkdirSync(dirname(path));
    fs.symlinkSync("/dev/null", path);
    expect((await failureOf((await open()).verify({}))).kind).toBe("configuration");
    expect((await failureOf(recover())).kind).toBe("configuration");
  });

  test.each([
    ["out/new/a", "out/new/../new/a"],
    ["out/new/a", "linked-folder/new/a"],
    ["out/a", "dangling-link"],
    ["out/old", "hard-link"],
    ["out/a", "out/a.checkpoint"],
  ])("is refused for %s if another subscription writes to %s", async (own, other) => {
    const folder = scratchFolder();
    const at = (name) => join(folder, name);
    fs.mkdirSync(at("out"));
    fs.writeFileSync(at("out/old"), "");
    fs.symlinkSync("out", at("linked-folder"));
    fs.symlinkSync("out/a", at("dangling-link"));
    fs.linkSync(at("out/old"), at("hard-link"));
    await validating(folder, `file:${own}`, "file:-", "file:out/b");
    const failure = await failureOf(validating(folder, `file:${own}`, `file:${other}`));
    expect(failure).toMatchObject({ kind: "configuration", problem: expect.stringContaining("through copy") });
  });
});
