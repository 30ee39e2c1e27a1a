import type { Metric } from "../measure/figures.js";
import { formatFigure } from "./markdown.js";
import type { Result } from "./report.js";

/** The workload, its metric, and what that means. Each panel has a scale of its own, which begins at zero. */
const PANELS: readonly (readonly [string, Metric, string])[] = [
  ["postgres", "rate", "changes a second"],
  ["postgres", "peakMegabytes", "peak memory in MB, less is better"],
  ["mysql", "rate", "changes a second"],
  ["postgres-snapshot", "rate", "rows a second"],
  ["mysql-snapshot", "rate", "rows a second"],
  ["latency", "p99Ms", "p99 in ms, less is better"],
  ["rabbitmq", "rate", "messages a second"],
  ["artemis", "rate", "messages a second"],
];
const CHARTED = ["source", "bare", "debezium", "debezium-small", "repcast", "json", "exactly-once"];
const COLOURS: Readonly<Record<string, string>> = {
  source: "#9aa4af",
  bare: "#9aa4af",
  debezium: "#d9822b",
  "debezium-small": "#d9822b",
};
const REPCAST_COLOUR = "#2470c8";
const [WIDTH, MARGIN, BARS_LEFT, LONGEST_BAR, ROW, BAR] = [720, 20, 190, 440, 22, 15];

interface Bar {
  readonly id: string;
  readonly label: string;
  readonly value: number;
}

const escaped = (text: string): string => text.replace(/[<>&]/g, (character) => `&#${character.charCodeAt(0)};`);

function barsOf({ contenders }: Result, metric: Metric): Bar[] {
  // The source's reader keeps nothing, so its memory is no yardstick.
  const shown = contenders.filter(({ id }) => CHARTED.includes(id) && (metric === "rate" || id !== "source"));
  return shown.flatMap(({ id, label, median }) => (median[metric] ? [{ id, label, value: median[metric] }] : []));
}

function drawBar({ id, label, value }: Bar, largest: number, baseline: number): string {
  const length = Math.max(1, Math.round((value / largest) * LONGEST_BAR));
  return [
    `<text x="${BARS_LEFT - 8}" y="${baseline}" text-anchor="end">${escaped(label)}</text>`,
    `<rect x="${BARS_LEFT}" y="${baseline - BAR + 3}" width="${length}" height="${BAR}" fill="${COLOURS[id] ?? REPCAST_COLOUR}"/>`,
    `<text x="${BARS_LEFT + length + 6}" y="${baseline}">${formatFigure(value)}</text>`,
  ].join("");
}

/** On a background of its own, so that it is legible whatever the page's is. */
export function chartOf(results: readonly Result[]): string {
  const lines: string[] = [];
  let baseline = MARGIN + BAR;
  for (const [workload, metric, meaning] of PANELS) {
    const result = results.find(({ name }) => name === workload);
    const bars = result ? barsOf(result, metric) : [];
    if (!result || bars.length === 0) continue;
    lines.push(
      `<text x="${MARGIN}" y="${baseline}"><tspan font-weight="bold">${escaped(result.title)}</tspan>: ${meaning}</text>`,
    );
    const largest = Math.max(...bars.map(({ value }) => value));
    lines.push(...bars.map((bar, index) => drawBar(bar, largest, baseline + (index + 1) * ROW)));
    baseline += (bars.length + 1) * ROW + BAR;
  }
  if (lines.length === 0)
    lines.push(`<text x="${MARGIN}" y="${baseline}">None of the charted workloads was measured.</text>`);
  const height = Math.max(baseline - BAR, 3 * MARGIN);
  return `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${height}" viewBox="0 0 ${WIDTH} ${height}" role="img" font-family="sans-serif" font-size="13" fill="#1f2328">
<title>Repcast's benchmark</title>
<rect width="${WIDTH}" height="${height}" rx="8" fill="#f6f8fa"/>
${lines.join("\n")}
</svg>
`;
}
