import { randomUUID } from "node:crypto";
import type { Mark } from "../../src/contracts/connector.js";
import { Redo } from "../../src/contracts/replica.js";
import { type Bound, type Database, sqlNameOf } from "./database.js";

/** A subscription's row in the destination. It has the mark, and names the one connection that may move it. */
export class Checkpoint {
  /** What the source committed before this time is applied with autocorrection. */
  correctsUntil = "";
  private readonly table: string;
  private readonly writer = randomUUID();
  private token = "";
  private snapshots?: string;

  constructor(
    private readonly database: Database,
    private readonly name: string,
  ) {
    this.table = sqlNameOf(database.grammar, database.checkpoints);
  }

  /** Waits for a transaction that an earlier writer has open, and shuts that writer out. */
  async claim(): Promise<Mark | undefined> {
    const { database, table, name, writer } = this;
    if (!(await database.describe(database.checkpoints))) await this.create();
    if (!(await this.run(`UPDATE ${table} SET writer = ? WHERE subscription = ?`, writer, name)))
      await this.run(`INSERT INTO ${table} (subscription, writer, token) VALUES (?, ?, ?)`, name, writer, randomUUID());
    const select = `SELECT token, corrects_until, progress, snapshots FROM ${table} WHERE subscription = ?`;
    const [[token, correctsUntil, progress, snapshots] = []] = await database.rows(this.numbered(select), [name]);
    this.token = token ?? "";
    this.correctsUntil = correctsUntil ?? "";
    return progress ? { progress, snapshots: snapshots ?? "" } : undefined;
  }

  /** The row is a transaction's first write: its lock keeps other writers out, and a reader knows the transaction by it. */
  async begin(): Promise<void> {
    await this.database.begin(this.token);
    const sql = `UPDATE ${this.table} SET commits = commits + 1 WHERE subscription = ? AND writer = ?`;
    if (!(await this.run(sql, this.name, this.writer))) throw new Redo("another writer has had the checkpoint");
  }

  async store({ progress, snapshots }: Mark): Promise<void> {
    await this.set(snapshots === this.snapshots ? { progress } : { progress, snapshots });
    this.snapshots = snapshots;
  }

  correctUntil(time: string): Promise<void> {
    return this.set({ corrects_until: time });
  }

  private async set(values: Readonly<Record<string, string>>): Promise<void> {
    const assignments = Object.keys(values).map((column) => `${column} = ?`);
    await this.run(
      `UPDATE ${this.table} SET ${assignments.join(", ")} WHERE subscription = ?`,
      ...Object.values(values),
      this.name,
    );
  }

  private async create(): Promise<void> {
    const { database } = this;
    const { name, text } = database.checkpointTypes;
    await database.requireSchema(database.checkpoints.schema);
    await database.run(`CREATE TABLE IF NOT EXISTS ${this.table} (subscription ${name} PRIMARY KEY,
      writer ${text} NOT NULL, token ${text} NOT NULL, commits bigint NOT NULL DEFAULT 0, corrects_until ${text},
      progress ${text}, snapshots ${text}) ${database.grammar.tableOptions}`);
  }

  private numbered(sql: string): string {
    const [head = "", tail = ""] = sql.split(this.table);
    let position = 0;
    return head + this.table + tail.replaceAll("?", () => this.database.grammar.placeholder(++position));
  }

  private async run(sql: string, ...values: Bound[]): Promise<boolean> {
    return (await this.database.run(this.numbered(sql), values)) > 0;
  }
}
