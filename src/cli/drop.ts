import { loadOutline } from "../config/load.js";
import { drop as dropSubscription, type Forcing } from "../operations/removal.js";
import type { GlobalOptions } from "./arguments.js";
import { EXIT, print } from "./terminal.js";

export default async function drop(options: GlobalOptions & Forcing, name = ""): Promise<number> {
  const undelivered = await dropSubscription(loadOutline(options.config), name, options);
  await print(`Dropped ${name}, with ${undelivered} undelivered events.`);
  return EXIT.done;
}
