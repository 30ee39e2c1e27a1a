/**
 * Under a backlog, one subscription renders a batch in each turn of the event loop. If all did so at once, all their
 * batches would be in memory at once, and no destination's answer would be heard until the last was done.
 */
class Turns {
  private readonly waiting: (() => void)[] = [];

  get isAwaited(): boolean {
    return this.waiting.length > 0;
  }

  next(): Promise<void> {
    return new Promise((resolve) => {
      if (this.waiting.push(resolve) === 1) setImmediate(this.admit);
    });
  }

  private readonly admit = (): void => {
    this.waiting.shift()?.();
    if (this.isAwaited) setImmediate(this.admit);
  };
}

export const turns: Turns = new Turns();
