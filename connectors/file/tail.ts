import type { FileHandle } from "node:fs/promises";
import type { Message } from "../../src/model/message.js";
import { readAt } from "./disk.js";
import { lineStartOf, NEWLINE } from "./lines.js";

const WINDOW_BYTES = 64 * 2 ** 10;

/** Walks over the lines that were written and never confirmed, in constant memory. */
export class Tail {
  private window: Buffer = Buffer.alloc(0);
  private windowOffset = 0;

  constructor(
    private readonly file: FileHandle,
    /** Where the next line begins. */
    public offset: number,
  ) {}

  /** Passes over the lines of the first `messages`, and tells how many are there. */
  async passOver(messages: readonly Message[]): Promise<number> {
    for (const [index, message] of messages.entries()) {
      const end = (await this.beginsWith(Buffer.from(lineStartOf(message)))) && (await this.endOfLine());
      if (!end) return index;
      this.offset = end;
    }
    return messages.length;
  }

  private async beginsWith(start: Buffer): Promise<boolean> {
    return (await this.bytesFrom(this.offset, start.length)).subarray(0, start.length).equals(start);
  }

  /** Undefined unless the line is intact. No record holds a zero, but a block that a power cut kept off the disk does. */
  private async endOfLine(): Promise<number | undefined> {
    for (let position = this.offset; ; ) {
      const bytes = await this.bytesFrom(position, 1);
      const newline = bytes.indexOf(NEWLINE);
      const piece = newline < 0 ? bytes : bytes.subarray(0, newline + 1);
      if (piece.length === 0 || piece.includes(0)) return undefined;
      position += piece.length;
      if (newline >= 0) return position;
    }
  }

  /** At least `length` bytes, unless the file ends before. Positions only grow. */
  private async bytesFrom(position: number, length: number): Promise<Buffer> {
    if (position + length > this.windowOffset + this.window.length) {
      this.window = await readAt(this.file, position, Math.max(length, WINDOW_BYTES));
      this.windowOffset = position;
    }
    return this.window.subarray(position - this.windowOffset);
  }
}
