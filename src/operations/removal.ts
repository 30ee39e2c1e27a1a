import type { Config, Outline } from "../config/load.js";
import { NEW_BOOKMARK } from "../contracts/reader.js";
import { suggest } from "../contracts/spelling.js";
import { RepcastError } from "../model/errors.js";
import { Queue } from "../queue/queue.js";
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
export function drop({ dataFolder, subscriptionNames }: Outline, name: string, { force }: Forcing): Promise<number> {
  return withQueue(dataFolder, (queue) => {
    const cursors = queue.cursorRecords();
    const cursor = cursors.find(({ subscription }) => subscription === name);
    if (!cursor) {
      const names = cursors.map(({ subscription }) => subscription);
      throw new RepcastError("configuration", `the queue has no subscription ${name}`, suggest(name, names));
    }
    if (subscriptionNames.includes(name) && !cursor.gap && !force) {
      const remedy = "Remove it from the file first, or add --force to discard its backlog and start it afresh.";
      throw new RepcastError("configuration", `${name} is still in the configuration`, remedy);
    }
    const undelivered = queue.undelivered(cursor);
    queue.forget(name);
    return undelivered;
  });
}

/** Removes what Repcast created in a source, and says what it did. What is queued stays. */
export async function teardown(config: Config, name: string, { force }: Forcing): Promise<string[]> {
  const source = config.connections.get(name)?.source;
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
        `Deliver them with repcast run --once, discard them with repcast drop ${behind.subscription}, or add --force.`,
      );
    }
    const done = await visitSource(source, (reader) => reader.teardown(queue.bookmark(name)));
    queue.saveBookmark(name, NEW_BOOKMARK);
    return done;
  });
}
