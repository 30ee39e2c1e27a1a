import type { Source } from "../config/connections.js";
import { type Config, subscriptionsBySource } from "../config/load.js";
import type { Subscription } from "../config/subscriptions.js";
import type { Connector } from "../contracts/connector.js";
import { type Bookmark, type Findings, NEW_BOOKMARK } from "../contracts/reader.js";
import { classified } from "../model/errors.js";
import type { Address } from "../model/message.js";
import { requireWritable } from "../queue/store.js";
import { QueueView } from "../queue/view.js";
import { transactionAddress } from "../render/transaction-renderer.js";
import { planEnrolment } from "../server/enrolment.js";
import { type BoundTable, type Plan, survey } from "../server/plan.js";
import { visit, visitSource } from "./visit.js";

export interface Checked extends Findings {
  readonly subject: string;
}

const tableCount = ({ length }: readonly unknown[]): string => `${length} table${length === 1 ? "" : "s"}`;

async function checkDestination(subscription: Subscription, tables: readonly BoundTable[]): Promise<Checked> {
  const { name, destination, target, recipe } = subscription;
  const { kind, settings } = destination;
  const all =
    recipe.per === "change" ? tables.flatMap(({ renderer }) => renderer.fixedAddresses) : [transactionAddress(recipe)];
  const addresses = new Map<string, Address>(all.map((address) => [JSON.stringify(address), address]));
  const open = (signal: AbortSignal): Promise<Connector> =>
    kind.open({ ...settings, target, signal, onBlocked: () => undefined });
  const errors = await visit(settings.name, open, async (connector) => {
    for (const address of addresses.values()) await connector.verify(address);
    return [];
  }).catch((error: unknown) => [classified(error)]);
  return { subject: `subscription ${name}, to ${settings.name}`, errors, warnings: [] };
}

async function checkSource(source: Source, subscriptions: Subscription[], bookmark: Bookmark): Promise<Checked[]> {
  const plan = await visitSource(source, (reader) => survey(reader, subscriptions, bookmark)).catch(
    (error: unknown): Plan => ({ errors: [classified(error)], warnings: [], captured: [], tablesOf: new Map() }),
  );
  const subject = `source ${source.settings.name}${plan.errors.length > 0 ? "" : `, ${tableCount(plan.captured)}`}`;
  const destinations = subscriptions.map((one) => checkDestination(one, plan.tablesOf.get(one) ?? []));
  return [{ subject, errors: plan.errors, warnings: plan.warnings }, ...(await Promise.all(destinations))];
}

/** Finds all that would stop `run`, and changes nothing. */
export async function check(config: Config): Promise<Checked[]> {
  requireWritable(config.dataFolder);
  const queue = QueueView.read(config.dataFolder);
  try {
    const sources = [...subscriptionsBySource(config)].map(([source, subscriptions]) =>
      checkSource(source, subscriptions, queue?.bookmark(source.settings.name) ?? NEW_BOOKMARK),
    );
    const enrolment = queue ? [{ ...planEnrolment(config, queue), subject: "queue" }] : [];
    return [...enrolment, ...(await Promise.all(sources)).flat()];
  } finally {
    queue?.close();
  }
}
