import { getHeapSpaceStatistics, setFlagsFromString } from "node:v8";

const MOST_YOUNG_BYTES = 32 * 2 ** 20;

/** V8 sizes its garbage by the machine's memory, and that machine is often the database's. */
export function keepHeapSmall(): void {
  setFlagsFromString("--heap-growing-percent=50");
  // A batch outlives one collection, from which V8 would conclude that every later message is going to grow old.
  setFlagsFromString("--no-allocation-site-pretenuring");
  // The young generation's limit is fixed before any code runs. Only its growth can be turned off and on.
  let mayGrow = true;
  new PerformanceObserver(() => {
    const young = getHeapSpaceStatistics().find(({ space_name }) => space_name === "new_space");
    if (mayGrow === (young?.space_size ?? 0) < MOST_YOUNG_BYTES) return;
    mayGrow = !mayGrow;
    setFlagsFromString(`--semi-space-growth-factor=${mayGrow ? 2 : 1}`);
  }).observe({ entryTypes: ["gc"] });
}
