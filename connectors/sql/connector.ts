import type { Connector, ConnectorContext, Journal, Mark, Receipt } from "../../src/contracts/connector.js";
import { type Manner, Redo, Rejection, type Replica } from "../../src/contracts/replica.js";
import { RepcastError } from "../../src/model/errors.js";
import type { Address, Message } from "../../src/model/message.js";
import { qualifiedName } from "../../src/model/table.js";
import { timeTextOf } from "../../src/model/text-forms.js";
import type { Step, Work } from "../../src/model/work.js";
import { Applier, type Task } from "./applier.js";
import { Checkpoint } from "./checkpoint.js";
import { BadRows, type Database } from "./database.js";
import type { Mapping } from "./mapping.js";
import { Misfit, Schema } from "./schema.js";
import type { Target } from "./target.js";

/** The larger a group, the more of its changes cancel out. Its rows may keep all the text that they came with. */
const PACE = { bytes: 64 * 2 ** 20, withinMs: 5000 };
/** No more is held to see whether a group stays small. */
const MAX_HELD_BYTES = 4 * 2 ** 20;
/** How far the source's clock may be ahead of that of a repair. */
const CLOCK_MARGIN_MS = 60_000;

const STRICTLY_IN_ORDER: Manner = { isInOrder: true, isUnsettled: () => false };

/** What has been written since the last commit. */
interface Group {
  readonly first: number;
  last: number;
  /** Not applied yet. */
  held: { readonly transaction: number; readonly tasks: readonly Task[] }[];
  changes: number;
  bytes: number;
  /** Of `bytes`, how many had come when the net changes were last applied. */
  flushedBytes: number;
  isCompiled: boolean;
  /** The tables whose definitions it has read again. */
  readonly looked: Set<Mapping>;
}

/** Applies whole source transactions, in one transaction with the mark. A small group goes in the order of the log. */
export class SqlConnector implements Connector, Journal {
  readonly journal: Journal = this;
  readonly isAtomic = true;
  readonly atomicBytes = Number.POSITIVE_INFINITY;
  readonly pace = PACE;
  readonly replica: Replica;
  private readonly target: Target;
  private readonly name: string;
  private readonly checkpoint: Checkpoint;
  private readonly schema: Schema;
  private readonly applier: Applier;
  private group?: Group;
  private hasBegun = false;
  private hasApplied = false;

  constructor(
    private readonly database: Database,
    { target, onceKey = "" }: Pick<ConnectorContext<unknown, Target>, "target" | "onceKey">,
  ) {
    this.target = target;
    this.name = onceKey;
    this.checkpoint = new Checkpoint(database, onceKey);
    this.schema = new Schema(database, (work) => this.outsideTransaction(work));
    this.applier = new Applier(database, target.convert);
    this.replica = {
      tableAt: (address) => database.tableAt(address),
      read: (table, from, limit) => database.read(table, from, limit),
      lookUp: (table, columns, keys) => database.lookUp(table, columns, keys),
      repair: (steps) => this.repair(steps),
    };
  }

  async recover(): Promise<Mark | undefined> {
    await this.database.evict(this.name);
    return this.checkpoint.claim();
  }

  async write(messages: readonly Message[], manner = STRICTLY_IN_ORDER): Promise<Receipt> {
    for (const { work } of messages) if (work) await this.hold(work, manner);
    const { group, target } = this;
    const isInOrder = manner.isInOrder || !target.compile;
    if (group && !isInOrder) group.isCompiled ||= group.changes > target.compileAbove || group.bytes > MAX_HELD_BYTES;
    if (group && (isInOrder || group.isCompiled)) await this.blaming(group, () => this.applyHeld(group));
    return { settled: messages.length, refusals: [] };
  }

  async commit(mark: Mark): Promise<void> {
    const { group } = this;
    await this.blaming(group, async () => {
      await this.begin();
      if (group) await this.applyHeld(group);
      await this.applier.flush();
      await this.checkpoint.store(mark);
      await this.end();
    });
    this.hasApplied ||= group !== undefined;
    this.group = undefined;
  }

  async sizeLimit(): Promise<number> {
    return Number.POSITIVE_INFINITY;
  }

  async verify(address: Address): Promise<void> {
    const { database } = this;
    const table = database.tableAt(address);
    const objection = database.objectionTo(table, []);
    if (objection) throw new RepcastError("configuration", `${qualifiedName(table)} cannot be loaded: ${objection}`);
    for (const one of [database.checkpoints, table])
      await database.requireRights(one, Boolean(await database.describe(one)));
  }

