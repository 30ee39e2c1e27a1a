import type { LogStream } from "../contracts/reader.js";
import type { Cursor } from "../queue/cursor.js";

/** Past this, every other mark is forgotten. That only makes the steps larger. */
const MOST_MARKS = 1000;

/** Everything before `position` is among the changes up to `sequence`. */
interface Mark {
  readonly sequence: number;
  readonly position: string;
}

/** The one place that tells a source what it may discard: what is stored, and has been passed by the awaited cursors. */
export class Releaser {
  private marks: Mark[] = [];
  private released?: Mark;
  private stream?: Pick<LogStream, "release">;

  /** Without cursors, a position is released as soon as it is stored. */
  constructor(private readonly awaited: readonly Pick<Cursor, "checkpoint" | "gap">[]) {}

  /** A new stream knows nothing of what the last one was told. */
  attach(stream: Pick<LogStream, "release">): void {
    this.stream = stream;
    if (this.released) stream.release(this.released.position, false);
  }

  /** A prepared transaction is only in the data folder, so an agent without that must read it again. */
  stored(mark: Mark, hasPrepared: boolean): void {
    if (hasPrepared && this.awaited.length > 0) return;
    if (this.marks.at(-1)?.sequence === mark.sequence) this.marks.pop();
    if (this.marks.length >= MOST_MARKS) this.marks = this.marks.filter((_, index) => index % 2 === 0);
    this.marks.push(mark);
    this.release();
  }

  /** For whenever a cursor may have moved. */
  release(): void {
    if (this.marks.length === 0) return;
    const passed = Math.min(...this.awaited.flatMap(({ gap, checkpoint }) => (gap ? [] : checkpoint.sequence)));
    const count = this.marks.findIndex(({ sequence }) => sequence > passed);
    const newest = this.marks.splice(0, count < 0 ? this.marks.length : count).at(-1);
    if (!newest) return;
    this.stream?.release(newest.position, newest.sequence === this.released?.sequence);
    this.released = newest;
  }
}
