const WRITE_EVERY_MS = 1000;

const fileOf = (position: string): string => position.slice(0, position.indexOf(":"));

/** Writes released positions to the source, a second apart at least, since each is a transaction in its log. */
export class Releases {
  private unwritten?: string;
  private isDue = false;
  private file?: string;
  private writing?: Promise<void>;
  private readonly timer = setInterval(() => void this.flush(), WRITE_EVERY_MS);

  constructor(
    private readonly write: (position: string) => Promise<void>,
    private readonly failed: (error: unknown) => void,
  ) {}

  note(position: string, isIdle: boolean): void {
    // Each write moves the log on, so an idle position is kept only once a purge could take the one before.
    this.isDue ||= !isIdle || fileOf(position) !== this.file;
    this.file = fileOf(position);
    this.unwritten = position;
  }

  async close(): Promise<void> {
    clearInterval(this.timer);
    await this.writing;
    await this.flush();
  }

  private async flush(): Promise<void> {
    if (this.writing || !this.isDue || !this.unwritten) return;
    this.isDue = false;
    this.writing = this.write(this.unwritten).catch(this.failed);
    await this.writing;
    this.writing = undefined;
  }
}
