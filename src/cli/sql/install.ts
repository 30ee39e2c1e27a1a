import { loadConfig } from "../../config/load.js";
import { install as installIn, printedScript } from "../../operations/install.js";
import type { GlobalOptions } from "../arguments.js";
import { EXIT, print } from "../terminal.js";

export default async function install(
  options: GlobalOptions & { readonly print?: boolean },
  name = "",
): Promise<number> {
  const config = await loadConfig(options.config);
  await print(options.print ? printedScript(config, name, "install") : (await installIn(config, name)).join("\n"));
  return EXIT.done;
}
