import { createHash } from "node:crypto";
import { z } from "zod";

/** A name has 63 bytes, and the second publication takes some for its suffix. */
const MAX_NAME_BYTES = 55;

export const optionsSchema = z.strictObject({
  slot: z
    .string()
    .regex(/^[a-z0-9_]{1,63}$/, "must be up to 63 lower-case letters, digits and underscores")
    .optional(),
  publication: z
    .string()
    .refine((name) => name !== "" && Buffer.byteLength(name) <= 63, "must be a name of up to 63 bytes")
    .optional(),
  start: z
    .string()
    .trim()
    .regex(/^[0-9A-Fa-f]{1,8}\/[0-9A-Fa-f]{1,8}$/, "must be an LSN, such as 16/B374D848")
    .optional(),
  toast: z.enum(["unavailable", "fetch"]).default("unavailable"),
});

export type PostgresOptions = z.output<typeof optionsSchema>;

/** Slots are named across the whole server, so the database is part of the name. */
export function defaultName(connection: string, database: string): string {
  const name = connection === database ? `repcast_${connection}` : `repcast_${connection}_${database}`;
  const plain = name.toLowerCase().replace(/[^a-z0-9_]/g, "_");
  if (plain === name && plain.length <= MAX_NAME_BYTES) return name;
  return `${plain.slice(0, MAX_NAME_BYTES - 7)}_${createHash("sha256").update(name).digest("hex").slice(0, 6)}`;
}

/** The two publications that Repcast keeps under a name. */
export function ownPublications(name: string): string[] {
  return [
    name,
    `${Buffer.from(name)
      .toString("utf8", 0, MAX_NAME_BYTES)
      .replace(/\uFFFD$/, "")}_inserts`,
  ];
}
