import * as fs from "node:fs";
import { open } from "node:fs/promises";
import { dirname } from "node:path";
import fc from "fast-check";
import { afterEach, describe, expect, test, vi } from "vitest";
import { IS_FULL_RUN } from "../support/matrix.js";
import { upTo } from "../support/rig.js";
import { failureOf } from "./conformance.js";
import { batchOf, idsIn, journalledFile, mark, scratchFolder } from "./file-once.js";

const LONG = "s".repeat(5000);
const sample = await open(import.meta.filename);
const FileHandle = Object.getPrototypeOf(sample);
const { appendFile, datasync } = FileHandle;
await sample.close();
afterEach(() => void vi.restoreAllMocks());

const noRoom = () => Object.assign(new Error("no space left on device"), { code: "ENOSPC" });

test("a file has each message once, in order, and takes no line back, whatever is written, committed and torn", async () => {
  const step = fc.oneof(
    { weight: 2, arbitrary: fc.record({ write: fc.integer({ min: 1, max: 6 }) }) },
    fc.record({ commit: fc.constantFrom("", LONG, `${LONG}!`) }),
    fc.record({ crashKeepingPercent: fc.oneof(fc.constant(100), fc.nat(100)) }),
  );
  const bodyBytes = (id) => (id % 7 === 0 ? 40_000 : id);
  const folder = scratchFolder();
  const property = fc.asyncProperty(fc.array(step, { minLength: 5, maxLength: 25, size: "max" }), async (steps) => {
    const { path, recover, ids } = journalledFile(folder);
    let { connector } = await recover();
    let [written, committed, syncedBytes] = [0, mark(0), 0];
    const write = (count) => connector.write(upTo(count).flatMap(() => batchOf([++written], bodyBytes(written))));
    for (const next of steps) {
      if ("write" in next) await write(next.write);
      else if ("commit" in next) {
        committed = mark(written, next.commit);
        await connector.journal.commit(committed);
        syncedBytes = fs.statSync(path).size;
      } else {
        const unsynced = fs.statSync(path).size - syncedBytes;
        fs.truncateSync(path, syncedBytes + Math.floor((unsynced * next.crashKeepingPercent) / 100));
        const wholeBytes = fs.readFileSync(path).lastIndexOf("\n") + 1;
        const restarted = await recover();
        expect(restarted.recovered).toEqual(committed);
        expect(fs.statSync(path).size).toBe(wholeBytes);
        [connector, written] = [restarted.connector, Number(committed.progress)];
      }
    }
    await write(Math.max(1, ids().length + 1 - written));
    await connector.journal.commit(mark(written));
    expect(ids()).toEqual(upTo(written));
  });
  await fc.assert(property, { seed: 20_261, numRuns: IS_FULL_RUN ? 100 : 20 });
});

describe("lines beyond the checkpoint", () => {
  test("that are not the next messages are kept, and a later recovery looks beyond them", async () => {
    const { open, recover, ids } = journalledFile();
    await recover();
    await (await open({ onceKey: undefined })).write(batchOf([1, 20, 3]));
    await (await recover()).write(1, 2, 3);
    await (await recover()).write(2, 3, 4);
    expect(ids()).toEqual([1, 20, 3, 2, 3, 4]);
  });

  test("do not count if a power cut left a hole in them", async () => {
    const { path, recover } = journalledFile();
    await (await recover()).write(1);
    const whole = fs.readFileSync(path, "utf8");
    const holed = whole.replace("insert", "\0".repeat(6));
    fs.writeFileSync(path, holed);
    await (await recover()).write(1);
    expect(fs.readFileSync(path, "utf8")).toBe(holed + whole);
  });

  test("are found in a copy of the folder", async () => {
    const { path, recover, ids } = journalledFile();
    const { write, commit } = await recover();
    await write(1);
    await commit(1);
    await write(2);
    fs.renameSync(dirname(path), `${dirname(path)}.old`);
    fs.cpSync(`${dirname(path)}.old`, dirname(path), { recursive: true });
    await (await recover()).write(2, 3);
    expect(ids()).toEqual([1, 2, 3]);
  });
});

