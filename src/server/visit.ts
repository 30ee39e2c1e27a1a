import { openReader, type Source } from "../config/connections.js";
import { openDestination, type Subscription } from "../config/subscriptions.js";
import type { Connector } from "../contracts/connector.js";
import type { Log } from "../contracts/log.js";
import type { Reader } from "../contracts/reader.js";
import { type Database, Office } from "../messaging/office.js";
import { classified } from "../model/errors.js";

const SILENT: Log = { info: () => undefined, warn: () => undefined, error: () => undefined, child: () => SILENT };

/** Opens a connection for one piece of work, without retries. Failures carry the connection's name. */
export async function visit<Peer extends { close(): Promise<void> }, Result>(
  name: string,
  open: (signal: AbortSignal) => Promise<Peer>,
  work: (peer: Peer) => Promise<Result>,
): Promise<Result> {
  const scope = new AbortController();
  try {
    const peer = await open(scope.signal);
    return await work(peer).finally(() => peer.close());
  } catch (error) {
    throw classified(error).at(name);
  } finally {
    scope.abort();
  }
}

export function visitSource<Result>(
  source: Source,
  work: (reader: Reader) => Promise<Result>,
  ...stops: AbortSignal[]
): Promise<Result> {
  return visit(source.settings.name, (signal) => openReader(source, SILENT, AbortSignal.any([signal, ...stops])), work);
}

export function visitOffice<Result>(database: Database, work: (office: Office) => Promise<Result>): Promise<Result> {
  return visit(database.settings.name, (signal) => Office.open(database, signal), work);
}

export function visitDestination<Result>(
  subscription: Subscription,
  work: (connector: Connector) => Promise<Result>,
  ...stops: AbortSignal[]
): Promise<Result> {
  const { outlet } = subscription;
  const open = (signal: AbortSignal): Promise<Connector> =>
    openDestination(subscription, {
      ...outlet,
      signal: AbortSignal.any([signal, ...stops]),
      onBlocked: () => undefined,
    });
  return visit(outlet.name, open, work);
}
