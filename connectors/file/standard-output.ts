import { fdatasync, fstatSync, writeFile } from "node:fs";
import { promisify } from "node:util";
import type { ConnectorContext } from "../../src/contracts/connector.js";
import { withDeadline } from "../../src/contracts/deadline.js";
import { messageOf, RepcastError } from "../../src/model/errors.js";

const BLOCKED_AFTER_MS = 1000;
const DESCRIPTOR = 1;

/** Subscriptions take turns, because a long write to a file is made in pieces. */
let lastPrint: Promise<unknown> = Promise.resolve();

/** A failure reaches the write's callback; without a listener it would also end the process. */
function ignoreErrorEvent(): void {}

async function print(lines: string): Promise<void> {
  if (fstatSync(DESCRIPTOR).isFile()) {
    // process.stdout takes a short write to a file, as on a full disk, for a whole one.
    await promisify(writeFile)(DESCRIPTOR, lines);
    return promisify(fdatasync)(DESCRIPTOR);
  }
  process.stdout.off("error", ignoreErrorEvent).on("error", ignoreErrorEvent);
  await new Promise<void>((resolve, reject) => {
    process.stdout.write(lines, (error) => (error ? reject(error) : resolve()));
  });
}

function explain(error: unknown): never {
  const remedy = "Restart the agent with a standard output that stays open and has room.";
  throw new RepcastError("setup", `cannot write to standard output: ${messageOf(error)}`, remedy);
}

/** Resolves once the system has taken every line. A slow reader is waited for: giving up would only repeat them. */
export async function printLines(
  lines: string,
  { signal, onBlocked }: Pick<ConnectorContext<unknown, unknown>, "signal" | "onBlocked">,
): Promise<void> {
  let isBlocked = false;
  const timer = setTimeout(() => {
    isBlocked = true;
    onBlocked("the reader of standard output is not keeping up");
  }, BLOCKED_AFTER_MS);
  const printed = lastPrint.then(() => print(lines)).catch(explain);
  lastPrint = Promise.allSettled([printed]);
  try {
    await withDeadline(printed, { signal, timeoutMs: Number.POSITIVE_INFINITY, what: "writing to standard output" });
  } finally {
    clearTimeout(timer);
    if (isBlocked) onBlocked(null);
  }
}
