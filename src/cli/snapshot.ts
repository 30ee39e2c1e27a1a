import { setTimeout as sleep } from "node:timers/promises";
import { type Config, loadConfig, loadOutline, subscriptionNamed } from "../config/load.js";
import { RepcastError } from "../model/errors.js";
import { planSnapshot, type SnapshotOptions } from "../operations/snapshot.js";
import { snapshotStatus } from "../operations/snapshot-progress.js";
import { submit } from "../operations/submit.js";
import { isLocked } from "../queue/lock.js";
import type { SnapshotOrder } from "../queue/scans.js";
import { peek } from "../queue/view.js";
import type { GlobalOptions } from "./arguments.js";
import { describeSnapshot, FootLine, progressBar } from "./display/progress.js";
import { EXIT, harmless, print } from "./terminal.js";

const LOOK_EVERY_MS = 250;

interface Options extends GlobalOptions, SnapshotOptions {
  readonly wait: boolean;
  readonly cancel?: boolean;
}

/** Follows a snapshot until its rows are delivered, and says how it ended. */
async function follow(folder: string, { subscription, run }: SnapshotOrder, foot?: FootLine): Promise<string> {
  for (;;) {
    const isRunning = isLocked(folder);
    const { snapshot, halted } =
      peek(folder, (queue) => {
        const cursor = queue.cursorRecords().find((one) => one.subscription === subscription);
        const healths = cursor
          ? [queue.health("subscription", subscription), queue.health("reader", cursor.source)]
          : [];
        const halted = healths.find((health) => health?.state === "suspended");
        return { snapshot: cursor && snapshotStatus(queue, cursor, isRunning, run), halted };
      }) ?? {};
    if (!snapshot)
      throw new RepcastError("setup", "the snapshot was cancelled, lost its table, or gave way to a later one");
    if (snapshot.state === "done") return `Snapshot ${describeSnapshot(snapshot)}.`;
    if (snapshot.state === "failed") throw new RepcastError("setup", snapshot.errors.join("\n"));
    const cause = halted?.lastError?.message ?? (isRunning ? undefined : "the agent has stopped");
    if (cause) throw new RepcastError("setup", `the snapshot is unfinished, and will go on later: ${cause}`);
    foot?.show(progressBar(subscription, snapshot));
    await sleep(LOOK_EVERY_MS);
  }
}

export default async function snapshot(options: Options, subscription = ""): Promise<number> {
  const { dataFolder } = loadOutline(options.config);
  const config = (): Promise<Config> => loadConfig(options.config);
  const say = (lines: readonly string[]): Promise<void> => print(harmless(lines.join("\n")));
  if (options.cancel) {
    await say(await submit(dataFolder, { kind: "cancel-snapshot", subscription }, config));
    return EXIT.done;
  }
  const order = await planSnapshot(subscriptionNamed(await config(), subscription), options, dataFolder);
  await say(await submit(dataFolder, { kind: "snapshot", order }, config));
  if (!isLocked(dataFolder)) await say(["The agent is not running. It sends the rows when it next runs."]);
  else if (options.wait) {
    const foot = process.stderr.isTTY ? new FootLine(process.stderr) : undefined;
    await say([await follow(dataFolder, order, foot).finally(() => foot?.show(""))]);
  }
  return EXIT.done;
}
