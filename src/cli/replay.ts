import type { Since } from "../server/desk/replay.js";
import { type GlobalOptions, timeOf } from "./arguments.js";
import { tell } from "./submitting.js";

function sinceOf(text: string): Since {
  if (text.toLowerCase() === "earliest") return "earliest";
  const timeMs = timeOf(text);
  return timeMs === undefined ? { position: text } : { timeMs };
}

export default function replay(
  options: GlobalOptions & { readonly since: string },
  subscription = "",
): Promise<number> {
  return tell(options, { kind: "replay", subscription, since: sinceOf(options.since.trim()) });
}
