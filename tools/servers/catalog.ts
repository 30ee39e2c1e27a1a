import { classified, combined } from "../../src/model/errors.js";
import { startArtemis } from "./artemis.js";
import { startKafka } from "./kafka.js";
import { startMariadb } from "./mariadb.js";
import { startSharedMysql } from "./mysql.js";
import { startPostgres } from "./postgres.js";
import { progress } from "./process.js";
import { startRabbitmq } from "./rabbitmq.js";
import type { Server } from "./server.js";

interface Kind {
  /** The environment variable that holds the server's URL. */
  readonly variable: string;
  /** The environment variable that picks its version. */
  readonly versionVariable?: string;
  start(): Promise<Server>;
}

export type ServerName = "postgres" | "mysql" | "mariadb" | "kafka" | "rabbitmq" | "artemis";

export const CATALOG: Readonly<Record<ServerName, Kind>> = {
  postgres: { variable: "POSTGRES_URL", versionVariable: "POSTGRES_VERSION", start: startPostgres },
  mysql: { variable: "MYSQL_URL", versionVariable: "MYSQL_VERSION", start: startSharedMysql },
  mariadb: { variable: "MARIADB_URL", start: startMariadb },
  kafka: { variable: "KAFKA_URL", start: startKafka },
  rabbitmq: { variable: "AMQP_URL", start: startRabbitmq },
  artemis: { variable: "JMS_URL", start: startArtemis },
};

export const SERVER_NAMES = Object.keys(CATALOG) as readonly ServerName[];

/** Starts the servers side by side: all of them, or none. */
export async function startAll(names: readonly ServerName[]): Promise<Map<ServerName, Server>> {
  const servers = new Map<ServerName, Server>();
  const startedAt = Date.now();
  const outcomes = await Promise.allSettled(
    [...new Set(names)].map(async (name) => {
      servers.set(name, await CATALOG[name].start());
      progress(`${name} is ready after ${((Date.now() - startedAt) / 1000).toFixed(1)}s`);
    }),
  );
  const failures = outcomes.flatMap((outcome) => (outcome.status === "rejected" ? [classified(outcome.reason)] : []));
  if (failures.length === 0) return servers;
  await stopAll(servers);
  throw combined(failures);
}

export async function stopAll(servers: ReadonlyMap<ServerName, Server>): Promise<void> {
  await Promise.all([...servers.values()].map((server) => server.stop()));
}
