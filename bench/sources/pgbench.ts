import { postgresProgram } from "../../tools/servers/index.js";
import { run } from "../../tools/servers/process.js";
import type { Source } from "./source.js";

export interface Load {
  readonly transactions: number;
  readonly transactionsPerSecond: number;
}

export async function runPgbench({ database }: Source, args: readonly string[]): Promise<string> {
  return run({ program: await postgresProgram("pgbench"), args: [...args, database.url] });
}

/** Runs `pgbench`'s clients for so long, and tells what they achieved. */
export async function putLoad(source: Source, seconds: number, args: readonly string[]): Promise<Load> {
  return loadIn(await runPgbench(source, ["--no-vacuum", "--protocol=prepared", `--time=${seconds}`, ...args]));
}

export function loadIn(output: string): Load {
  const transactions = Number(/actually processed: (\d+)/.exec(output)?.[1]);
  const transactionsPerSecond = Number(/^tps = ([\d.]+)/m.exec(output)?.[1]);
  if (transactions > 0 && transactionsPerSecond > 0) return { transactions, transactionsPerSecond };
  throw new Error(`pgbench reported no transactions:\n${output}`);
}
