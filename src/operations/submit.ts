import type { Config } from "../config/load.js";
import { ask } from "../queue/mailbox.js";
import { Queue } from "../queue/queue.js";
import { carryOut, type Request } from "../server/desk/requests.js";

/** Has the running agent carry a request out, or does so itself. `config` is called only if that needs it. */
export async function submit(folder: string, request: Request, config: () => Promise<Config>): Promise<string[]> {
  return (await ask(folder, request)) ?? Queue.borrow(folder, (queue) => carryOut(request, { queue, config }));
}
