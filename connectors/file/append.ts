import type { BigIntStats } from "node:fs";
import { access, constants, type FileHandle, open } from "node:fs/promises";
import { dirname } from "node:path";
import { RepcastError } from "../../src/model/errors.js";
import { createFolder, inodeOf, statIfPresent, syncFolder } from "./disk.js";
import { explaining } from "./failures.js";
import { mendLastLine } from "./torn-line.js";
import { inTurn } from "./turns.js";

/** A named pipe would forget what nobody has read when it is closed. Devices such as /dev/null are fine. */
function requireFile(found: BigIntStats | undefined, path: string): void {
  if (!found || found.isFile() || found.isCharacterDevice()) return;
  throw new RepcastError("setup", `${path} is not a regular file`, "Name a file, or use file:- to write to a pipe.");
}

/** Creates the file and its folders if they are missing. */
export async function openForAppending(path: string): Promise<FileHandle> {
  const found = await statIfPresent(path);
  requireFile(found, path);
  if (!found) await createFolder(dirname(path));
  return open(path, "a+");
}

async function appendDurably(path: string, lines: string): Promise<void> {
  const file = await openForAppending(path);
  try {
    const opened = await file.stat({ bigint: true });
    if (!opened.isFile()) return await file.appendFile(lines);
    // Mending a line must not meet another subscription's write.
    await inTurn(inodeOf(opened), async () => {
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
}

/** Appends durably. The file is opened by name each time, so it may be rotated or deleted between writes. */
export function appendLines(path: string, lines: string): Promise<void> {
  return explaining(path, () => appendDurably(path, lines));
}

/** Throws unless `path`, or the nearest folder above it that exists, may be read and written. */
export async function checkAccess(path: string): Promise<void> {
  let nearest = path;
  while (!(await statIfPresent(nearest))) nearest = dirname(nearest);
  await access(nearest, constants.R_OK | constants.W_OK);
}

/** Throws if the file could be neither appended to nor created. */
export function checkAppendable(path: string): Promise<void> {
  return explaining(path, async () => {
    requireFile(await statIfPresent(path), path);
    await checkAccess(path);
  });
}
