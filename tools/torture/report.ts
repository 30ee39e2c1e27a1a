import type { FaultCounts } from "./campaign.js";
import type { Finding } from "./inspect.js";

const COUNTS = [
  "changes",
  "messages",
  "lost",
  "repeated",
  "altered",
  "disordered",
  "uncommitted",
  "split",
  "wrongBalances",
] as const satisfies readonly (keyof Finding)[];

export interface Report {
  readonly seed: number;
  readonly passed: boolean;
  readonly seconds: number;
  readonly faults: FaultCounts;
  /** Empty if a problem ended the run before the check. */
  readonly subscriptions: readonly Finding[];
  readonly problems: readonly string[];
  /** After a failure, the folder with the logs, the configuration and the agent's data. */
  readonly kept: string | null;
}

/** The first `textColumns` are aligned to the left, and the numbers after them to the right. */
function table(heading: readonly string[], rows: readonly (readonly unknown[])[], textColumns: number): string {
  if (rows.length === 0) return "";
  const cells = [heading, ...rows].map((row) => row.map((cell) => String(cell ?? "-")));
  const widths = heading.map((_, column) => Math.max(...cells.map((row) => row[column]?.length ?? 0)));
  const align = (cell: string, column: number): string =>
    cell[column < textColumns ? "padEnd" : "padStart"](widths[column] ?? 0);
  return cells.map((row) => row.map(align).join("  ")).join("\n");
}

function faultTable({ kinds }: FaultCounts): string {
  const targets = [...new Set(Object.values(kinds).flatMap(Object.keys))].sort();
  const rows = Object.entries(kinds).map(([kind, hits]) => [
    kind,
    ...targets.map((target) => hits[target]),
    Object.values(hits).reduce((sum, count) => sum + count),
  ]);
  return table(["fault", ...targets, "all"], rows, 1);
}

function findingTable(findings: readonly Finding[]): string {
  const rows = findings.map((finding) => [
    finding.source,
    finding.partitions === 1 ? `${finding.destination}, 1 partition` : finding.destination,
    finding.delivery,
    ...COUNTS.map((count) => finding[count]),
  ]);
  const names = COUNTS.map((count) => count.replace(/[A-Z]/, (capital) => ` ${capital.toLowerCase()}`));
  return table(["source", "destination", "promise", ...names], rows, 3);
}

export function formatReport({ seed, passed, seconds, faults, subscriptions, problems, kept }: Report): string {
  const breaches = subscriptions.flatMap(({ name, breaches }) => breaches.map((breach) => `${name}: ${breach}`));
  return [
    faultTable(faults),
    findingTable(subscriptions),
    [...problems, ...breaches].join("\n"),
    `${passed ? "Passed" : "FAILED"}: seed ${seed}, ${faults.struck} faults in ${seconds}s; ${faults.missed} more struck nothing.`,
    kept && `The logs and the agent's data are in ${kept}`,
  ]
    .filter(Boolean)
    .join("\n\n");
}
