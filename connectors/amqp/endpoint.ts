import { type BrokerEndpoint, brokerEndpoint } from "../../src/contracts/broker.js";
import type { ConnectionSettings } from "../../src/contracts/connection.js";
import type { Options } from "./settings.js";

export interface Endpoint extends Omit<BrokerEndpoint, "path"> {
  readonly virtualHost: string;
}

export function endpointOf(settings: ConnectionSettings<Options>): Endpoint {
  const { path, ...endpoint } = brokerEndpoint(settings, "amqp", "amqp://user:password@host:port/vhost");
  const isGuest = !endpoint.user && !endpoint.password;
  return { ...endpoint, ...(isGuest && { user: "guest", password: "guest" }), virtualHost: path || "/" };
}
