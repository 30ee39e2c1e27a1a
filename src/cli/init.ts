import { existsSync, writeFileSync } from "node:fs";
import { messageOf, RepcastError } from "../model/errors.js";
import { starterConfig } from "../operations/starter.js";
import type { GlobalOptions } from "./arguments.js";
import { EXIT, print } from "./terminal.js";

export default async function init({ config: path }: GlobalOptions, url = ""): Promise<number> {
  const elsewhere = "Name another file with --config FILE.";
  if (existsSync(path)) throw new RepcastError("configuration", `${path} exists already`, elsewhere);
  const { text, tableCount, passwordVariable } = await starterConfig(url);
  try {
    writeFileSync(path, text, { flag: "wx" });
  } catch (error) {
    throw new RepcastError("configuration", `cannot write ${path}: ${messageOf(error)}`, elsewhere);
  }
  await print(`Wrote ${path}, which sends the changes of ${tableCount} table${tableCount === 1 ? "" : "s"} to a file.`);
  if (passwordVariable) await print(`The password is not in it: export ${passwordVariable}.`);
  await print("Next: repcast check, then repcast run.");
  return EXIT.done;
}
