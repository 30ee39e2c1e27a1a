import { loadConfig } from "../config/load.js";
import { RepcastError } from "../model/errors.js";
import { Agent } from "../server/agent.js";
import type { GlobalOptions } from "./arguments.js";
import { keepHeapSmall } from "./heap.js";
import { createLog } from "./log.js";
import { EXIT, exitCodeFor } from "./terminal.js";

const DEFAULT_TIMEOUT_MS = 60_000;

interface Options extends GlobalOptions {
  readonly once?: boolean;
  readonly timeout?: number;
}

export default async function run({ config: path, once, timeout }: Options): Promise<number> {
  if (timeout && !once) throw new RepcastError("configuration", "--timeout needs --once", "Add it, or leave both out.");
  keepHeapSmall();
  const log = createLog();
  try {
    const config = await loadConfig(path);
    if (config.subscriptions.length === 0) {
      throw new RepcastError("configuration", `${path} has no subscriptions`, "Add one, or see repcast init.");
    }
    const agent = new Agent(config, { log, onceTimeoutMs: once ? (timeout ?? DEFAULT_TIMEOUT_MS) : undefined });
    for (const signal of ["SIGTERM", "SIGINT"]) {
      process.on(signal, () => {
        log.info(`stopping on ${signal}`);
        agent.stop();
      });
    }
    process.on("SIGHUP", () => log.warn("this version reads its configuration only at the start: restart it"));
    return EXIT[await agent.run()];
  } catch (error) {
    if (!(error instanceof RepcastError)) throw error;
    for (const line of error.message.split("\n")) log.error(line);
    return exitCodeFor(error);
  }
}