  close(): Promise<void> {
    return this.database.close();
  }

  private async hold({ transaction, commitTime, steps, bytes, fault }: Work, manner: Manner): Promise<void> {
    const alone = { first: transaction, last: transaction, wereCompiled: false };
    if (fault) throw new Rejection(fault, alone);
    // The texts of two times within one second may sort either way, which the margin allows for.
    const correctsAll = this.target.autocorrection || commitTime < this.checkpoint.correctsUntil;
    const tasks = await this.tasksOf(steps, (step) => correctsAll || manner.isUnsettled(step.change.table)).catch(
      (error: unknown) => {
        throw error instanceof Misfit ? new Rejection(error.message, { ...alone, suspends: true }) : error;
      },
    );
    this.group ??= {
      first: transaction,
      last: transaction,
      held: [],
      changes: 0,
      bytes: 0,
      flushedBytes: 0,
      isCompiled: false,
      looked: new Set(),
    };
    this.group.held.push({ transaction, tasks });
    this.group.last = transaction;
    this.group.changes += steps.length;
    this.group.bytes += bytes;
  }

  private async tasksOf(steps: readonly Step[], corrects: (step: Step) => boolean): Promise<Task[]> {
    const { schema } = this;
    const tasks: Task[] = [];
    for (const step of steps) {
      const { change, address, statements } = step;
      // A delete or a truncate from a bus may not have the columns that a new table needs.
      if (!statements && !change.new && !schema.known(change.table, address) && (await schema.lacks(address))) continue;
      const mapping = statements
        ? undefined
        : (schema.known(change.table, address) ?? (await schema.map(change.table, address)));
      tasks.push({ step, mapping, corrects: corrects(step) });
    }
    return tasks;
  }

  private async applyHeld(group: Group): Promise<void> {
    await this.begin();
    for (const { transaction, tasks } of group.held.splice(0)) {
      if (group.isCompiled) await this.compile(tasks, group);
      else
        await this.blaming({ first: transaction, last: transaction, isCompiled: false }, () =>
          this.applier.inOrder(tasks),
        );
    }
    // One transaction may be of any size.
    if (group.bytes - group.flushedBytes < PACE.bytes) return;
    group.flushedBytes = group.bytes;
    await this.applier.flush();
  }

  /** What may be merged depends on a table's triggers and cascades as they are now. */
  private async compile(tasks: readonly Task[], { looked }: Group): Promise<void> {
    for (const { mapping } of tasks) {
      if (!mapping || looked.has(mapping)) continue;
      looked.add(mapping);
      await this.schema.look(mapping.table);
    }
    await this.applier.compiled(tasks);
  }

  private async blaming(
    suspects: Pick<Group, "first" | "last" | "isCompiled"> | undefined,
    work: () => Promise<void>,
  ): Promise<void> {
    try {
      await work();
    } catch (error) {
      if (!(error instanceof BadRows) || !suspects) throw error;
      if (this.hasApplied && !suspects.isCompiled)
        throw new Redo("it may have failed for what this connection knows of a table");
      throw new Rejection(error.message, {
        first: suspects.first,
        last: suspects.last,
        wereCompiled: suspects.isCompiled,
      });
    }
  }

  private async begin(): Promise<void> {
    if (!this.hasBegun) await this.checkpoint.begin();
    this.hasBegun = true;
  }

  private async end(): Promise<void> {
    await this.database.commit();
    this.hasBegun = false;
  }

  private async outsideTransaction(work: () => Promise<void>): Promise<void> {
    if (this.hasBegun) await this.database.rollBack();
    await work();
    if (this.hasBegun) throw new Redo("a table had to be created or altered");
  }

  /** Taking the checkpoint makes a running agent read it again, and so learn that rows may be ahead of its log. */
  private async repair(steps: readonly Step[]): Promise<void> {
    try {
      const tasks = await this.tasksOf(steps, () => true);
      await this.checkpoint.claim();
      await this.begin();
      await this.checkpoint.correctUntil(timeTextOf((Date.now() + CLOCK_MARGIN_MS) * 1000));
      await this.applier.inOrder(tasks);
      await this.end();
    } catch (error) {
      await this.database.rollBack().catch(() => undefined);
      this.hasBegun = false;
      if (error instanceof Misfit) throw new RepcastError("setup", error.message);
      const remedy = "Mend that, or if it needs a row of another table, run the repair again.";
      throw error instanceof BadRows
        ? new RepcastError("setup", error.message.replace(/^the snapshot/, "the repair"), remedy)
        : error;
    }
  }
}
