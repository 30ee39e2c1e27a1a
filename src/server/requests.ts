import type { Config } from "../config/load.js";
import { suggest } from "../contracts/spelling.js";
import { counted } from "../contracts/units.js";
import { RepcastError } from "../model/errors.js";
import { qualifiedName } from "../model/table.js";
import type { Queue } from "../queue/queue.js";
import type { SnapshotOrder } from "../queue/scans.js";
import type { CursorRecord } from "../queue/view.js";
import { acceptGap, type GapRequest } from "./gaps.js";
import type { Roster } from "./roster.js";

/** What an operator asks of whoever holds the queue. It travels as JSON. */
export type Request =
  | { readonly kind: "snapshot"; readonly order: SnapshotOrder }
  | { readonly kind: "cancel-snapshot"; readonly subscription: string }
  | { readonly kind: "drop"; readonly subscription: string; readonly isConfigured: boolean; readonly force: boolean }
  | ({ readonly kind: "accept-gap" } & GapRequest);

export interface RunningAgent {
  whileStopped<Result>(work: () => Promise<Result> | Result): Promise<Result>;
  holds(source: string): boolean;
  /** Takes a subscription out of the running configuration. */
  leaveOut(subscription: string): void;
}

/** Where a request is carried out: in the agent, or in the command itself if none runs. */
export interface Desk {
  readonly queue: Queue;
  readonly agent?: RunningAgent;
  config(): Promise<Config>;
}

export function cursorNamed(cursors: readonly CursorRecord[], name: string): CursorRecord {
  const cursor = cursors.find(({ subscription }) => subscription === name);
  if (cursor) return cursor;
  const names = cursors.map(({ subscription }) => subscription);
  throw new RepcastError("configuration", `the queue has no subscription ${name}`, suggest(name, names));
}

function orderSnapshot(order: SnapshotOrder, { queue, agent }: Desk): string[] {
  const { subscription, tables } = order;
  if (agent && queue.health("subscription", subscription)?.state === "standby")
    throw new RepcastError("setup", "this agent is a standby", "Run the command beside the active one.");
  const roster = queue.roster<Roster>(subscription);
  const stranger = tables.find((table) => !roster?.tables[qualifiedName(table)]);
  if (stranger) {
    const remedy =
      "Start the agent, or reload it with SIGHUP, and try again. With snapshot: true, that alone is enough.";
    throw new RepcastError(
      "setup",
      `${subscription} does not have the changes of ${qualifiedName(stranger)} yet`,
      remedy,
    );
  }
  queue.scans.order(order);
  return [`Ordered a snapshot of ${counted(tables.length, "table")} for ${subscription}.`];
}

function cancelSnapshot(subscription: string, { queue }: Desk): string[] {
  cursorNamed(queue.cursorRecords(), subscription);
  const unread = queue.scans.cancel(subscription);
  if (unread === 0) return [`${subscription} has no snapshot under way.`];
  return [`Cancelled the snapshot of ${counted(unread, "table")}. The rows that are queued will still be delivered.`];
}

async function drop({ subscription, isConfigured, force }: Request & { kind: "drop" }, desk: Desk): Promise<string[]> {
  const { queue, agent } = desk;
  if (isConfigured && !cursorNamed(queue.cursorRecords(), subscription).gap && !force) {
    const remedy = "Remove it from the file first, or add --force to discard its backlog and start it afresh.";
    throw new RepcastError("configuration", `${subscription} is still in the configuration`, remedy);
  }
  const forget = (): string[] => {
    const undelivered = queue.undelivered(cursorNamed(queue.cursorRecords(), subscription));
    queue.forget(subscription);
    if (!isConfigured) agent?.leaveOut(subscription);
    return [`Dropped ${subscription}, with ${undelivered} undelivered events.`];
  };
  return agent ? agent.whileStopped(forget) : forget();
}

/** Returns what to tell the operator. */
export async function carryOut(request: Request, desk: Desk): Promise<string[]> {
  switch (request.kind) {
    case "snapshot":
      return orderSnapshot(request.order, desk);
    case "cancel-snapshot":
      return cancelSnapshot(request.subscription, desk);
    case "drop":
      return drop(request, desk);
    case "accept-gap":
      return acceptGap(request, desk);
    default:
      throw new RepcastError("setup", "the running agent is older than this command", "Restart it.");
  }
}
