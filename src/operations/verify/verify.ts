import type { Config } from "../../config/load.js";
import type { Subscription } from "../../config/subscriptions.js";
import type { Replica } from "../../contracts/replica.js";
import type { Browser } from "../../contracts/scanner.js";
import { combined, RepcastError } from "../../model/errors.js";
import { qualifiedName, type TableShape } from "../../model/table.js";
import { ask } from "../../queue/mailbox.js";
import { peek } from "../../queue/view.js";
import type { Stamp } from "../../server/desk/ticket.js";
import { planCapture } from "../../server/plan.js";
import { establishedOf, type Roster } from "../../server/roster.js";
import { visitDestination, visitSource } from "../../server/visit.js";
import { chosenFrom } from "../chosen-tables.js";
import type { Comparison, Difference, DifferenceKind } from "./findings.js";
import { compareByKey } from "./keyed.js";
import { compareWhole } from "./keyless.js";
import { Pair } from "./pair.js";
import { type Scope, scopeOf } from "./scope.js";

export interface VerifyOptions {
  /** Names or patterns. Without any, all of the subscription's tables. */
  readonly table: readonly string[];
  readonly repair?: boolean;
  readonly timeoutMs: number;
}

export interface RowReport {
  readonly table: string;
  readonly difference: DifferenceKind;
  /** All the row's values, if it has no key. */
  readonly key: Readonly<Record<string, string | null>>;
  readonly columns?: readonly string[];
  readonly repaired: boolean;
}

export interface TableReport extends Record<DifferenceKind | "rows" | "changing" | "repaired", number> {
  readonly table: string;
  /** What was not compared, and why. */
  notes: string[];
  error?: string;
}

export interface Listener {
  row(report: RowReport): Promise<void>;
  table(report: TableReport): Promise<void>;
  /** Why a difference may be no more than lag. It comes once at most. */
  lagging(reason: string): void;
}

interface Run extends VerifyOptions {
  readonly source: Browser;
  readonly replica: Replica;
  readonly listener: Listener;
  catchUp(): Promise<void>;
}

/** Once the agent has failed to catch up, it is not waited for again. */
function catchingUp({ name }: Subscription, folder: string, timeoutMs: number, listener: Listener): Run["catchUp"] {
  let hasFailed = false;
  return async () => {
    if (hasFailed) return;
    const stamps = (await ask(folder, { kind: "ticket", name, timeoutMs }))?.map((line) => JSON.parse(line) as Stamp);
    const own = stamps?.filter(({ subscription = name }) => subscription === name);
    const reason = own ? own.find(({ problem }) => problem)?.problem : "no agent is running";
    hasFailed = Boolean(reason);
    if (reason) listener.lagging(reason);
  };
}

function rowReport(
  table: string,
  { columns: all, key }: TableShape,
  { kind, row, columns }: Difference,
  repaired: boolean,
): RowReport {
  const values = all.map(({ name }, index) => [name, typeof row[index] === "string" ? row[index] : null]);
  return {
    table,
    difference: kind,
    key: Object.fromEntries(values.filter((_, index) => key.length === 0 || key.includes(index))),
    columns,
    repaired,
  };
}

async function compare(scope: Scope, report: TableReport, run: Run): Promise<void> {
  const { shape, kinds } = scope;
  const comparison: Comparison = {
    ...{ kinds, repairs: run.repair ?? false, rows: 0, changing: 0, catchUp: run.catchUp },
    found(difference, isRepaired) {
      report[difference.kind]++;
      report.repaired += Number(isRepaired);
      return run.listener.row(rowReport(report.table, shape, difference, isRepaired));
    },
  };
  if (run.repair && shape.key.length === 0) report.notes.push("it has no key, so it is not repaired");
  const pair = new Pair({ ...scope, source: run.source, replica: run.replica });
  await (shape.key.length > 0 ? compareByKey : compareWhole)(pair, comparison).finally(() =>
    Object.assign(report, { rows: comparison.rows, changing: comparison.changing }),
  );
}

