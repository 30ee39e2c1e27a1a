import { drop as dropSubscription, type Forcing } from "../operations/removal.js";
import type { GlobalOptions } from "./arguments.js";
import { EXIT, print } from "./terminal.js";

export default async function drop(options: GlobalOptions & Forcing, name = ""): Promise<number> {
  await print((await dropSubscription(options.config, name, options)).join("\n"));
  return EXIT.done;
}
