import { qualifiedName } from "../../src/model/table.js";
import type { Step } from "../../src/model/work.js";
import { type Action, actionsOf } from "./actions.js";
import { BulkWriter } from "./bulk-writer.js";
import { BadRows, type Database } from "./database.js";
import type { Mapping } from "./mapping.js";
import { NetChanges } from "./net-changes.js";
import { RowWriter } from "./row-writer.js";
import type { Target } from "./target.js";
import { WorkTables } from "./work-tables.js";

/** Net changes are applied before they take more. */
const MAX_NET_BYTES = 32 * 2 ** 20;

/** A step with its table. A function string's has none. */
export interface Task {
  readonly step: Step;
  readonly mapping?: Mapping;
  readonly corrects: boolean;
}

/** Applies steps within an open transaction, each at once or as net changes. */
export class Applier {
  private net = new NetChanges();
  private readonly rowWriter: RowWriter;
  private readonly bulkWriter: BulkWriter;

  constructor(
    database: Database,
    private readonly convert: Target["convert"],
  ) {
    const workTables = new WorkTables(database);
    this.rowWriter = new RowWriter(database, workTables);
    this.bulkWriter = new BulkWriter(database, workTables, this.rowWriter);
  }

  /** A failure names its row. Truncates that follow one another are one statement of the source's, so they wait. */
  async inOrder(tasks: readonly Task[]): Promise<void> {
    for (const task of tasks) {
      const { step, mapping } = task;
      try {
        for (const action of this.actionsFor(task)) {
          if (action.kind === "truncate") this.net.truncateNext(action.mapping);
          else await this.alone(action);
        }
        if (step.statements) await this.execute(step);
      } catch (error) {
        if (!(error instanceof BadRows)) throw error;
        const { op, table, old, new: row } = step.change;
        throw new BadRows(
          `the ${op} of ${mapping?.describe(op === "update" ? old : (row ?? old)) ?? qualifiedName(table)} fails: ${error.message}`,
        );
      }
    }
    await this.flush();
  }

  async compiled(tasks: readonly Task[]): Promise<void> {
    for (const task of tasks) {
      for (const action of this.actionsFor(task)) {
        if (this.net.add(action)) continue;
        await this.flush();
        if (!this.net.add(action)) await this.rowWriter.apply(action);
      }
      if (task.step.statements) await this.execute(task.step);
    }
    if (this.net.bytes >= MAX_NET_BYTES) await this.flush();
  }

  async flush(): Promise<void> {
    const { net } = this;
    if (net.tables.size === 0) return;
    this.net = new NetChanges();
    await this.bulkWriter.apply(net);
  }

  private actionsFor({ step, mapping, corrects }: Task): Action[] {
    return mapping ? actionsOf(step.change, mapping, this.convert, corrects) : [];
  }

  private async alone(action: Action): Promise<void> {
    await this.flush();
    await this.rowWriter.apply(action);
  }

  private async execute({ statements = [] }: Step): Promise<void> {
    await this.flush();
    for (const statement of statements) await this.rowWriter.execute(statement);
  }
}
