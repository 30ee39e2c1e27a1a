import { createHash } from "node:crypto";

/** Numbers that depend only on the seed and on the stream's name, so that no stream's timing moves another. */
export class Random {
  private draws = 0;

  constructor(
    private readonly seed: number,
    private readonly stream: string,
  ) {}

  /** From 0 up to, but without, 1. */
  fraction(): number {
    return (
      createHash("sha256")
        .update(`${this.seed} ${this.stream} ${this.draws++}`)
        .digest()
        .readUInt32BE() /
      2 ** 32
    );
  }

  /** A whole number, which may be either of the two. */
  between(least: number, most: number): number {
    return least + Math.floor(this.fraction() * (most - least + 1));
  }

  oneIn(count: number): boolean {
    return this.between(1, count) === 1;
  }

  /** Deals all the cards in a random order, again and again, so that even a rare one is sure to come. */
  *deal<Card>(cards: readonly Card[]): Generator<Card, never> {
    for (;;) {
      const deck = [...cards];
      while (deck.length > 0) yield* deck.splice(this.between(0, deck.length - 1), 1);
    }
  }
}