async function compareAll(
  scopes: ReadonlyMap<TableShape, Scope | string>,
  chosen: readonly TableShape[],
  run: Run,
): Promise<void> {
  const copyOf = (scope: Scope | string): string =>
    typeof scope === "string" ? "" : qualifiedName(run.replica.tableAt(scope.address));
  const copies = [...scopes.values()].map(copyOf);
  for (const table of chosen) {
    const scope = scopes.get(table) ?? "";
    const report: TableReport = {
      table: qualifiedName(table),
      rows: 0,
      missing: 0,
      orphaned: 0,
      different: 0,
      changing: 0,
      repaired: 0,
      notes: [],
    };
    if (typeof scope === "string") report.notes.push(`it is not compared: ${scope}`);
    else {
      const isShared = copies.indexOf(copyOf(scope)) !== copies.lastIndexOf(copyOf(scope));
      const kinds = new Set([...scope.kinds].filter((kind) => kind !== "orphaned" || !isShared));
      if (!kinds.has("different"))
        report.notes.push("its updates are not copied as they are, so values are not compared");
      if (!kinds.has("orphaned"))
        report.notes.push(
          `${isShared ? "other tables share its copy" : "not all its deletes and truncates are copied"}, so orphans are not looked for`,
        );
      await compare({ ...scope, kinds }, report, run).catch((error: unknown) => {
        if (!(error instanceof RepcastError)) throw error;
        report.error = error.message;
      });
    }
    await run.listener.table(report);
  }
}

/** What the copy has written, and not yet sent back, would look like a difference and be undone. */
function requireOneWay({ name, source, outlet }: Subscription, all: readonly Subscription[]): void {
  const isBack = (other: Subscription): boolean =>
    other.source.settings.url === outlet.url && other.outlet.url === source.settings.url;
  const back = outlet.url === source.settings.url ? undefined : all.find(isBack);
  if (!back) return;
  const remedy = `Correct the rows by hand, or make ${source.settings.name}'s win with repcast snapshot ${name}.`;
  throw new RepcastError(
    "configuration",
    `${back.name} loads the other way, so --repair cannot tell which side is right`,
    remedy,
  );
}

/** Compares a subscription's tables with their copies, while both may be written. */
export async function verify(
  subscription: Subscription,
  { dataFolder: folder, subscriptions }: Config,
  options: VerifyOptions,
  listener: Listener,
): Promise<void> {
  const { name, loading, outlet } = subscription;
  if (!loading)
    throw new RepcastError(
      "configuration",
      `${name} goes to ${outlet.name}, which is no database`,
      "verify compares two databases.",
    );
  if (options.repair) requireOneWay(subscription, subscriptions);
  const catalog = await visitSource(subscription.source, (reader) => reader.tables());
  const stored = peek(folder, (queue) => ({
    established: establishedOf([subscription], queue),
    roster: queue.roster<Roster>(name),
  }));
  const plan = planCapture([subscription], catalog, stored?.established);
  const all = plan.tablesOf.get(subscription) ?? [];
  const errors = [...plan.errors, ...plan.problems];
  if (errors.length > 0 && (options.table.length === 0 || all.length === 0)) throw combined(errors);
  const chosen = options.table.length > 0 ? chosenFrom(all, options.table, subscription) : all;
  if (chosen.length === 0) throw new RepcastError("setup", `no table matches ${name}`, "See repcast check.");
  const scopes = new Map(all.map(({ table }) => [table, scopeOf(subscription, table, stored?.roster)]));
  const catchUp = catchingUp(subscription, folder, options.timeoutMs, listener);
  await visitSource(subscription.source, async (reader) => {
    const source = await reader.browse();
    await visitDestination(subscription, ({ replica }) =>
      compareAll(
        scopes,
        chosen.map(({ table }) => table),
        { ...options, source, replica: replica as Replica, listener, catchUp },
      ),
    );
  });
}
