import type { FileHandle } from "node:fs/promises";
import type { Message } from "../../src/model/message.js";
import { openForAppending } from "./append.js";
import { digestOf, type Place } from "./checkpoint.js";
import { inodeOf, readAt, statIfPresent } from "./disk.js";
import { requireRegular } from "./exclusive.js";
import { linesOf } from "./lines.js";
import { Tail } from "./tail.js";
import { mendLastLine } from "./torn-line.js";
import { inTurn } from "./turns.js";

const IDENTITY_BYTES = 4096;

async function placeAt(file: FileHandle, offset: number): Promise<Place> {
  const start = Math.max(0, offset - IDENTITY_BYTES);
  return { offset, identity: digestOf(await readAt(file, start, offset - start)) };
}

/** The file that has a path now, and how far one subscription's messages reach in it. */
export class Output {
  /** Stays open while it may hold lines that are not synced, since a rotation takes its name away. */
  private file: FileHandle | undefined;
  private inode = "";
  private size = 0;
  /** The end of the last line that was appended or passed over. */
  private offset = 0;

  constructor(private readonly path: string) {}

  /** Whether there are lines beyond those that were appended or passed over. */
  get hasTail(): boolean {
    return this.offset < this.size;
  }

  /** Comes before the other methods. If the file is not as it was left, moves to the end of what is there, and says so. */
  async follow(): Promise<"same" | "changed"> {
    const named = await statIfPresent(this.path);
    requireRegular(named, this.path);
    if (this.file && (!named || inodeOf(named) !== this.inode)) {
      await this.file.datasync();
      await this.release();
    }
    this.file ??= await openForAppending(this.path);
    const { handle } = this;
    const opened = await handle.stat({ bigint: true });
    if (inodeOf(opened) === this.inode && Number(opened.size) === this.size) return "same";
    this.inode = inodeOf(opened);
    await inTurn(this.inode, async () => mendLastLine(handle, (await handle.stat()).size));
    this.size = (await handle.stat()).size;
    this.skipTail();
    return "changed";
  }

  /** Goes back to `place`, and tells whether this is the file that it lies in. */
  async returnTo({ offset, identity }: Place): Promise<boolean> {
    if (offset > this.size || (await placeAt(this.handle, offset)).identity !== identity) return false;
    this.offset = offset;
    return true;
  }

  /** Passes over those of the first `messages` that the tail holds, and returns the rest. */
  async passOver(messages: readonly Message[]): Promise<readonly Message[]> {
    if (!this.hasTail) return messages;
    const tail = new Tail(this.handle, this.offset);
    const count = await tail.passOver(messages);
    this.offset = tail.offset;
    return messages.slice(count);
  }

  skipTail(): void {
    this.offset = this.size;
  }

  async append(messages: readonly Message[]): Promise<void> {
    const lines = Buffer.from(linesOf(messages));
    await inTurn(this.inode, () => this.handle.appendFile(lines));
    this.size += lines.length;
    this.offset = this.size;
  }

  /** Makes the lines durable, also those of an agent that was killed, and tells where the next one belongs. */
  async sync(): Promise<Place> {
    await this.handle.datasync();
    return placeAt(this.handle, this.offset);
  }

  async release(): Promise<void> {
    const { file } = this;
    this.file = undefined;
    await file?.close();
  }

  private get handle(): FileHandle {
    if (!this.file) throw new Error(`${this.path} is not open`);
    return this.file;
  }
}