describe.each([
  ["renamed", (path) => fs.renameSync(path, `${path}.1`)],
  ["emptied", (path) => fs.truncateSync(path)],
  ["deleted", (path) => fs.rmSync(path)],
  ["deleted with its folder", (path) => fs.rmSync(dirname(path), { recursive: true })],
])("a file that is %s", (how, rotate) => {
  test.each(how.includes("folder") ? ["runs"] : ["runs", "is stopped"])(
    "while the agent %s keeps the mark, and its successor gets each line once",
    async (state) => {
      const { path, recover, ids } = journalledFile();
      const first = await recover();
      await first.write(1);
      await first.commit(1, LONG);
      rotate(path);
      await (state === "runs" ? first : await recover()).write(2, 3);
      const { recovered, write } = await recover();
      expect(recovered).toEqual(mark(1, LONG));
      await write(2, 3, 4);
      expect(ids()).toEqual([2, 3, 4]);
    },
  );
});

test("a commit syncs the lines, also in a file that was renamed since, before it stores the mark", async () => {
  const { path, checkpoint, recover } = journalledFile();
  const { write, commit } = await recover();
  const synced = [];
  vi.spyOn(FileHandle, "datasync").mockImplementation(function () {
    synced.push([fs.fstatSync(this.fd).ino, JSON.parse(fs.readFileSync(checkpoint, "utf8")).progress]);
    return datasync.call(this);
  });
  await write(1);
  fs.renameSync(path, `${path}.1`);
  await commit(1);
  expect(synced).toEqual([`${path}.1`, path, checkpoint].map((name) => [fs.statSync(name).ino, "0"]));
  expect(idsIn(`${path}.1`)).toEqual([1]);
});

describe("a disk", () => {
  test("that fills up in a write, and again in a commit, loses and repeats nothing", async () => {
    const { recover, ids } = journalledFile();
    const first = await recover();
    await first.commit(0, LONG);
    vi.spyOn(FileHandle, "appendFile").mockImplementationOnce(async function (lines: Buffer) {
      await appendFile.call(this, lines.subarray(0, lines.length / 2));
      throw noRoom();
    });
    expect(await failureOf(first.write(1, 2, 3))).toMatchObject({
      kind: "transient",
      remedy: "Make room on that disk.",
    });
    await failureOf(first.commit(3));

    const second = await recover();
    await second.write(1, 2, 3);
    // The long text is stored, and the checkpoint is not.
    const { writeFile } = FileHandle;
    vi.spyOn(FileHandle, "writeFile").mockImplementationOnce(writeFile).mockRejectedValueOnce(noRoom());
    await failureOf(second.commit(3, `${LONG}!`));

    const third = await recover();
    expect(third.recovered).toEqual(mark(0, LONG));
    await third.write(1, 2, 3, 4);
    expect(ids()).toEqual([1, 2, 3, 4]);
  });

  test("that hangs in a write holds up recovery until that write has ended", async () => {
    const { recover, ids } = journalledFile();
    const [controller, disk] = [new AbortController(), new AbortController()];
    const abandoned = await recover({ signal: controller.signal });
    vi.spyOn(FileHandle, "appendFile").mockImplementationOnce(async function (lines) {
      controller.abort();
      await new Promise((resolve) => disk.signal.addEventListener("abort", resolve));
      return appendFile.call(this, lines);
    });
    await failureOf(abandoned.write(1, 2));
    expect((await failureOf(recover({ timeoutMs: 200 }))).problem).toContain("timed out");
    const recovering = recover();
    disk.abort();
    await (await recovering).write(1, 2, 3);
    expect(ids()).toEqual([1, 2, 3]);
  });
});

test("a recovery shuts out the earlier writer", async () => {
  const { recover, ids } = journalledFile();
  const [earlier, later] = [await recover(), await recover()];
  await failureOf(earlier.write(1));
  await failureOf(earlier.commit(1));
  await earlier.connector.close();
  await later.write(2);
  expect(ids()).toEqual([2]);
  expect((await recover()).recovered).toEqual(mark(0));
});
