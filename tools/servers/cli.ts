import { Argument, Command } from "commander";
import { RepcastError } from "../../src/model/errors.js";
import { SERVER_NAMES, type ServerName } from "./catalog.js";
import { down, up } from "./detached.js";
import { progress } from "./process.js";

function namesArgument(): Argument {
  return new Argument("[name...]", "the servers").choices(SERVER_NAMES).default(SERVER_NAMES, "all");
}

/** Quotes only where a shell needs it, so that the usual lines also read as NAME=URL. */
function shellWord(text: string): string {
  return /^[\w:/@.,%-]+$/.test(text) ? text : `'${text.replaceAll("'", "'\\''")}'`;
}

const program = new Command("servers")
  .description("Throwaway servers on loopback, for tests, the demo and benchmarks")
  .exitOverride((error) => process.exit(error.exitCode === 0 ? 0 : 2));

program
  .command("up")
  .description("start servers, and print an export line for each")
  .addArgument(namesArgument())
  .action(async (names: ServerName[]) => {
    for (const [variable, url] of Object.entries(await up(names))) console.log(`export ${variable}=${shellWord(url)}`);
  });

program
  .command("down")
  .description("stop the servers that up started, and delete their data")
  .addArgument(namesArgument())
  .action(async (names: ServerName[]) => {
    for (const variable of await down(names)) console.log(`unset ${variable}`);
  });

try {
  await program.parseAsync();
} catch (error) {
  if (!(error instanceof RepcastError)) throw error;
  progress(error.message);
  process.exitCode = error.kind === "configuration" ? 2 : 1;
}
