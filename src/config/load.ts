import { existsSync, statSync } from "node:fs";
import { dirname, resolve } from "node:path";
import { suggest } from "../contracts/spelling.js";
import { RepcastError } from "../model/errors.js";
import { tableEntriesOf } from "../select/selection.js";
import { YamlFile } from "../yaml/yaml-file.js";
import { type Connection, resolveConnection, type Source } from "./connections.js";
import { type Messaging, requireListedOnce, resolveMessaging, senderName } from "./messaging.js";
import { Origins } from "./origins.js";
import { configSchema, outlineSchema, type QueueSettings } from "./schema.js";
import { requireOnce, resolveSubscription, type Subscription } from "./subscriptions.js";

export interface Config {
  readonly dataFolder: string;
  readonly queue: QueueSettings;
  readonly connections: ReadonlyMap<string, Connection>;
  /** The user's, and then one for each endpoint that SQL may send to. */
  readonly subscriptions: readonly Subscription[];
  /** By database. */
  readonly messaging: ReadonlyMap<string, Messaging>;
}

export interface Outline {
  readonly dataFolder: string;
  readonly subscriptionNames: readonly string[];
  /** The databases under `messaging`. */
  readonly messagingNames: readonly string[];
}

function open(path: string, environment?: NodeJS.ProcessEnv): { file: YamlFile; folder: string } {
  if (!existsSync(path)) {
    const remedy = "Write one with repcast init URL, or name another with --config FILE.";
    throw new RepcastError("configuration", `there is no configuration file ${path}`, remedy);
  }
  return { file: new YamlFile(resolve(path), environment), folder: dirname(resolve(path)) };
}

export function loadOutline(path: string): Outline {
  const { file, folder } = open(path);
  const { data, subscriptions, messaging } = file.read(outlineSchema);
  const senders = Object.entries(messaging).flatMap(([database, { endpoints }]) =>
    endpoints.map((one) => senderName(database, typeof one === "string" ? one : one.name)),
  );
  return {
    dataFolder: resolve(folder, data),
    subscriptionNames: [...Object.keys(subscriptions), ...senders],
    messagingNames: Object.keys(messaging),
  };
}

/** Reads and checks the configuration and its templates, as far as that can be done without a server. */
export async function loadConfig(path: string, environment?: NodeJS.ProcessEnv): Promise<Config> {
  const { file, folder } = open(path, environment);
  const entries = file.read(configSchema);
  const classFolder = entries.functionStrings && resolve(folder, entries.functionStrings);
  if (classFolder && !statSync(classFolder, { throwIfNoEntry: false })?.isDirectory()) {
    const remedy = "It holds one subfolder for each class, and its path starts at this file's folder.";
    throw file.mistake(["functionStrings"], `there is no folder ${entries.functionStrings}`, remedy);
  }
  const connections = new Map<string, Connection>();
  for (const [name, entry] of Object.entries(entries.connections)) {
    connections.set(name, await resolveConnection(file, folder, name, entry));
  }
  const around = { file, connections, origins: new Origins(file), classFolder };
  const own = Object.entries(entries.subscriptions).map(([name, entry]) => resolveSubscription(around, name, entry));
  const messaging = new Map(
    Object.entries(entries.messaging).map(([name, entry]) => [name, resolveMessaging(around, name, entry)]),
  );
  requireListedOnce(file, messaging.values());
  const endpoints = [...messaging.values()].flatMap((one) => one.endpoints);
  const subscriptions = [...own, ...endpoints.map(({ subscription }) => subscription)];
  for (const { path, subscription } of endpoints) requireOnce(file, path, subscription, subscriptions);
  for (const subscription of own) {
    const { name, renamedFrom } = subscription;
    requireOnce(file, ["subscriptions", name], subscription, subscriptions);
    const others = subscriptions.filter((other) => other !== subscription);
    if (renamedFrom && others.some((other) => [other.name, other.renamedFrom].includes(renamedFrom))) {
      const path = ["subscriptions", name, "renamedFrom"];
      throw file.mistake(path, `${renamedFrom} is still used by another subscription`, "Remove one of them.");
    }
  }
  const shared = subscriptions.find(({ source }) => source.acknowledge === "delivered")?.source.settings.name;
  if (shared && entries.queue.whenFull === "detach") {
    const problem = `detach gives up changes that acknowledge: delivered of ${shared} promises to keep`;
    throw file.mistake(["queue", "whenFull"], problem, "Remove one of the two.");
  }
  return { dataFolder: resolve(folder, entries.data), queue: entries.queue, connections, subscriptions, messaging };
}

/** For an agent, which has nothing to do without a subscription or messaging. */
export async function loadRunnable(path: string): Promise<Config> {
  const config = await loadConfig(path);
  if (config.subscriptions.length + config.messaging.size > 0) return config;
  throw new RepcastError("configuration", `${path} has no subscriptions`, "Add one, or see repcast init.");
}

export function subscriptionNamed({ subscriptions }: Config, name: string): Subscription {
  const found = subscriptions.find((one) => one.name === name);
  if (found) return found;
  const names = subscriptions.map((one) => one.name);
  throw new RepcastError("configuration", `there is no subscription ${name}`, suggest(name, names));
}

/** For a command that reads the source's rows. */
export function subscriptionWithTables(config: Config, name: string): Subscription {
  const subscription = subscriptionNamed(config, name);
  const { reception, selection } = subscription.recipe;
  if (!reception && tableEntriesOf(selection).length > 0) return subscription;
  if (!reception)
    throw new RepcastError(
      "configuration",
      `${name} takes no table, so it has no rows`,
      "Name a subscription with from.tables.",
    );
  throw new RepcastError(
    "configuration",
    `${name} reads a bus, which has no rows`,
    "Run this where the changes come from.",
  );
}

/** The sources that some subscription reads, each with those subscriptions. */
export function subscriptionsBySource({ subscriptions }: Config): Map<Source, Subscription[]> {
  const sources = new Set(subscriptions.map(({ source }) => source));
  return new Map([...sources].map((source) => [source, subscriptions.filter((one) => one.source === source)]));
}
