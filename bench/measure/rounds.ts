import { messageOf } from "../../src/model/errors.js";
import { progress } from "../../tools/servers/process.js";
import type { Figures } from "./figures.js";

export interface Named {
  /** What targets know it by. */
  readonly id: string;
  readonly label: string;
}

export interface Contender extends Named {
  /** For one that takes too long to repeat. */
  readonly isRunOnce?: boolean;
  run(): Promise<Figures>;
}

export interface Series extends Named {
  readonly runs: Figures[];
}

function summary({ rate, rateFromStart, p99Ms, transactionsPerSecond, peakMegabytes }: Figures): string {
  const changes = rate ?? rateFromStart;
  const parts = [
    changes && `${Math.round(changes)} changes/s`,
    transactionsPerSecond && `${Math.round(transactionsPerSecond)} transactions/s`,
    p99Ms && `p99 ${p99Ms.toFixed(1)} ms`,
    peakMegabytes && `${Math.round(peakMegabytes)} MB`,
  ];
  return parts.filter(Boolean).join(", ");
}

/** One run, with a line of progress, and the contender's name in any failure. */
export async function runOnce(contender: Contender, occasion: string): Promise<Figures> {
  const figures = await contender.run().catch((error: unknown) => {
    throw new Error(`${contender.label}: ${messageOf(error)}`);
  });
  progress(`  ${occasion}, ${contender.label}: ${summary(figures)}`);
  return figures;
}

/** Each round begins with another contender, so that neither a drift of the machine nor a place favours one. */
export async function alternate(contenders: readonly Contender[], rounds: number): Promise<Series[]> {
  const entries = contenders.map((contender) => ({ contender, runs: [] as Figures[] }));
  for (let round = 0; round < rounds; round++) {
    const first = round % entries.length;
    for (const { contender, runs } of [...entries.slice(first), ...entries.slice(0, first)]) {
      if (contender.isRunOnce && round !== Math.floor(rounds / 2)) continue;
      runs.push(await runOnce(contender, `round ${round + 1} of ${rounds}`));
    }
  }
  return entries.map(({ contender: { id, label }, runs }) => ({ id, label, runs }));
}
