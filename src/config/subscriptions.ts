import { z } from "zod";
import type { Connector, ConnectorContext, ConnectorKind, Outlet } from "../contracts/connector.js";
import type { Loading } from "../contracts/replica.js";
import { suggest } from "../contracts/spelling.js";
import { RepcastError, within } from "../model/errors.js";
import type { Address } from "../model/message.js";
import { loadClass } from "../render/load-class.js";
import { checkTemplates, type Recipe } from "../render/recipe.js";
import { isSql } from "../render/syntax/content-type.js";
import type { Located } from "../select/selection.js";
import type { Path } from "../yaml/conform.js";
import type { YamlFile } from "../yaml/yaml-file.js";
import type { Connection, Destination, Source } from "./connections.js";
import { requireLoadable } from "./loading.js";
import { type Inbound, type Origins, requireNoCircle, requireShareable } from "./origins.js";
import type { SubscriptionEntry } from "./schema.js";
import { resolveSelection } from "./selection.js";

const BUILT_IN_PROPERTIES = ["id", "key", "op", "table", "ODS", "ODB", "XID", "part", "lastPart", "__proto__"];

export interface Subscription {
  readonly name: string;
  readonly source: Source;
  readonly destination: Destination;
  readonly outlet: Outlet;
  /** Set where its destination is opened in another way than by its kind. */
  readonly open?: ConnectorKind["open"];
  /** Present where the destination is a database. */
  readonly loading?: Loading;
  readonly delivery: SubscriptionEntry["delivery"];
  readonly recipe: Recipe;
  readonly start: "now" | "earliest";
  readonly snapshot: boolean;
  readonly onError: "suspend" | "skip";
  readonly renamedFrom?: string;
}

export interface Surroundings {
  readonly file: YamlFile;
  readonly connections: ReadonlyMap<string, Connection>;
  readonly origins: Origins;
  readonly classFolder?: string;
}

export function connectionFor<Role extends keyof Connection>(
  { file, connections }: Surroundings,
  role: Role,
  name: string,
  path: Path,
): NonNullable<Connection[Role]> {
  const found = connections.get(name)?.[role];
  if (found) return found;
  if (name.includes(":")) {
    throw file.mistake(path, "a URL stands where a connection's name belongs", "Give it a name under connections.");
  }
  const suitable = [...connections]
    .filter(([, connection]) => connection[role] ?? connection.listener)
    .map(([other]) => other);
  const problem = connections.has(name) ? `${name} cannot be a ${role}` : `there is no connection ${name}`;
  throw file.mistake(path, problem, suggest(name, suitable));
}

function locateAll(file: YamlFile, path: Path, templates: Address): Record<string, Located> {
  const entries = Object.entries(templates).map(([key, text]) => [key, { text, at: file.placeOf([...path, key]) }]);
  return Object.fromEntries(entries);
}

function sourceFor(around: Surroundings, path: Path, entry: SubscriptionEntry): Inbound | { source: Source } {
  const { connection, tables, exclude, procedures, ...rest } = entry.from;
  const { destination, listener } = around.connections.get(connection) ?? {};
  if (listener && procedures)
    throw around.file.mistake([...path, "from", "procedures"], "a bus has no procedures", "Remove them.");
  const inbound = destination && listener && around.origins.resolve({ destination, listener }, path, entry);
  const source = inbound?.source ?? connectionFor(around, "source", connection, [...path, "from", "connection"]);
  if (!inbound)
    around.file.read(z.strictObject({}), [...path, "from"], rest, ["connection", "tables", "exclude", "procedures"]);
  if (!tables && !procedures && (!inbound || inbound.reception.format))
    throw around.file.mistake([...path, "from"], "from needs tables", 'Name them, or write "*.*" for all.');
  return inbound ?? { source };
}

