import { isDeepStrictEqual } from "node:util";
import { z } from "zod";
import type { Loading } from "../contracts/replica.js";
import { indexOfName } from "../contracts/spelling.js";
import { size } from "../contracts/units.js";
import { INBOUND_FORMATS, type Reception } from "../inbound/reception.js";
import type { Address } from "../model/message.js";
import { MOST_KEPT_BYTES } from "../readers/bus/intake.js";
import { busReaderKind } from "../readers/bus/reader.js";
import type { Located } from "../select/selection.js";
import type { Path } from "../yaml/conform.js";
import type { YamlFile } from "../yaml/yaml-file.js";
import type { Connection, Source } from "./connections.js";
import { type SubscriptionEntry, sourceSchema } from "./schema.js";

const DEFAULT_WINDOW = 100_000;

/** The keys of `from` that every bus has. */
export const receptionSchema = z.strictObject({
  format: z.enum(INBOUND_FORMATS).optional(),
  defaultSchema: z.string().min(1, "must not be empty").default("public"),
  window: z.int().min(0).max(1_000_000).optional(),
  maxMessageSize: size
    .refine((bytes) => bytes > 0 && bytes <= MOST_KEPT_BYTES / 2, "must be up to 64MB")
    .prefault("16MB"),
});

const OWN_KEYS = Object.keys(receptionSchema.shape);
const COMMON_KEYS = ["connection", "tables", "exclude"];

export interface Inbound {
  readonly source: Source;
  readonly reception: Reception;
  readonly address: Address;
}

/** What only changes can have. */
function requirePlainMessages(file: YamlFile, path: Path, entry: SubscriptionEntry): void {
  const { from, columns, operations, where, when, format, per } = entry;
  const hasColumnRules = Object.values(columns).some((rule) => Object.keys(rule ?? {}).length > 0);
  const given = {
    tables: from.tables,
    exclude: from.exclude[0],
    where,
    when,
    format,
    per,
    columns: hasColumnRules,
    operations: operations.length < 4,
  };
  const [key] = Object.entries(given).find(([, value]) => value) ?? [];
  if (!key) return;
  const place = key === "tables" || key === "exclude" ? [...path, "from", key] : [...path, key];
  throw file.mistake(
    place,
    `${key} is for changes, and these messages pass through as they are`,
    "Set from.format to read them as changes.",
  );
}

/** The sources of one configuration that are queues or topics. Subscriptions that name the same one share it. */
export class Origins {
  private readonly sources = new Map<string, { readonly source: Source; readonly settings: unknown }>();

  constructor(private readonly file: YamlFile) {}

  resolve(
    { destination, listener }: Required<Omit<Connection, "source">>,
    path: Path,
    entry: SubscriptionEntry,
  ): Inbound {
    const { file, sources } = this;
    const { connection, tables, exclude, procedures, ...rest } = entry.from;
    const place = [...path, "from"];
    const keysOf = (isOwn: boolean): object =>
      Object.fromEntries(Object.entries(rest).filter(([key]) => indexOfName(key, OWN_KEYS) >= 0 === isOwn));
    const origin = file.read(listener.origin, place, keysOf(false), [...COMMON_KEYS, ...OWN_KEYS]);
    const { format, defaultSchema, maxMessageSize, ...own } = file.read(receptionSchema, place, keysOf(true));
    if (!format) requirePlainMessages(file, path, entry);
    if (entry.snapshot)
      throw file.mistake(
        [...path, "snapshot"],
        "a bus has no rows to take a snapshot of",
        "Set it where the changes are sent.",
      );
    const isGrouped = listener.isGrouped?.(origin) ?? false;
    // A member reads again what it gave up, and may have seen only the later ones of some repeated messages.
    if (isGrouped && own.window)
      throw file.mistake([...place, "window"], "a group cannot drop repeats without losing messages", "Remove window.");
    const window = own.window ?? (isGrouped ? 0 : DEFAULT_WINDOW);
    const address = listener.addressOf(origin);
    const name = `${connection}?${new URLSearchParams(address)}`;
    const naming = { database: Object.values(address)[0] ?? "", defaultSchema, foldsCase: false };
    const settings = { origin, window, defaultSchema };
    const known = sources.get(name) ?? {
      settings,
      source: {
        ...sourceSchema.parse({}),
        kind: busReaderKind({ connector: destination.kind, listener, connection, origin, naming, window }),
        settings: { ...destination.settings, name },
        isGrouped,
      },
    };
    if (!isDeepStrictEqual(known.settings, settings))
      throw file.mistake(
        place,
        `another subscription reads ${name} with other settings`,
        "They share one reader, so give both the same.",
      );
    sources.set(name, known);
    return { source: known.source, reception: { format, maxBytes: maxMessageSize, isGrouped }, address };
  }
}

/** Throws if a subscription would read what it writes. */
export function requireNoCircle(
  file: YamlFile,
  path: Path,
  from: Omit<Inbound, "reception">,
  to: { readonly url: string; readonly address: Readonly<Record<string, Located>> },
): void {
  const [[kind, name] = ["", ""]] = Object.entries(from.address);
  if (to.url !== from.source.settings.url || to.address[kind]?.text !== name) return;
  throw file.mistake([...path, "to"], `it would send to the ${kind} that it reads, for ever`, `Name another ${kind}.`);
}

/** A group's partitions move on once their messages are delivered, and whoever gets them may repeat some. */
export function requireShareable(file: YamlFile, path: Path, { delivery }: SubscriptionEntry, loading?: Loading): void {
  if (delivery === "best-effort" || (delivery === "exactly-once" && !loading))
    throw file.mistake([...path, "delivery"], `a group cannot be ${delivery}`, "Remove delivery, or from.group.");
  if (loading?.everyMs)
    throw file.mistake(
      [...path, "to", "every"],
      "a group cannot wait for a scheduled load",
      "Remove every, or from.group.",
    );
}
