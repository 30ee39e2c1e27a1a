import { ABSENT, type Change, type Row, UNAVAILABLE, valueAt } from "../../src/model/change.js";
import { BadRows } from "./database.js";
import { isWhole, type Mapping } from "./mapping.js";
import type { Target } from "./target.js";

/**
 * What a change asks of its table. An `insert` needs its row to be missing, and an `update` needs it to be there. A
 * `correct` is either. A row to `delete` may be gone already, as after a cascade.
 */
export type Action =
  | { readonly kind: "insert"; readonly mapping: Mapping; readonly row: Row }
  | { readonly kind: "update" | "correct"; readonly mapping: Mapping; readonly old: Row; readonly row: Row }
  | { readonly kind: "delete"; readonly mapping: Mapping; readonly old: Row }
  | { readonly kind: "truncate"; readonly mapping: Mapping };

export const movesRow = ({ key }: Mapping, old: Row, row: Row): boolean =>
  old !== row && key.some(({ index }) => typeof row[index] !== "number" && old[index] !== row[index]);

/** An update that does not give its old key has not changed it. */
function oldRowOf({ key }: Mapping, old: Row | null, row: Row): Row {
  if (old && key.every(({ index }) => old[index] !== ABSENT)) return old;
  return key.length > 0 ? row : (old ?? row.map(() => ABSENT));
}

/** A large key that an update left unchanged is in its old row alone. */
function withKey({ key }: Mapping, old: Row, row: Row): Row {
  if (key.every(({ index }) => typeof row[index] !== "number")) return row;
  return row.map((value, at) =>
    typeof value === "number" && key.some(({ index }) => index === at) ? valueAt(old, at) : value,
  );
}

function requireInsertable({ links }: Mapping, row: Row): void {
  const unavailable = row.includes(UNAVAILABLE) && links.find(({ index }) => row[index] === UNAVAILABLE);
  if (!unavailable) return;
  const remedy = "Make the source log whole rows, or set toast: fetch";
  throw new BadRows(
    `the row is new to the subscription, and the log left out its ${unavailable.column.name}. ${remedy}`,
  );
}

export function actionsOf(change: Change, mapping: Mapping, convert: Target["convert"], corrects: boolean): Action[] {
  const { op } = change;
  if (op === "truncate") return [{ kind: "truncate", mapping }];
  if (op === "delete") return [{ kind: "delete", mapping, old: change.old ?? [] }];
  const given = change.new ?? [];
  const hasKey = mapping.key.length > 0;
  if (op === "update") {
    const old = oldRowOf(mapping, change.old, given);
    const row = withKey(mapping, old, given);
    // An insert could not bring back a value that the log left out.
    if (!convert.includes("u2di") || !isWhole(row))
      return [{ kind: corrects ? "correct" : "update", mapping, old, row }];
    return [
      { kind: "delete", mapping, old },
      corrects && hasKey ? { kind: "correct", mapping, old: row, row } : { kind: "insert", mapping, row },
    ];
  }
  requireInsertable(mapping, given);
  const insert: Action = { kind: "insert", mapping, row: given };
  if (hasKey && convert.includes("i2di")) return [{ kind: "delete", mapping, old: given }, insert];
  return hasKey && (corrects || op === "snapshot") ? [{ kind: "correct", mapping, old: given, row: given }] : [insert];
}
