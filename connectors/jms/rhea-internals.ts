import type { Socket } from "node:net";
import rhea, {
  type AmqpError,
  type Connection,
  type ConnectionOptions,
  type Delivery,
  type Receiver,
  type Sender,
  type Source,
} from "rhea";
import type { Endpoint } from "./endpoint.js";

/** rhea's own PLAIN counts characters for bytes, which cuts short a password that is not ASCII. */
function saslMechanisms({ user, password }: Endpoint): object {
  const response = Buffer.from(user ? `\0${user}\0${password}` : "anonymous");
  const start = (respond: (error: undefined, response: Buffer) => void): void => respond(undefined, response);
  return { [user ? "PLAIN" : "ANONYMOUS"]: { start } };
}

/** Speaks AMQP on a socket that the caller owns, and so can destroy. */
export function connectOver(socket: Socket, endpoint: Endpoint, idleTimeoutMs: number, clientId?: string): Connection {
  const { host, port, tls } = endpoint;
  const connect = (_port: number, _host: string, _options: unknown, onReady: () => void): Socket =>
    socket.once(tls ? "secureConnect" : "connect", onReady);
  const options: ConnectionOptions & { sasl_mechanisms: object } = {
    host,
    port,
    hostname: host,
    reconnect: false,
    idle_time_out: idleTimeoutMs,
    properties: { product: "repcast" },
    sasl_mechanisms: saslMechanisms(endpoint),
    connection_details: () => ({ host, port, connect }),
  };
  return rhea.create_container(clientId === undefined ? undefined : { id: clientId }).connect(options);
}

/**
 * How many deliveries the broker has allowed on this link since it was opened. `sendable()` cannot tell: rhea takes
 * credit off only when it writes, a tick after `send()`.
 */
export function deliveryLimit(sender: Sender): number {
  const { credit, delivery_count } = sender as unknown as { credit: number; delivery_count: number };
  return delivery_count + credit;
}

/** The broker's last word on a delivery: `accepted`, `rejected`, `released` or `modified`. */
export function outcomeOf({ remote_state: state }: Delivery): { name: string | undefined; error: AmqpError } {
  const type = state?.constructor as { composite_type?: string } | undefined;
  return { name: type?.composite_type, error: state?.error ?? {} };
}

/** How many more messages the broker may send on this link. */
export const creditOf = (receiver: Receiver): number => (receiver as unknown as { credit: number }).credit;

export const selectorFilter = (selector: string): Source["filter"] => rhea.filter.selector(selector);
