import { createHash } from "node:crypto";
import { readFile } from "node:fs/promises";
import { z } from "zod";
import type { Mark } from "../../src/contracts/connector.js";
import { RepcastError } from "../../src/model/errors.js";
import { DRAFT_SUFFIX, replaceFile, statIfPresent, unlessMissing } from "./disk.js";

const VERSION = 1;
/** Up to about a disk block, a text costs nothing to write at every commit. */
const MOST_INLINE_CHARACTERS = 2048;

/** Where the lines that follow a mark begin. */
export interface Place {
  readonly offset: number;
  /** A digest of the bytes before `offset`. Unlike an inode, it survives a copy of the file, and not its emptying. */
  readonly identity: string;
}

export interface Checkpoint extends Place {
  readonly mark: Mark;
}

/** A long text has two files that take turns, so that the one that the checkpoint names is never being replaced. */
const annexSchema = z.strictObject({ slot: z.literal([0, 1]), digest: z.string() });
const recordSchema = z.strictObject({
  version: z.literal(VERSION),
  onceKey: z.string(),
  identity: z.string(),
  offset: z.int().nonnegative(),
  progress: z.string(),
  snapshots: z.union([z.string(), annexSchema]),
});

type Annex = z.infer<typeof annexSchema>;
type StoredRecord = z.infer<typeof recordSchema>;

export const digestOf = (data: string | Buffer): string => createHash("sha256").update(data).digest("hex").slice(0, 32);

const checkpointPath = (output: string): string => `${output}.checkpoint`;
const annexPath = (output: string, slot: number): string => `${checkpointPath(output)}-${slot}`;

/** Every file that may be written beside `output`. */
export function sideFilesOf(output: string): string[] {
  const kept = [checkpointPath(output), annexPath(output, 0), annexPath(output, 1)];
  return [...kept, ...kept.map((path) => path + DRAFT_SUFFIX)];
}

function parseRecord(text: string): StoredRecord | undefined {
  try {
    const { checksum, ...record } = JSON.parse(text);
    return checksum === digestOf(JSON.stringify(record)) ? recordSchema.parse(record) : undefined;
  } catch {
    return undefined;
  }
}

/** The side file in which one subscription keeps its mark, next to its output. */
export class CheckpointFile {
  /** What the stored checkpoint refers to. */
  private annexed: { readonly annex: Annex; readonly text: string } | undefined;

  constructor(
    private readonly output: string,
    private readonly onceKey: string,
  ) {}

  /** Undefined if there is none, or only that of another subscription. Changes nothing on disk. */
  async load(): Promise<Checkpoint | undefined> {
    const path = checkpointPath(this.output);
    const text = await unlessMissing(readFile(path, "utf8"));
    if (text === undefined) return undefined;
    const record = parseRecord(text);
    if (!record) throw this.damage(`${path} is damaged, or was written by a newer Repcast`);
    if (record.onceKey !== this.onceKey) return undefined;
    const { identity, offset, progress, snapshots } = record;
    const mark = { progress, snapshots: typeof snapshots === "string" ? snapshots : await this.loadAnnex(snapshots) };
    return { identity, offset, mark };
  }

  async store({ identity, offset, mark }: Checkpoint): Promise<void> {
    const annex = mark.snapshots.length > MOST_INLINE_CHARACTERS ? await this.storeAnnex(mark.snapshots) : undefined;
    const { progress, snapshots: text } = mark;
    const { onceKey } = this;
    const record: StoredRecord = { version: VERSION, onceKey, identity, offset, progress, snapshots: annex ?? text };
    const checksum = digestOf(JSON.stringify(record));
    await replaceFile(checkpointPath(this.output), `${JSON.stringify({ ...record, checksum })}\n`);
    this.annexed = annex && { annex, text };
  }

  private async loadAnnex(annex: Annex): Promise<string> {
    const path = annexPath(this.output, annex.slot);
    const text = await unlessMissing(readFile(path, "utf8"));
    if (text === undefined || digestOf(text) !== annex.digest) throw this.damage(`${path} is missing or damaged`);
    this.annexed = { annex, text };
    return text;
  }

  private async storeAnnex(text: string): Promise<Annex> {
    const { annexed, output } = this;
    // It may have been deleted along with the output.
    if (annexed?.text === text && (await statIfPresent(annexPath(output, annexed.annex.slot)))) return annexed.annex;
    const slot = annexed?.annex.slot === 0 ? 1 : 0;
    await replaceFile(annexPath(output, slot), text);
    return { slot, digest: digestOf(text) };
  }

  private damage(problem: string): RepcastError {
    const remedy = `Delete ${checkpointPath(this.output)} and reload with SIGHUP. Nothing is lost, but the last lines may be written again.`;
    return new RepcastError("integrity", problem, remedy);
  }
}
