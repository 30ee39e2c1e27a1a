import { loadConfig, loadOutline } from "../config/load.js";
import { submit } from "../operations/submit.js";
import type { Request } from "../server/desk/requests.js";
import type { GlobalOptions } from "./arguments.js";
import { EXIT, harmless, print } from "./terminal.js";

export const answerTo = ({ config }: GlobalOptions, request: Request): Promise<string[]> =>
  submit(loadOutline(config).dataFolder, request, () => loadConfig(config));

/** Has a request carried out, and prints the answer. */
export async function tell(options: GlobalOptions, request: Request): Promise<number> {
  await print(harmless((await answerTo(options, request)).join("\n")));
  return EXIT.done;
}
