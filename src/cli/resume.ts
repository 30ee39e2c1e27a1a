import type { GlobalOptions } from "./arguments.js";
import { tell } from "./submitting.js";

export default function resume(
  options: GlobalOptions & { readonly skip?: boolean },
  subscription = "",
): Promise<number> {
  return tell(options, { kind: "resume", subscription, skip: options.skip ?? false });
}
