import type { ConnectionOptions } from "node:tls";
import type { ConnectionSettings } from "../../src/contracts/connection.js";
import { tlsOptions } from "../../src/contracts/tls.js";
import { RepcastError } from "../../src/model/errors.js";
import type { Options } from "./settings.js";

export interface Endpoint {
  readonly host: string;
  readonly port: number;
  /** Empty for an anonymous login. */
  readonly user: string;
  readonly password: string;
  readonly tls: ConnectionOptions | undefined;
}

const URL_FORM =
  "Write jms://user:password@host:port, with special characters percent-encoded, and options beside url.";

function decoded(part: string): string {
  try {
    return decodeURIComponent(part);
  } catch {
    throw new RepcastError("configuration", "the URL has a malformed % escape", "Write a percent sign as %25.");
  }
}

export function endpointOf({ url, options, folder }: ConnectionSettings<Options>): Endpoint {
  const parts = URL.parse(url);
  if (
    !parts?.hostname ||
    parts.pathname.length > 1 ||
    parts.search ||
    parts.hash ||
    (parts.password && !parts.username)
  ) {
    throw new RepcastError("configuration", "the URL is malformed", URL_FORM);
  }
  const isSecure = parts.protocol === "jmss:";
  if (isSecure && options.tls === false) {
    throw new RepcastError("configuration", "jmss:// contradicts tls: false", "Use jms://, or remove tls.");
  }
  const tls = tlsOptions(options.tls ?? isSecure, folder);
  return {
    host: parts.hostname.replace(/^\[|\]$/g, ""),
    port: Number(parts.port) || (tls ? 5671 : 5672),
    user: decoded(parts.username),
    password: decoded(parts.password),
    tls,
  };
}
