import { dirname } from "node:path";
import type { Connector, Journal, Mark, Receipt } from "../../src/contracts/connector.js";
import { type Deadline, withDeadline } from "../../src/contracts/deadline.js";
import { RepcastError } from "../../src/model/errors.js";
import type { Message } from "../../src/model/message.js";
import { checkAccess, checkAppendable } from "./append.js";
import { CheckpointFile } from "./checkpoint.js";
import { statIfPresent } from "./disk.js";
import { requireRegular } from "./exclusive.js";
import { explaining } from "./failures.js";
import { Output } from "./output.js";
import { inTurn } from "./turns.js";

/** The connector that last recovered each path. */
const writers = new Map<string, JournalledFile>();

/**
 * A file that gets each message once. No whole line is ever taken back, since a reader may have seen it: the lines
 * beyond the checkpoint are passed over when their messages come again.
 */
export class JournalledFile implements Connector, Journal {
  readonly journal: Journal = this;
  readonly isAtomic = false;
  readonly atomicBytes: number = 16 * 2 ** 20;
  private readonly output: Output;
  private readonly checkpoint: CheckpointFile;
  private mark: Mark | undefined;
  /** Whether a recovery from the stored checkpoint would find the next line that is appended. */
  private isAnchored = false;

  constructor(
    private readonly path: string,
    private readonly onceKey: string,
    private readonly deadline: Deadline,
  ) {
    this.output = new Output(path);
    this.checkpoint = new CheckpointFile(path, onceKey);
  }

  recover(): Promise<Mark | undefined> {
    if (!this.deadline.signal?.aborted) writers.set(this.path, this);
    return this.asWriter(async () => {
      const stored = await this.checkpoint.load();
      await this.output.follow();
      this.isAnchored = stored !== undefined && (await this.output.returnTo(stored));
      this.mark = stored?.mark;
      await this.output.release();
      return this.mark;
    });
  }

  write(messages: readonly Message[]): Promise<Receipt> {
    return this.asWriter(async () => {
      if (!this.mark) throw new Error("a write came before the first mark");
      if ((await this.output.follow()) === "changed") this.isAnchored = false;
      const unwritten = await this.output.passOver(messages);
      if (unwritten.length > 0) {
        if (this.output.hasTail || !this.isAnchored) {
          this.output.skipTail();
          await this.store(this.mark);
        }
        await this.output.append(unwritten);
      }
      return { settled: messages.length, refusals: [] };
    });
  }

  commit(mark: Mark): Promise<void> {
    return this.asWriter(async () => {
      await this.output.follow();
      await this.store(mark);
      // A deleted file takes up room for as long as it is open.
      await this.output.release();
    });
  }

  async sizeLimit(): Promise<number> {
    return Number.POSITIVE_INFINITY;
  }

  verify(): Promise<void> {
    const { path } = this;
    const checks = explaining(path, async () => {
      requireRegular(await statIfPresent(path), path);
      await checkAppendable(path);
      await checkAccess(dirname(path));
      await new CheckpointFile(path, this.onceKey).load();
    });
    return withDeadline(checks, this.deadline);
  }

  async close(): Promise<void> {
    this.resign();
    const released = inTurn(this.path, () => this.output.release());
    await withDeadline(released, this.deadline).catch(() => {});
  }

  private async store(mark: Mark): Promise<void> {
    await this.checkpoint.store({ ...(await this.output.sync()), mark });
    this.mark = mark;
    this.isAnchored = true;
  }

  /** A disk cannot be told to stop. So work that was given up keeps its turn until it ends, and no more of it starts. */
  private async asWriter<T>(work: () => Promise<T>): Promise<T> {
    const turn = inTurn(this.path, async () => {
      if (writers.get(this.path) === this && !this.deadline.signal?.aborted) return explaining(this.path, work);
      throw new RepcastError("transient", `this connection to ${this.path} has been given up`);
    });
    try {
      return await withDeadline(turn, this.deadline);
    } catch (error) {
      this.resign();
      throw error;
    }
  }

  private resign(): void {
    if (writers.get(this.path) === this) writers.delete(this.path);
  }
}
