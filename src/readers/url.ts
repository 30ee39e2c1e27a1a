import { RepcastError } from "../model/errors.js";

/** The decoded parts of a database's URL. One that is left out is empty. */
export interface SourceUrl {
  readonly user: string;
  readonly password: string;
  readonly host: string;
  readonly port: string;
  readonly database: string;
  readonly parameters: Readonly<Record<string, string>>;
}

export function parseSourceUrl(text: string, scheme: string): SourceUrl {
  if (/^[^/]*\/\/([^/]*@)?[^/@?]*,[^/@]*(\/|$)/.test(text)) {
    throw new RepcastError("configuration", "the URL names several hosts", "Name the primary alone.");
  }
  try {
    // URL refuses a user without a host, which is how a Unix socket is asked for.
    const url = new URL(text.replace(/^([^/]*\/\/[^/]*@)\//, "$1%00/"));
    // A bare / ? or # in a password would turn the rest of it into a name that errors show.
    if (url.hash || !/^[^/]*\/\/[^/?]*(\/[^@?]*)?(\?[\w-]+=.*|\?)?$/s.test(text)) throw new URIError();
    const decoded = (part: string): string => decodeURIComponent(part.replace(/^(?:%00|\[(.*)\])$/, "$1"));
    return {
      user: decoded(url.username),
      password: decoded(url.password),
      host: decoded(url.hostname),
      port: url.port,
      database: decoded(url.pathname.slice(1)),
      parameters: Object.fromEntries(url.searchParams),
    };
  } catch {
    const remedy = `Write ${scheme}://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any / ? # or % in a part.`;
    throw new RepcastError("configuration", "the URL is malformed", remedy);
  }
}
