import type { Stats } from "node:fs";
import { access, constants, mkdir, open, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { messageOf, RepcastError } from "../../src/model/errors.js";
import { mendLastLine } from "./torn-line.js";

const SETUP_REMEDIES: Readonly<Record<string, string>> = {
  EACCES: "Let the agent's user read and write the file and its folder, or choose another path.",
  EPERM: "Let the agent's user read and write the file and its folder, or choose another path.",
  EROFS: "Choose a path on a writable file system.",
  ENOTDIR: "A file stands where a folder of the path belongs: choose another path.",
  ENAMETOOLONG: "Choose a shorter path.",
};

/** The last append to each file, by device and inode. Mending a line must not meet another subscription's write. */
const lastAppends = new Map<string, Promise<unknown>>();

const codeOf = (error: unknown): string => (error as NodeJS.ErrnoException).code ?? "";

function explained(error: unknown, path: string): RepcastError {
  if (error instanceof RepcastError) return error;
  const problem = `cannot write to ${path}: ${messageOf(error)}`;
  const remedy = SETUP_REMEDIES[codeOf(error)];
  if (remedy) return new RepcastError("setup", problem, remedy);
  return new RepcastError("transient", problem, codeOf(error) === "ENOSPC" ? "Make room on that disk." : undefined);
}

async function statIfPresent(path: string): Promise<Stats | undefined> {
  return stat(path).catch((error: unknown) => {
    if (codeOf(error) !== "ENOENT") throw error;
    return undefined;
  });
}

/** A named pipe would forget what nobody has read when it is closed. Devices such as /dev/null are fine. */
function requireFile(found: Stats | undefined, path: string): void {
  if (!found || found.isFile() || found.isCharacterDevice()) return;
  throw new RepcastError("setup", `${path} is not a regular file`, "Name a file, or use file:- to write to a pipe.");
}

async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}

async function createFolder(path: string): Promise<void> {
  const outermost = await mkdir(path, { recursive: true });
  if (outermost === undefined) return;
  for (let made = path; made.length >= outermost.length; made = dirname(made)) await syncFolder(dirname(made));
}

async function inTurn(identity: string, work: () => Promise<void>): Promise<void> {
  const append = (lastAppends.get(identity) ?? Promise.resolve()).then(work, work);
  lastAppends.set(identity, append);
  await append.finally(() => {
    if (lastAppends.get(identity) === append) lastAppends.delete(identity);
  });
}

/** Appends durably. The file is opened by name each time, so it may be rotated or deleted between writes. */
export async function appendLines(path: string, lines: string): Promise<void> {
  try {
    const found = await statIfPresent(path);
    requireFile(found, path);
    if (!found) await createFolder(dirname(path));
    const file = await open(path, "a+");
    try {
      const opened = await file.stat();
      if (!opened.isFile()) return await file.appendFile(lines);
      await inTurn(`${opened.dev}:${opened.ino}`, async () => {
        const { size } = await file.stat();
        // The name goes to disk before any line does, so a file that has lines needs no such care.
        if (size === 0) await syncFolder(dirname(path));
        else await mendLastLine(file, size);
        await file.appendFile(lines);
        await file.datasync();
      });
    } finally {
      await file.close();
    }
  } catch (error) {
    throw explained(error, path);
  }
}

/** Throws if the file could be neither appended to nor created. */
export async function checkAppendable(path: string): Promise<void> {
  try {
    requireFile(await statIfPresent(path), path);
    let nearest = path;
    while (!(await statIfPresent(nearest))) nearest = dirname(nearest);
    await access(nearest, constants.R_OK | constants.W_OK);
  } catch (error) {
    throw explained(error, path);
  }
}
