import { z } from "zod";
import type { Mark } from "../../contracts/connector.js";
import { RepcastError } from "../../model/errors.js";

// These forms are stored at destinations, so every later release must read them.
const FORMAT = 1;

/** The last change of the source's log that gave a message. Any agent finds it by this. */
const logged = z.object({ transaction: z.string(), position: z.string(), ordinal: z.int(), parts: z.int() });

const progress = z.object({
  format: z.literal(FORMAT),
  /** The queue that wrote it, and its cursor there. `witness` is the transaction at that sequence. */
  queue: z.string(),
  cursor: z.string(),
  sequence: z.int(),
  parts: z.int(),
  witness: z.string().optional(),
  delivered: z.int(),
  generation: z.int(),
  /** Set from the first message of a replay until it has caught up. */
  isReplaying: z.boolean().optional(),
  logged: logged.optional(),
});

const remainder = z.object({
  run: z.string(),
  schema: z.string(),
  name: z.string(),
  condition: z.string().nullable(),
  rate: z.int().nullable(),
  place: z.string(),
  rows: z.int(),
  isDue: z.int(),
});

const snapshots = z.object({
  /** The tables whose rows the configuration has asked for, with their incarnations. */
  ordered: z.record(z.string(), z.number().nullable()),
  runs: z.array(z.string()),
  remainders: z.array(remainder),
});

export type Logged = z.output<typeof logged>;
export type Progress = Omit<z.output<typeof progress>, "format">;
export type Snapshots = z.output<typeof snapshots>;

export const progressText = (reached: Progress): string => JSON.stringify({ format: FORMAT, ...reached });

export function parseMark(mark: Mark): { progress: Progress; snapshots: Snapshots } {
  try {
    return {
      progress: progress.parse(JSON.parse(mark.progress)),
      snapshots: snapshots.parse(JSON.parse(mark.snapshots)),
    };
  } catch {
    const problem = "the checkpoint at the destination is damaged, or from a newer Repcast";
    throw new RepcastError("integrity", problem, "Run that one, or see Checkpoints in docs/guarantees.md.");
  }
}
