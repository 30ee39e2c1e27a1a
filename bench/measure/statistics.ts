/** How many messages a broker held at a moment. */
export interface Sample {
  readonly atMs: number;
  readonly messages: number;
}

function sorted(values: readonly number[]): Float64Array {
  if (values.length === 0) throw new Error("there is nothing to take a median or a percentile of");
  return Float64Array.from(values).sort();
}

export function median(values: readonly number[]): number {
  const ordered = sorted(values);
  const middle = (ordered.length - 1) / 2;
  return ((ordered[Math.floor(middle)] as number) + (ordered[Math.ceil(middle)] as number)) / 2;
}

/** By nearest rank, so the result is a value that was measured. */
export function percentile(values: readonly number[], percent: number): number {
  const ordered = sorted(values);
  return ordered[Math.max(0, Math.ceil((percent * ordered.length) / 100) - 1)] as number;
}

/** Messages a second from the first arrival to the last. What came with the first took an unknown time, and is left out. */
export function rateOf(arrivals: readonly Sample[]): number {
  const [first, last] = [arrivals[0], arrivals.at(-1)];
  if (!first || !last || last.atMs <= first.atMs || last.messages <= first.messages) {
    throw new Error("the messages arrived all at once, which gives no rate. Raise --scale or --rows.");
  }
  return ((last.messages - first.messages) * 1000) / (last.atMs - first.atMs);
}
