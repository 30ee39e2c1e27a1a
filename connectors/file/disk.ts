import type { BigIntStats } from "node:fs";
import { type FileHandle, mkdir, open, rename, stat } from "node:fs/promises";
import { dirname } from "node:path";
import { codeOf } from "./failures.js";

export const DRAFT_SUFFIX = ".new";

/** The same under any of a file's names. Inode numbers can exceed 53 bits. */
export const inodeOf = ({ dev, ino }: BigIntStats): string => `${dev}:${ino}`;

export function unlessMissing<T>(work: Promise<T>): Promise<T | undefined> {
  return work.catch((error: unknown) => {
    if (codeOf(error) !== "ENOENT") throw error;
    return undefined;
  });
}

export const statIfPresent = (path: string): Promise<BigIntStats | undefined> =>
  unlessMissing(stat(path, { bigint: true }));

export async function readAt(file: FileHandle, position: number, length: number): Promise<Buffer> {
  const { buffer, bytesRead } = await file.read(Buffer.allocUnsafe(length), 0, length, position);
  return buffer.subarray(0, bytesRead);
}

export async function syncFolder(path: string): Promise<void> {
  const folder = await open(path, "r");
  await folder.sync().finally(() => folder.close());
}

export async function createFolder(path: string): Promise<void> {
  const outermost = await mkdir(path, { recursive: true });
  if (outermost === undefined) return;
  for (let made = path; made.length >= outermost.length; made = dirname(made)) await syncFolder(dirname(made));
}

/** Whatever fails, and whenever the power does, the file has all of its old text or all of the new. */
export async function replaceFile(path: string, text: string): Promise<void> {
  const draft = await open(path + DRAFT_SUFFIX, "w");
  try {
    await draft.writeFile(text);
    await draft.datasync();
  } finally {
    await draft.close();
  }
  await rename(path + DRAFT_SUFFIX, path);
  await syncFolder(dirname(path));
}
