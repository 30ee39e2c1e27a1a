import { isDeepStrictEqual } from "node:util";
import { Redo } from "../../src/contracts/replica.js";
import { classified, RepcastError } from "../../src/model/errors.js";
import type { Address } from "../../src/model/message.js";
import { perShape, qualifiedName, type TableName, type TableShape } from "../../src/model/table.js";
import { type Database, sqlNameOf, type TargetTable } from "./database.js";
import { counterparts, misfit } from "./fit.js";
import { Mapping } from "./mapping.js";

/** The destination's table cannot take a shape. The message gives the remedy. */
export class Misfit extends Error {}

/** Finds the table for each shape, creates it if it is missing, and gives it the columns that it lacks. */
export class Schema {
  private readonly mappingsOf = perShape(() => new Map<string, Mapping>());
  private readonly tables = new Map<string, TargetTable>();
  private readonly latestShapes = new Map<string, TableShape>();
  /** An address that depends on no row is one object, so most steps need no text to be made of it. */
  private readonly byAddress = new WeakMap<Address, Mapping>();

  constructor(
    private readonly database: Database,
    /** MySQL commits at DDL and DuckDB may fail after it, so it stands outside the transactions. */
    private readonly outsideTransaction: (work: () => Promise<void>) => Promise<void>,
  ) {}

  known(shape: TableShape, address: Address): Mapping | undefined {
    const fixed = this.byAddress.get(address);
    return fixed?.shape === shape ? fixed : this.mappingsOf(shape).get(qualifiedName(this.database.tableAt(address)));
  }

  async lacks(address: Address): Promise<boolean> {
    return (await this.database.describe(this.database.tableAt(address))) === undefined;
  }

  async map(shape: TableShape, address: Address): Promise<Mapping> {
    const { database } = this;
    const name = database.tableAt(address);
    const objection = database.objectionTo(
      name,
      shape.columns.map((column) => column.name),
    );
    if (objection) throw new Misfit(`${qualifiedName(shape)} cannot go to ${qualifiedName(name)}: ${objection}`);
    const pair = `${qualifiedName(shape)} ${qualifiedName(name)}`;
    let table = (await this.look(name)) ?? (await this.changed(name, () => this.create(name, shape)));
    const problem = misfit(shape, table, this.latestShapes.get(pair));
    if (problem) throw new Misfit(problem);
    const narrow = table;
    if (counterparts(shape, table).includes(undefined))
      table = await this.changed(name, () => this.widen(narrow, shape));
    const mapping = new Mapping(shape, table, database.grammar);
    this.latestShapes.set(pair, shape);
    this.mappingsOf(shape).set(qualifiedName(name), mapping);
    this.byAddress.set(address, mapping);
    return mapping;
  }

  /** Someone may have given a table a trigger, a cascade or another type since. All that was derived from it is then void. */
  async look(name: TableName): Promise<TargetTable | undefined> {
    const [table, earlier] = [await this.database.describe(name), this.tables.get(qualifiedName(name))];
    if (earlier && !isDeepStrictEqual(earlier, table)) throw new Redo(`${qualifiedName(name)} has been altered`);
    if (table) this.tables.set(qualifiedName(name), table);
    return table;
  }

  private async changed(name: TableName, change: () => Promise<void>): Promise<TargetTable> {
    await this.outsideTransaction(change);
    this.tables.delete(qualifiedName(name));
    const table = await this.look(name);
    if (!table) throw new Misfit(`the destination's ${qualifiedName(name)} is not a table. Name another with to.table`);
    return table;
  }

  private async create(name: TableName, { columns, key }: TableShape): Promise<void> {
    const { grammar } = this.database;
    const parts = columns.map(
      ({ name, type }, index) =>
        `${grammar.quote(name)} ${grammar.typeFor(type, key.includes(index) ? key.length : 0)}`,
    );
    if (key.length > 0)
      parts.push(`PRIMARY KEY (${key.map((index) => grammar.quote(columns[index]?.name ?? "")).join(", ")})`);
    await this.database.requireSchema(name.schema);
    await this.database.run(
      `CREATE TABLE IF NOT EXISTS ${sqlNameOf(grammar, name)} (${parts.join(", ")}) ${grammar.tableOptions}`,
    );
  }

  private async widen(table: TargetTable, shape: TableShape): Promise<void> {
    const { grammar } = this.database;
    const targets = counterparts(shape, table);
    for (const { name, type } of shape.columns.filter((_, index) => !targets[index])) {
      const sql = `ALTER TABLE ${sqlNameOf(grammar, table)} ADD COLUMN ${grammar.quote(name)} ${grammar.typeFor(type, 0)}`;
      await this.database.run(sql).catch((error: unknown) => {
        const { kind, problem } = classified(error);
        const remedy = `Let the user alter that table, as its owner may, or run there: ${sql};`;
        throw kind === "setup"
          ? new RepcastError(kind, `the new column ${name} cannot be added: ${problem}`, remedy)
          : error;
      });
    }
  }
}
