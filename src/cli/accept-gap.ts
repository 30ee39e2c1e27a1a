import type { GlobalOptions } from "./arguments.js";
import { tell } from "./submitting.js";

interface Options extends GlobalOptions {
  readonly snapshot?: boolean;
  readonly force?: boolean;
}

export default function acceptGap(options: Options, name = ""): Promise<number> {
  const { snapshot = false, force = false } = options;
  return tell(options, { kind: "accept-gap", name, snapshot, force });
}
