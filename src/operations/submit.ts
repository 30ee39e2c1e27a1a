import type { Config } from "../config/load.js";
import { RepcastError } from "../model/errors.js";
import { ask } from "../queue/mailbox.js";
import { Queue } from "../queue/queue.js";
import { peek } from "../queue/view.js";
import { carryOut, type Request } from "../server/desk/requests.js";

/** Has the running agent carry a request out, or does so itself. `config` is called only if that needs it. */
export async function submit(folder: string, request: Request, config: () => Promise<Config>): Promise<string[]> {
  const answer = await ask(folder, request);
  if (answer) return answer;
  if (request.kind === "ticket")
    throw new RepcastError("setup", "no agent is running, and a ticket needs one", "Start repcast run.");
  // A lost folder is a gap to accept. Any other request would leave an empty one, perhaps with the wrong owner.
  if (request.kind !== "accept-gap" && !peek(folder, () => true))
    throw new RepcastError("setup", `no agent has run on ${folder} yet`, "Start repcast run first.");
  return Queue.borrow(folder, (queue) => carryOut(request, { queue, config }));
}
