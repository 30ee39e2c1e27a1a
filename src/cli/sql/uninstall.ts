import { loadConfig } from "../../config/load.js";
import { printedScript, uninstall as uninstallFrom } from "../../operations/install.js";
import type { Forcing } from "../../operations/removal.js";
import type { GlobalOptions } from "../arguments.js";
import { EXIT, print } from "../terminal.js";

type Options = GlobalOptions & Forcing & { readonly print?: boolean };

export default async function uninstall(options: Options, name = ""): Promise<number> {
  const config = await loadConfig(options.config);
  const lines = options.print ? [printedScript(config, name, "uninstall")] : await uninstallFrom(config, name, options);
  await print(lines.join("\n"));
  return EXIT.done;
}
