import { RepcastError } from "../model/errors.js";

/** The decoded parts of a database's URL. One that is left out is empty. */
export interface SourceUrl {
  readonly user: string;
  readonly password: string;
  /** Each of these lists one for every host. */
  readonly hosts: readonly string[];
  readonly ports: readonly string[];
  readonly database: string;
  readonly parameters: Readonly<Record<string, string>>;
}

export function parseSourceUrl(text: string, scheme: string): SourceUrl {
  try {
    const [, front = "", list = "", rest = ""] = /^([^/]*\/\/(?:[^/?]*@)?)([^/?]*)(.*)$/s.exec(text) ?? [];
    // URL takes one host. It refuses a user without one, which is how a Unix socket is asked for.
    const urls = list.split(",").map((host) => new URL(front + (host.trim() || (list ? ":" : "%00")) + rest));
    const url = urls[0] as URL;
    // A bare / ? or # in a password would turn the rest of it into a name that errors show.
    if (url.hash || !/^[^/]*\/\/[^/?]*(\/[^@?]*)?(\?[\w-]+=.*|\?)?$/s.test(text)) throw new URIError();
    const decoded = (part: string): string => decodeURIComponent(part.replace(/^(?:%00|\[(.*)\])$/, "$1"));
    return {
      user: decoded(url.username),
      password: decoded(url.password),
      hosts: urls.map(({ hostname }) => decoded(hostname)),
      ports: urls.map(({ port }) => port),
      database: decoded(url.pathname.slice(1)),
      parameters: Object.fromEntries(url.searchParams),
    };
  } catch {
    const remedy = `Write ${scheme}://USER:PASSWORD@HOST:PORT/DATABASE, and percent-encode any / ? # or % in a part.`;
    throw new RepcastError("configuration", "the URL is malformed", remedy);
  }
}
