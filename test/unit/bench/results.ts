import type { Figures } from "../../../bench/measure/figures.js";
import type { Result } from "../../../bench/report/report.js";

/** A workload in which each contender, by its id, ran once. */
export function resultOf(name: string, figures: Record<string, Figures>): Result {
  const contenders = Object.entries(figures).map(([id, median]) => ({ id, label: id, median, runs: [median] }));
  return { name, title: name, description: "Some rows", seconds: 1, contenders };
}
