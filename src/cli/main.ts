#!/usr/bin/env node
import { createRequire } from "node:module";
import { Command, CommanderError, Option } from "commander";
import { OPERATIONS } from "../model/change.js";
import { RepcastError } from "../model/errors.js";
import { parseCount, parseDuration, parseSince } from "./arguments.js";
import { complain, EXIT, exitWhenWritten } from "./terminal.js";

const { version } = createRequire(import.meta.url)("#package.json") as { version: string };

const program = new Command("repcast")
  .description("Reads a database's log, and pushes each committed change to Kafka, AMQP, JMS or a file.")
  .version(version)
  .option("-c, --config <file>", "the configuration file", "repcast.yaml")
  .configureHelp({ showGlobalOptions: true })
  .exitOverride();

/** A command's file is loaded only when it runs, so that `status` and `tail` start quickly. */
function command<Options>(
  usage: string,
  description: string,
  load: () => Promise<{ default(options: Options, ...names: string[]): Promise<number> }>,
): Command {
  const defined = program.command(usage).description(description);
  return defined.action(async () => {
    process.exitCode = await (await load()).default(defined.optsWithGlobals() as Options, ...defined.args);
  });
}

command("init <url>", "write a starter configuration from a database's tables", () => import("./init.js"));

command("check", "check the file, the templates and the servers, and change nothing", () => import("./check.js"));

command("run", "capture and deliver until SIGTERM or SIGINT", () => import("./run.js"))
  .option("--once", "exit once everything committed before the start is delivered")
  .option(
    "--timeout <duration>",
    "with --once, give up after this long without progress (default: 60s)",
    parseDuration,
  );

command("tail [subscription]", "show the messages that were delivered, and follow", () => import("./tail.js"))
  .option("-n, --lines <count>", "begin with the last so many, or all (default: 10, or all with --since)", parseCount)
  .option("--since <time>", "begin at a time, or so long ago: 2031-02-03T04:05Z, 10m", parseSince)
  .option("-f, --follow", "keep showing new messages", true)
  .option("--no-follow", "exit at the end")
  .option("--json", "one JSON object a line");

command("status", "show each reader's and subscription's state", () => import("./status.js")).option(
  "--json",
  "as JSON",
);

command("render <subscription>", "preview messages from current rows, and send nothing", () => import("./render.js"))
  .option("-n, --rows <count>", "rows of each table", parseCount, 3)
  .addOption(new Option("--op <operation>", "the operation to preview").choices(OPERATIONS))
  .option("--json", "one JSON object a line");

command("drop <subscription>", "forget a removed subscription and its backlog", () => import("./drop.js")).option(
  "--force",
  "even if it is still in the configuration",
);

command("teardown <connection>", "remove what Repcast created in a source", () => import("./teardown.js")).option(
  "--force",
  "even if some of its events are undelivered",
);

try {
  await program.parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.misconfigured;
  else if (error instanceof RepcastError) process.exitCode = complain(error);
  else throw error;
}
await exitWhenWritten();
