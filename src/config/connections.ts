import type { ConnectionSettings } from "../contracts/connection.js";
import type { ConnectorKind } from "../contracts/connector.js";
import type { ReaderKind } from "../contracts/reader.js";
import { suggest } from "../contracts/spelling.js";
import { RepcastError, within } from "../model/errors.js";
import type { YamlFile } from "../yaml/yaml-file.js";
import type { ConnectionEntry } from "./schema.js";
import { SCHEMES } from "./schemes.js";

export const DEFAULT_TIMEOUT_MS = 30_000;

export interface Source {
  readonly kind: ReaderKind;
  readonly settings: ConnectionSettings<unknown>;
}

export interface Destination {
  readonly kind: ConnectorKind;
  readonly settings: ConnectionSettings<unknown>;
}

export interface Connection {
  readonly source?: Source;
  readonly destination?: Destination;
}

/** The reader or connector that a URL asks for, and the URL with its scheme in lower case. */
export async function kindsFor(url: string): Promise<{ url: string; reader?: ReaderKind; connector?: ConnectorKind }> {
  const [, written = "", rest = ""] = /^([a-z][a-z0-9+.-]*)(:.*)$/is.exec(url) ?? [];
  const name = written.toLowerCase();
  const scheme = SCHEMES.get(name);
  if (!scheme) {
    const known = [...SCHEMES.keys()].map((choice) => `${choice}:`);
    const problem = rest.startsWith("://") ? `the URL's scheme ${name}: is unknown` : "the URL has no known scheme";
    throw new RepcastError("configuration", problem, suggest(`${name}:`, known));
  }
  return {
    url: name + rest,
    reader: (await scheme.reader?.())?.default,
    connector: (await scheme.connector?.())?.default,
  };
}

export async function resolveConnection(
  file: YamlFile,
  folder: string,
  name: string,
  entry: ConnectionEntry,
): Promise<Connection> {
  const path = ["connections", name];
  const place = `${file.placeOf(path)}: ${name}`;
  const { url: written, timeout = DEFAULT_TIMEOUT_MS, ...rest } = typeof entry === "string" ? { url: entry } : entry;
  const { url, reader, connector } = await kindsFor(written).catch((error: unknown) => {
    throw error instanceof RepcastError ? error.at(place) : error;
  });
  const settingsFor = (kind: ReaderKind | ConnectorKind): ConnectionSettings<unknown> => {
    const options = file.read(kind.options, path, rest, ["url", "timeout"]);
    const settings = { name, url, options, folder, timeoutMs: timeout };
    within(place, () => kind.validate(settings));
    return settings;
  };
  return {
    source: reader && { kind: reader, settings: settingsFor(reader) },
    destination: connector && { kind: connector, settings: settingsFor(connector) },
  };
}
