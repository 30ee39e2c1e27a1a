import { loadConfig, loadOutline } from "../config/load.js";
import { submit } from "../operations/submit.js";
import type { GlobalOptions } from "./arguments.js";
import { EXIT, harmless, print } from "./terminal.js";

interface Options extends GlobalOptions {
  readonly snapshot?: boolean;
  readonly force?: boolean;
}

export default async function acceptGap(
  { config, snapshot = false, force = false }: Options,
  name = "",
): Promise<number> {
  const request = { kind: "accept-gap", name, snapshot, force } as const;
  const lines = await submit(loadOutline(config).dataFolder, request, () => loadConfig(config));
  await print(harmless(lines.join("\n")));
  return EXIT.done;
}
