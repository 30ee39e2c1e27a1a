import type { ConnectionOptions } from "node:tls";
import type { ConnectionSettings } from "../../src/contracts/connection.js";
import { tlsOptions } from "../../src/contracts/tls.js";
import { RepcastError } from "../../src/model/errors.js";
import type { Options } from "./settings.js";

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  readonly user: string;
  readonly password: string;
  readonly virtualHost: string;
  readonly tls: ConnectionOptions | undefined;
}

const URL_FORM = "Write amqp://user:password@host:port/vhost, with special characters percent-encoded.";

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new RepcastError("configuration", "the URL has a malformed % escape", "Write a percent sign as %25.");
  }
}

export function endpointOf({ url, options, folder }: ConnectionSettings<Options>): Endpoint {
  const parts = URL.parse(url);
  // An unescaped / or # in a password would turn the rest of it into a name that errors show.
  if (!parts?.hostname || parts.hash || !/^\/?[^/@]*$/.test(parts.pathname)) {
    throw new RepcastError("configuration", "the URL is malformed", URL_FORM);
  }
  if (parts.search) {
    throw new RepcastError("configuration", "the URL takes no parameters", "Write timeout and tls as keys beside url.");
  }
  const isSecure = parts.protocol === "amqps:";
  if (isSecure && options.tls === false) {
    throw new RepcastError("configuration", "amqps:// contradicts tls: false", "Use amqp://, or remove tls.");
  }
  const tls = tlsOptions(options.tls ?? isSecure, folder);
  const isGuest = !parts.username && !parts.password;
  return {
    host: parts.hostname.replace(/^\[|\]$/g, ""),
    port: Number(parts.port) || (tls ? 5671 : 5672),
    user: isGuest ? "guest" : decoded(parts.username),
    password: isGuest ? "guest" : decoded(parts.password),
    virtualHost: decoded(parts.pathname.slice(1)) || "/",
    tls,
  };
}
