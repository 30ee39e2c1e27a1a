import { z } from "zod";
import { tlsSetting } from "../../src/contracts/tls.js";
import { size } from "../../src/contracts/units.js";

export const options = z.strictObject({
  tls: tlsSetting.optional(),
  /** The protocol does not tell the broker's limit. The default is that of RabbitMQ 4. */
  maxMessageSize: size.refine((bytes) => bytes > 0, "must be more than 0").prefault("16MB"),
});

const creation = z.strictObject({
  type: z.string().min(1).optional(),
  arguments: z.record(z.string(), z.union([z.string(), z.number(), z.boolean()])).optional(),
});

export const target = z
  .strictObject({
    queue: z.string().min(1).optional(),
    exchange: z.string().min(1).optional(),
    routingKey: z.string().optional(),
    create: z.union([z.boolean(), creation]).default(true),
    onUnroutable: z.enum(["error", "drop"]).default("error"),
  })
  .superRefine(({ queue, exchange, routingKey, create }, context) => {
    const mistake = (message: string, ...path: string[]): void => context.addIssue({ code: "custom", message, path });
    if ((queue === undefined) === (exchange === undefined)) mistake("needs either queue or exchange");
    if (exchange !== undefined) return;
    if (routingKey !== undefined) mistake("goes with exchange: a queue is reached by its name", "routingKey");
    if (typeof create === "object" && create.type !== undefined) {
      mistake("is for an exchange: a queue takes arguments, such as x-queue-type: quorum", "create", "type");
    }
  });

export const origin = z.strictObject({
  queue: z.string().min(1).max(255),
  create: z.union([z.boolean(), creation.omit({ type: true })]).default(true),
});

export type Origin = z.infer<typeof origin>;
export type Options = z.infer<typeof options>;
/** For SQL, it has no queue or exchange of its own. */
export type Target = z.infer<typeof target> & { readonly isForSql?: boolean };

export const SQL_TARGET: Target = { create: true, onUnroutable: "drop", isForSql: true };
