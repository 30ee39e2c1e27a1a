/** One column of the index in whose order a table is read. */
export interface KeyPart {
  /** The column, in SQL. */
  readonly sql: string;
  readonly isDescending: boolean;
  /** SQL that compares the column with a value that was read from it, as the index would. */
  compare(operator: "<" | "<=" | "=" | ">=" | ">", value: string): string;
}

/** A key's values, in a form that only its parts need understand. */
export type KeyValues = readonly string[];

export function orderBy(key: readonly KeyPart[], direction: "forward" | "backward" = "forward"): string {
  const terms = key.map(({ sql, isDescending }) => (isDescending === (direction === "forward") ? `${sql} DESC` : sql));
  return `ORDER BY ${terms.join(", ")}`;
}

export const equalTo = (key: readonly KeyPart[], values: KeyValues): string[] =>
  key.map((part, index) => part.compare("=", values[index] ?? ""));

function upTo([part, ...rest]: readonly KeyPart[], [value = "", ...others]: KeyValues): string {
  if (!part) return "TRUE";
  const before = part.compare(part.isDescending ? ">" : "<", value);
  return `(${before} OR ${part.compare("=", value)} AND ${upTo(rest, others)})`;
}

/**
 * The WHERE and ORDER BY clauses that, one after another, give the rows past `after` up to `end`. Each is a single
 * range of the index. A comparison of whole rows would be one too, but not in MySQL, nor with descending columns.
 */
export function rangesOf(key: readonly KeyPart[], after: KeyValues | null, end: KeyValues): string[] {
  // An OR only filters. The first column alone is what ends the index's range.
  const edges = key.slice(0, 1).map((part) => part.compare(part.isDescending ? ">=" : "<=", end[0] ?? ""));
  const bound = [...edges, upTo(key, end)].join(" AND ");
  if (!after) return [`WHERE ${bound} ${orderBy(key)}`];
  const ranges = key.map((part, index) => {
    const beyond = part.compare(part.isDescending ? "<" : ">", after[index] ?? "");
    const conditions = [...equalTo(key.slice(0, index), after), beyond, bound];
    return `WHERE ${conditions.join(" AND ")} ${orderBy(key.slice(index))}`;
  });
  return ranges.reverse();
}
