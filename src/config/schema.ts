import { z } from "zod";
import { duration, size } from "../contracts/units.js";
import { OPERATIONS } from "../model/change.js";

const MAX_TIMEOUT_MS = 24 * 3_600_000;
const MAX_PREFETCH = 100_000;

const name = z
  .string()
  .regex(
    /^(?!__proto__$)[\p{L}\p{N}_][\p{L}\p{N}_.-]{0,127}$/u,
    "is not a usable name: take up to 128 letters, digits, _ . and -",
  );
const text = z.string().trim().min(1, "must not be empty");
const columnNames = z.array(text);

const columns = z.strictObject({
  include: columnNames.min(1, "must name a column").optional(),
  exclude: columnNames.default([]),
  mask: columnNames.default([]),
  hash: columnNames.default([]),
  hashKey: z.string().min(1, "must not be empty").optional(),
  rename: z.record(z.string(), text).default({}),
});

const rules = { where: text.optional(), when: text.optional(), columns: columns.prefault({}) };

export const tableEntrySchema = z.strictObject({
  name: text,
  ...rules,
  key: columnNames.min(1, "must name a column").optional(),
});

const guarantees = {
  delivery: z.enum(["at-least-once", "exactly-once", "best-effort"]).default("at-least-once"),
  onError: z.enum(["suspend", "skip"]).default("suspend"),
};

export const subscriptionSchema = z.strictObject({
  // The other keys of `from` belong to a bus, whose own schema checks them.
  from: z.looseObject({
    connection: text,
    tables: z
      .array(z.union([text, tableEntrySchema]))
      .min(1, 'must name a table, or "*.*" for all')
      .optional(),
    exclude: z.array(text).default([]),
    procedures: z
      .array(z.union([text, tableEntrySchema]))
      .min(1, 'must name a procedure, or "*.*" for all')
      .optional(),
  }),
  operations: z
    .array(z.enum(OPERATIONS))
    .min(1, "must name an operation")
    .default([...OPERATIONS]),
  ...rules,
  start: z.enum(["now", "earliest"]).default("now"),
  snapshot: z.boolean().default(false),
  format: text.optional(),
  per: z.enum(["change", "transaction"]).optional(),
  // The other keys of `to` belong to the connector, whose own schema checks them.
  to: z.union([text, z.looseObject({ connection: text })]),
  properties: z.record(z.string(), z.string()).default({}),
  ...guarantees,
  renamedFrom: name.optional(),
});

export const endpointSchema = z.strictObject({ name: text, ...guarantees });

const endpoints = z.array(z.union([text, endpointSchema])).default([]);

const messagingSchema = z.strictObject({ endpoints, prefetch: z.int().min(1).max(MAX_PREFETCH).default(1000) });

export const timeout = duration.refine((ms) => ms >= 1000 && ms <= MAX_TIMEOUT_MS, "must be between 1s and 24h");

/** The other keys of a connection belong to its reader or connector. */
const connection = z.union([text, z.looseObject({ url: text, timeout: timeout.optional() })]);

const MAX_CHUNK_ROWS = 100_000;

/** The keys that every source has, whatever its kind. */
export const sourceSchema = z.strictObject({
  acknowledge: z.enum(["queued", "delivered"]).default("queued"),
  captureApplied: z.boolean().default(false),
  snapshots: z
    .strictObject({
      chunkRows: z.int().min(1).max(MAX_CHUNK_ROWS).default(10_000),
      rowsPerSecond: z.int().min(1).optional(),
    })
    .prefault({}),
});

const data = text.default("./repcast-data");

export const configSchema = z.strictObject({
  data,
  queue: z
    .strictObject({
      maxSize: size.refine((bytes) => bytes >= 2 ** 20, "must be at least 1MB").prefault("10GB"),
      retain: duration.prefault("24h"),
      whenFull: z.enum(["pause", "detach"]).default("pause"),
    })
    .prefault({}),
  functionStrings: text.optional(),
  connections: z.record(name, connection),
  subscriptions: z.record(name, subscriptionSchema).default({}),
  messaging: z.record(name, messagingSchema.prefault({})).default({}),
});

/** The little that `tail`, `status` and `drop` need. They work without the passwords in the environment. */
export const outlineSchema = z.looseObject({
  data,
  subscriptions: z.record(z.string(), z.unknown()).default({}),
  messaging: z.record(z.string(), z.looseObject({ endpoints }).prefault({})).default({}),
});

export type ConnectionEntry = z.output<typeof connection>;
export type SourceEntry = z.output<typeof sourceSchema>;
export type SubscriptionEntry = z.output<typeof subscriptionSchema>;
export type MessagingEntry = z.output<typeof messagingSchema>;
export type QueueSettings = z.output<typeof configSchema>["queue"];
