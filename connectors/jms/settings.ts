import { z } from "zod";
import { tlsSetting } from "../../src/contracts/tls.js";
import { duration, size } from "../../src/contracts/units.js";

/** The protocol counts a time to live in 32 bits of milliseconds. */
export const MAX_TIME_TO_LIVE_MS = 2 ** 32 - 1;

const CREATION_IS_THE_BROKERS =
  "cannot be false for JMS, where the broker alone decides: turn off its auto-create-queues and auto-create-addresses";

export const options = z.strictObject({
  tls: tlsSetting.optional(),
  /** Artemis announces no limit. A lower one that a broker does announce applies too. */
  maxMessageSize: size.refine((bytes) => bytes > 0, "must be more than 0").prefault("64MB"),
});

export const target = z
  .strictObject({
    queue: z.string().min(1).optional(),
    topic: z.string().min(1).optional(),
    create: z
      .boolean()
      .refine((create) => create, CREATION_IS_THE_BROKERS)
      .optional(),
    priority: z.int().min(0, "must be from 0 to 9").max(9, "must be from 0 to 9").default(4),
    timeToLive: duration.refine((ms) => ms > 0 && ms <= MAX_TIME_TO_LIVE_MS, "must be from 1ms to 49d").optional(),
  })
  .refine(({ queue, topic }) => (queue === undefined) !== (topic === undefined), "needs either queue or topic");

export const origin = z
  .strictObject({
    queue: z.string().min(1).optional(),
    topic: z.string().min(1).optional(),
    selector: z.string().trim().min(1, "must not be empty").optional(),
    /** A name, or false for a subscription that ends with the connection. */
    durable: z.union([z.boolean(), z.string().min(1)]).optional(),
    clientId: z.string().min(1).optional(),
  })
  .refine(({ queue, topic }) => (queue === undefined) !== (topic === undefined), "needs either queue or topic")
  .refine(({ queue, durable }) => queue === undefined || durable === undefined, {
    path: ["durable"],
    error: "goes with topic: a queue keeps its messages anyway",
  });

export type Origin = z.infer<typeof origin>;
export type Options = z.infer<typeof options>;
export interface Target extends Partial<z.infer<typeof target>> {
  /** It then has no queue or topic of its own. */
  readonly isForSql?: boolean;
}
