import type { Row } from "../../src/model/change.js";
import { type Database, listOf } from "./database.js";
import { boundValue, type Link, type Mapping } from "./mapping.js";

/** Temporary tables with some of a table's columns. Each is made once, since DDL takes locks until the commit. */
export class WorkTables {
  private readonly names = new Map<string, string>();

  constructor(private readonly database: Database) {}

  /** Fills one with just these rows, and returns its name. */
  async fill(mapping: Mapping, links: readonly Link[], rows: readonly Row[]): Promise<string> {
    const { database, names } = this;
    const { grammar } = database;
    const columns = links.map(({ column }) => column);
    const select = `SELECT ${listOf(grammar, columns)} FROM ${mapping.sql} LIMIT 0`;
    const identity = `${select} ${columns.map(({ sqlType }) => sqlType)}`;
    const work = names.get(identity) ?? `repcast_work_${names.size}`;
    await database.run(grammar.emptyWork(work, select, names.has(identity)));
    names.set(identity, work);
    await database.load(
      { sql: work, columns },
      rows.map((row) => links.map((link) => boundValue(link, row))),
    );
    return work;
  }
}
