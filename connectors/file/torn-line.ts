import type { FileHandle } from "node:fs/promises";
import { readAt } from "./disk.js";
import { NEWLINE, RECORD_START } from "./lines.js";

const SEARCH_STEP_BYTES = 64 * 2 ** 10;

async function endOfWholeLines(file: FileHandle, size: number): Promise<number> {
  for (let end = size, step = 1; end > 0; end -= step, step = SEARCH_STEP_BYTES) {
    const start = Math.max(0, end - step);
    const newline = (await readAt(file, start, end - start)).lastIndexOf(NEWLINE);
    if (newline >= 0) return start + newline + 1;
  }
  return 0;
}

/**
 * Makes the file end in a whole line. A record that a crash or a full disk cut short was never confirmed, so it is
 * removed and will come again. Text that somebody else wrote is kept, and only given its line break.
 */
export async function mendLastLine(file: FileHandle, size: number): Promise<void> {
  const end = await endOfWholeLines(file, size);
  if (end === size) return;
  // After a power cut, blocks that never reached the disk read as zeros.
  const [start = ""] = (await readAt(file, end, RECORD_START.length)).toString("latin1").split("\0");
  await (RECORD_START.startsWith(start) ? file.truncate(end) : file.appendFile("\n"));
}
