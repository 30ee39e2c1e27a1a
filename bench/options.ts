import { existsSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { Command, InvalidArgumentError, Option } from "commander";
import { parseRate as parsePositive } from "../src/cli/arguments.js";
import { REPCAST } from "../tools/scratch/project.js";
import { RUNTIMES, type Tuning } from "./contenders/debezium/settings.js";

export interface Options {
  readonly only?: readonly string[];
  readonly runs: number;
  readonly scale: number;
  readonly rows: number;
  readonly transactionRows: number;
  readonly format: string;
  readonly repcast: string;
  readonly compare?: string;
  readonly debezium?: Tuning | "none";
  readonly json?: boolean;
  readonly save?: string;
  readonly chart?: string;
  readonly from?: readonly string[];
}

const MEASURING = ["only", "runs", "scale", "rows", "transactionRows", "format", "repcast", "compare", "debezium"];

/** npm runs a script in the package's folder, and not where it was typed. */
const absolute = (path: string): string => resolve(process.env.INIT_CWD ?? "", path);

function parseInput(text: string): string {
  if (existsSync(absolute(text))) return absolute(text);
  throw new InvalidArgumentError("There is no such file.");
}

function parseOutput(text: string): string {
  if (existsSync(dirname(absolute(text)))) return absolute(text);
  throw new InvalidArgumentError("Its folder does not exist.");
}

function parseScale(text: string): number {
  if (Number(text) > 0 && Number(text) <= 100) return Number(text);
  throw new InvalidArgumentError("Give a number above 0 and up to 100, such as 0.1.");
}

function parseTuning(text: string): Tuning | "none" {
  if (text === "none") return text;
  const [, name, batchSize, heapMegabytes] = /^(\w+),([1-9]\d*),([1-9]\d*)$/.exec(text) ?? [];
  const runtime = RUNTIMES.find((known) => known === name);
  if (runtime) return { runtime, batchSize: Number(batchSize), heapMegabytes: Number(heapMegabytes) };
  throw new InvalidArgumentError(
    `Give none, or ${RUNTIMES.join(" or ")}, a batch size and a heap in MB: embedded,2048,256.`,
  );
}

export function parseOptions(workloads: readonly string[]): Options {
  const parseNames = (text: string): string[] => {
    const names = text.split(",");
    if (names.every((name) => workloads.includes(name))) return names;
    throw new InvalidArgumentError(`Choose from ${workloads.join(", ")}.`);
  };
  const from = new Option(
    "--from <files...>",
    "measure nothing, and report on saved JSON; a later file's workload wins",
  )
    .argParser((text, earlier: string[] = []) => [...earlier, parseInput(text)])
    .conflicts(MEASURING);
  return new Command("npm run bench --")
    .option("--only <names>", `these workloads, with commas between: ${workloads.join(", ")}`, parseNames)
    .option("--runs <count>", "runs of each contender, of which the median counts", parsePositive, 3)
    .option("--scale <factor>", "multiplies every size and duration", parseScale, 1)
    .option("--rows <count>", "the size of the backlog, which the other sizes follow", parsePositive, 1_000_000)
    .option("--transaction-rows <count>", "rows in each transaction of a backlog", parsePositive, 100)
    .addOption(
      new Option("--format <class>", "Repcast's format")
        .choices(["resultset", "dbstream", "json"])
        .default("resultset"),
    )
    .addOption(
      new Option("--repcast <main.js>", "the build to measure").argParser(parseInput).default(REPCAST, "this one"),
    )
    .option("--compare <main.js>", "a second build, which takes turns with the first", parseInput)
    .option("--debezium <tuning>", "RUNTIME,BATCH,HEAP_MB skips the calibration; none leaves Debezium out", parseTuning)
    .option("--json", "print one JSON document in place of the tables")
    .option("--save <file>", "also write that document to a file, after each workload", parseOutput)
    .option("--chart <file>", "write an SVG chart", parseOutput)
    .addOption(from)
    .parse()
    .opts<Options>();
}
