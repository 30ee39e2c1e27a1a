import { type BrokerEndpoint, brokerEndpoint, malformedUrl } from "../../src/contracts/broker.js";
import type { ConnectionSettings } from "../../src/contracts/connection.js";
import type { Options } from "./settings.js";

/** Without a user, the login is anonymous. */
export type Endpoint = Omit<BrokerEndpoint, "path">;

const URL_FORM = "jms://user:password@host:port";

export function endpointOf(settings: ConnectionSettings<Options>): Endpoint {
  const { path, ...endpoint } = brokerEndpoint(settings, "jms", URL_FORM);
  if (path || (endpoint.password && !endpoint.user)) throw malformedUrl(URL_FORM);
  return endpoint;
}
