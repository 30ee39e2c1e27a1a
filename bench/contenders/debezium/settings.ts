import { availableParallelism } from "node:os";
import type { Inbox } from "../../brokers/broker.js";
import type { Feed } from "../../sources/source.js";

export const DEBEZIUM_VERSION = "3.7.1.Final";
export const RUNTIMES = ["embedded", "connect"] as const;
/** More than any workload needs. */
export const AMPLE_HEAP_MEGABYTES = 2048;

export type Runtime = (typeof RUNTIMES)[number];

/** What the calibration chooses. */
export interface Tuning {
  readonly runtime: Runtime;
  readonly batchSize: number;
  readonly heapMegabytes: number;
}

export type Goal = "throughput" | "memory" | "latency";

type Properties = Record<string, string | number | boolean | undefined>;

const BATCHING: Properties = { "poll.interval.ms": 5, "producer.override.linger.ms": 5 };
const WAITS: Record<Goal, Properties> = {
  throughput: BATCHING,
  memory: BATCHING,
  latency: { "poll.interval.ms": 1, "producer.override.linger.ms": 0 },
};

/** The form that `--debezium` takes. */
export const formatTuning = ({ runtime, batchSize, heapMegabytes }: Tuning): string =>
  `${runtime},${batchSize},${heapMegabytes}`;

function postgresProperties({ url, place, isSnapshot }: Feed): Properties {
  return {
    "connector.class": "io.debezium.connector.postgresql.PostgresConnector",
    "database.dbname": new URL(url).pathname.slice(1),
    "plugin.name": "pgoutput",
    "slot.name": place.slot,
    "publication.name": place.publication,
    "publication.autocreate.mode": "disabled",
    "snapshot.mode": isSnapshot ? "initial" : "no_data",
  };
}

function mysqlProperties({ isSnapshot }: Feed): Properties {
  return {
    "connector.class": "io.debezium.connector.mysql.MySqlConnector",
    "database.server.id": 5400,
    "database.ssl.mode": "disabled",
    "driver.connectionTimeZone": "UTC",
    "include.schema.changes": false,
    "schema.history.internal": "io.debezium.relational.history.MemorySchemaHistory",
    // Without a snapshot it reads the log from its beginning, where only the table's definition precedes the backlog.
    "snapshot.mode": isSnapshot ? "initial" : "configuration_based",
    "snapshot.mode.configuration.based.start.stream": true,
  };
}

/** The configuration of one run's connector, which both runtimes take. */
export function connectorProperties(feed: Feed, inbox: Inbox, batchSize: number, goal: Goal): Record<string, string> {
  const { hostname, port, username, password } = new URL(feed.url);
  const properties: Properties = {
    name: inbox.name,
    "topic.prefix": inbox.name,
    "database.hostname": hostname,
    "database.port": port,
    "database.user": username,
    "database.password": password,
    "table.include.list": feed.tables.map((table) => `${feed.schema}.${table}`).join(","),
    ...(feed.kind === "postgres" ? postgresProperties(feed) : mysqlProperties(feed)),
    "snapshot.max.threads": availableParallelism(),
    "max.batch.size": batchSize,
    "max.queue.size": 4 * batchSize,
    // Headers for tracing lineage, which would cost it time and bytes.
    "extended.headers.enabled": false,
    ...WAITS[goal],
    "offset.storage": "org.apache.kafka.connect.storage.MemoryOffsetBackingStore",
    "producer.override.bootstrap.servers": new URL(inbox.url).host,
    "producer.override.acks": "all",
    "producer.override.enable.idempotence": true,
    "producer.override.compression.type": "none",
    "producer.override.batch.size": 512 * 1024,
  };
  return Object.fromEntries(Object.entries(properties).map(([name, value]) => [name, String(value)]));
}
