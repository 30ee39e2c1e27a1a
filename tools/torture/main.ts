// Exits with 0 if every promise was kept, 1 if not, and 2 if the run could not begin as it was asked for.
import { CommanderError } from "commander";
import { RepcastError } from "../../src/model/errors.js";
import { progress } from "../servers/process.js";
import { parseOptions } from "./options.js";
import { formatReport } from "./report.js";
import { Run } from "./run.js";
import { sharedUrl } from "./sites.js";

try {
  const options = parseOptions(process.argv.slice(2));
  for (const name of options.shared) sharedUrl(name);
  progress(`seed ${options.seed}`);
  const run = new Run(options);
  for (const signal of ["SIGINT", "SIGTERM"]) process.on(signal, () => run.fail(`interrupted by ${signal}`));
  const report = await run.perform();
  console.log(options.json ? JSON.stringify(report) : formatReport(report));
  process.exitCode = report.passed ? 0 : 1;
} catch (error) {
  if (error instanceof RepcastError) progress(`error: ${error.message}`);
  else if (!(error instanceof CommanderError)) throw error;
  process.exitCode = error instanceof CommanderError && error.exitCode === 0 ? 0 : 2;
}
