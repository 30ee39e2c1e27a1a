import { randomUUID } from "node:crypto";
import { chmodSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { classified, type ErrorKind, RepcastError } from "../model/errors.js";
import { storageError } from "./folder.js";
import { isLocked } from "./lock.js";

// Only the holder of the folder's lock may change the queue, so a command leaves it a file, and waits for another.
// Whoever may write to the folder may ask. A request is claimed by renaming it, so it is taken or withdrawn, never both.
const SERVE_EVERY_MS = 1000;
const LOOK_EVERY_MS = 50;
const TAKEN_WITHIN_MS = 30_000;
/** Whoever left a file this old is gone. */
const STALE_MS = 2 * TAKEN_WITHIN_MS;
const LETTER = /^(request-[\da-f-]{36})\.(sent|taken|answered|draft)$/;

type Answer = { readonly lines: string[] } | { readonly kind: ErrorKind; readonly message: string };

function post(stem: string, state: "sent" | "answered", content: unknown): void {
  writeFileSync(`${stem}.draft`, JSON.stringify(content));
  // The command may run as root, and the agent as the folder's owner. The folder keeps others out.
  chmodSync(`${stem}.draft`, 0o644);
  renameSync(`${stem}.draft`, `${stem}.${state}`);
}

function claim(stem: string): boolean {
  try {
    renameSync(`${stem}.sent`, `${stem}.taken`);
    return true;
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === "ENOENT") return false;
    throw error;
  }
}

async function awaitAnswer(folder: string, stem: string): Promise<string[] | undefined> {
  const startMs = performance.now();
  for (;;) {
    await sleep(LOOK_EVERY_MS);
    const isRunning = isLocked(folder);
    if (existsSync(`${stem}.answered`)) {
      const answer = JSON.parse(readFileSync(`${stem}.answered`, "utf8")) as Answer;
      if ("lines" in answer) return answer.lines;
      throw new RepcastError(answer.kind, answer.message);
    }
    if (!isRunning && claim(stem)) return undefined;
    if (!isRunning) throw new RepcastError("transient", "the agent stopped before it answered", "See repcast status.");
    if (performance.now() - startMs > TAKEN_WITHIN_MS && claim(stem)) {
      throw new RepcastError("transient", `the process that holds ${folder} does not answer`, "Nothing was changed.");
    }
  }
}

/** What the running agent says to a request. Undefined if none runs, and nothing has been done. */
export async function ask(folder: string, request: unknown): Promise<string[] | undefined> {
  if (!isLocked(folder)) return undefined;
  const stem = join(folder, `request-${randomUUID()}`);
  try {
    post(stem, "sent", request);
    return await awaitAnswer(folder, stem).finally(() => {
      for (const state of ["taken", "answered"]) rmSync(`${stem}.${state}`, { force: true });
    });
  } catch (error) {
    throw storageError(error, folder);
  }
}

/** Answers requests until the returned function is called, which waits for those in hand. */
export function serveRequests<Request>(
  folder: string,
  serve: (request: Request) => Promise<string[]>,
): () => Promise<unknown> {
  const inHand = new Map<string, Promise<unknown>>();
  async function answer(stem: string): Promise<void> {
    const work = async (): Promise<Answer> => ({
      lines: await serve(JSON.parse(readFileSync(`${stem}.taken`, "utf8"))),
    });
    const refusal = ({ kind, message }: RepcastError): Answer => ({ kind, message });
    post(stem, "answered", await work().catch((error: unknown) => refusal(classified(error))));
  }
  async function sweep(): Promise<void> {
    for (const file of readdirSync(folder)) {
      const [, name, state] = LETTER.exec(file) ?? [];
      if (!name) continue;
      const [path, stem] = [join(folder, file), join(folder, name)];
      if (inHand.has(stem)) continue;
      if (Date.now() - statSync(path).mtimeMs > STALE_MS) rmSync(path);
      else if (state === "sent" && claim(stem)) {
        inHand.set(
          stem,
          Promise.allSettled([answer(stem)]).then(() => inHand.delete(stem)),
        );
      }
    }
  }
  // A file may go between two looks. Anything worse shows in the queue's own writes.
  const timer = setInterval(() => sweep().catch(() => undefined), SERVE_EVERY_MS);
  return () => {
    clearInterval(timer);
    return Promise.all(inHand.values());
  };
}
