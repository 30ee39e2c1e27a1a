import type { GlobalOptions } from "./arguments.js";
import { tell } from "./submitting.js";

export default function suspend(options: GlobalOptions, subscription = ""): Promise<number> {
  return tell(options, { kind: "suspend", subscription });
}
