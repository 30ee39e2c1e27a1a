import type { Config, Outline } from "../config/load.js";
import { NEW_BOOKMARK } from "../contracts/reader.js";
import { suggest } from "../contracts/spelling.js";
import { RepcastError } from "../model/errors.js";
import { Queue } from "../queue/queue.js";
import { peek } from "../queue/view.js";
import { visitSource } from "./visit.js";

export interface Forcing {
  readonly force?: boolean;
}

async function withQueue<Result>(folder: string, work: (queue: Queue) => Promise<Result> | Result): Promise<Result> {
  const queue = Queue.open(folder);
  try {
    return await work(queue);
  } finally {
    queue.close();
  }
}

/** Forgets a subscription's place, history and exceptions, and returns how many undelivered events went with them. */
export async function drop(
  { dataFolder, subscriptionNames }: Outline,
  name: string,
  { force }: Forcing,
): Promise<number> {
  const cursors = peek(dataFolder, (queue) => queue.cursorRecords()) ?? [];
  const cursor = cursors.find(({ subscription }) => subscription === name);
  if (!cursor) {
    const names = cursors.map(({ subscription }) => subscription);
    throw new RepcastError("configuration", `the queue has no subscription ${name}`, suggest(name, names));
  }
  if (subscriptionNames.includes(name) && !cursor.gap && !force) {
    const remedy = "Remove it from the file first, or add --force to discard its backlog and start it afresh.";
    throw new RepcastError("configuration", `${name} is still in the configuration`, remedy);
  }
  return withQueue(dataFolder, (queue) => {
    const undelivered = queue.undelivered(cursor);
    queue.forget(name);
    return undelivered;
  });
}

const forgotten = (name: string): string =>
  `Forgot ${name}. If its database still exists, drop what Repcast created there by hand.`;

/** Removes what Repcast created in a source, and says what it did. What is queued stays. */
export async function teardown(config: Config, name: string, { force }: Forcing): Promise<string[]> {
  const source = config.connections.get(name)?.source;
  if (!source && peek(config.dataFolder, (queue) => queue.sources().includes(name))) {
    const remedy = "Put it back under connections, or add --force to forget it without visiting the database.";
    if (!force) throw new RepcastError("configuration", `${name} is no longer in the configuration`, remedy);
    await withQueue(config.dataFolder, (queue) => queue.saveBookmark(name, NEW_BOOKMARK));
    return [forgotten(name)];
  }
  if (!source) {
    const names = [...config.connections].filter(([, connection]) => connection.source).map(([other]) => other);
    throw new RepcastError("configuration", `the configuration has no source ${name}`, suggest(name, names));
  }
  return withQueue(config.dataFolder, async (queue) => {
    const behind = queue.cursorRecords().find((cursor) => cursor.source === name && cursor.sequence < queue.head(name));
    if (behind && !force) {
      throw new RepcastError(
        "setup",
        `the subscription ${behind.subscription} still has undelivered events from ${name}`,
        `Deliver them with repcast run --once, discard them with repcast drop --force ${behind.subscription}, or add --force.`,
      );
    }
    const done = await visitSource(source, (reader) => reader.teardown(queue.bookmark(name))).catch(
      (error: RepcastError) => {
        if (!force || error.kind !== "integrity") throw error;
        return [forgotten(name)];
      },
    );
    queue.saveBookmark(name, NEW_BOOKMARK);
    return done;
  });
}
