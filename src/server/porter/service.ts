import type { Source } from "../../config/connections.js";
import { databaseOf, type Messaging } from "../../config/messaging.js";
import { type Database, Office } from "../../messaging/office.js";
import { RepcastError } from "../../model/errors.js";
import type { Role } from "../../model/health.js";
import type { QueueView } from "../../queue/view.js";
import type { Reporter } from "../reporter.js";
import { supervise, type Task } from "../retry.js";
import { Porter, type PorterContext } from "./porter.js";

export interface ServiceContext extends PorterContext {
  readonly queue: QueueView;
  reporterFor(role: Role, name: string): Reporter;
}

/** Whether an agent with this queue may have told the database of endpoints, and has not taken that back. */
export function hasAnnounced(queue: QueueView, source: string): boolean {
  const health = queue.health("messaging", source);
  return health !== undefined && !health.isWithdrawn;
}

/** Serves a database's messaging, or takes back the endpoints of one that has left the configuration. */
export async function serveMessaging(
  source: Source,
  messaging: Messaging | undefined,
  context: ServiceContext,
): Promise<RepcastError | undefined> {
  const [{ name }, database] = [source.settings, databaseOf(source)];
  if (!database || !(messaging || hasAnnounced(context.queue, name))) return undefined;
  const reporter = context.reporterFor("messaging", name);
  const failure = await (messaging
    ? new Porter(messaging, reporter, context).run()
    : supervise(withdrawal(database, reporter, context), context.shutdown));
  if (failure || !context.isOnce || !context.shutdown.stopping.aborted) return failure;
  const unfinished = new RepcastError("transient", `the messaging of ${name} was not served to its end`);
  reporter.log.error(unfinished.message);
  return unfinished;
}

function withdrawal(database: Database, reporter: Reporter, context: PorterContext): Task {
  return {
    reporter,
    retriesRefusals: () => !context.isOnce,
    async attempt({ signal }) {
      const office = await Office.open(database, signal);
      await office.withdraw().finally(() => office.close());
      reporter.update({ isWithdrawn: true });
      return "done";
    },
  };
}