export function resolveSubscription(around: Surroundings, name: string, entry: SubscriptionEntry): Subscription {
  const { file } = around;
  const path = ["subscriptions", name];
  const { source, reception, address }: Partial<Inbound> & { source: Source } = sourceFor(around, path, entry);
  const { connection, ...to } = typeof entry.to === "string" ? { connection: entry.to } : entry.to;
  const destination = connectionFor(around, "destination", connection, [...path, "to", "connection"]);
  const target = file.read(destination.kind.target, [...path, "to"], to, ["connection"]);
  const taken = Object.keys(entry.properties).find((property) => BUILT_IN_PROPERTIES.includes(property));
  if (taken) throw file.mistake([...path, "properties", taken], `Repcast sets ${taken} itself`, "Choose another name.");
  const naming = source.kind.naming(source.settings);
  const loading = destination.kind.loading?.(target);
  const className = { text: entry.format ?? (loading ? "sql" : "resultset"), at: file.placeOf([...path, "format"]) };
  const format = loadClass(className, around.classFolder, naming, loading && "sql");
  if (loading) requireLoadable(file, path, entry, format);
  const passesThrough = reception !== undefined && !reception.format;
  if (loading && passesThrough)
    throw file.mistake([...path, "from"], "a database takes changes, not messages", "Set from.format.");
  // Messages that pass through have one address, as transactions do.
  const per = loading ? "change" : passesThrough ? "transaction" : (entry.per ?? "change");
  const isOfProcedures = entry.from.procedures && !entry.from.tables;
  const operations = isOfProcedures ? [] : entry.operations.filter((op) => !loading?.discards.includes(op));
  const recipe: Recipe = {
    source: entry.from.connection,
    reception,
    defaultSchema: naming.defaultSchema,
    per,
    selection: resolveSelection(file, path, { ...entry, operations }, naming),
    format,
    dialect: isSql(format.contentType) ? (loading?.dialect ?? format.dialect ?? source.kind.dialect) : undefined,
    applies: loading && true,
    properties: locateAll(file, [...path, "properties"], entry.properties),
    address: locateAll(file, [...path, "to"], destination.kind.addressTemplates(target, per)),
    splitsKeyChanges: destination.kind.splitsKeyChanges,
    forbiddenInNames: destination.kind.forbiddenInNames,
    tombstones: destination.kind.wantsTombstones?.(target) || undefined,
  };
  if (recipe.tombstones && recipe.per === "transaction") {
    const problem = "a tombstone is for one row's key, which a transaction's message does not have";
    throw file.mistake([...path, "per"], problem, "Remove tombstones, or use per: change.");
  }
  checkTemplates(recipe);
  if (address)
    requireNoCircle(file, path, { source, address }, { url: destination.settings.url, address: recipe.address });
  if (source.isGrouped) requireShareable(file, path, entry, loading);
  const { start, snapshot, onError, renamedFrom } = entry;
  const delivery = loading ? "exactly-once" : entry.delivery;
  const onceKey = delivery === "exactly-once" ? `repcast.${recipe.source}.${naming.database}.${name}` : undefined;
  const outlet = { ...destination.settings, target, onceKey };
  return { name, source, destination, outlet, loading, recipe, start, snapshot, delivery, onError, renamedFrom };
}

export const openDestination = (
  { open, destination }: Subscription,
  context: ConnectorContext<unknown, unknown>,
): Promise<Connector> => (open ? open(context) : destination.kind.open(context));

/** Throws if a subscription asks for exactly-once delivery where that cannot be honoured. */
export function requireOnce(
  file: YamlFile,
  path: Path,
  subscription: Subscription,
  all: readonly Subscription[],
): void {
  const { name, delivery, destination, outlet } = subscription;
  if (delivery !== "exactly-once" || subscription.loading) return;
  const { kind } = destination;
  const others = all.filter((other) => other !== subscription && other.destination.kind === kind);
  within(`${file.placeOf([...path, "delivery"])}: ${name}`, () => {
    if (!kind.validateOnce) {
      const problem = `${outlet.name} can neither store a checkpoint nor drop a repeat, so it cannot be exactly-once`;
      throw new RepcastError(
        "configuration",
        problem,
        "Use at-least-once, and let consumers drop repeats by their id.",
      );
    }
    kind.validateOnce(
      outlet,
      others.map((other) => other.outlet),
    );
  });
}
