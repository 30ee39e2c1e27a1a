import type { Row } from "../../src/model/change.js";
import { qualifiedName } from "../../src/model/table.js";
import { BadRows, type Database, type Join } from "./database.js";
import { boundValue, isWhole, type Link, type Mapping } from "./mapping.js";
import type { NetChanges, NetRow, NetTable } from "./net-changes.js";
import type { RowWriter } from "./row-writer.js";
import type { WorkTables } from "./work-tables.js";

/** Fewer rows go sooner one by one. */
const LEAST_BULK_ROWS = 20;

type Write = NonNullable<NetRow["write"]>;

/** Each table after those that it refers to, as far as there is such an order. */
function parentsFirst(tables: ReadonlyMap<string, NetTable>): NetTable[] {
  const [ordered, seen] = [[] as NetTable[], new Set<string>()];
  function visit(name: string): void {
    const table = tables.get(name);
    if (!table || seen.has(name)) return;
    seen.add(name);
    for (const parent of table.mapping.table.parents) visit(qualifiedName(parent));
    ordered.push(table);
  }
  for (const name of tables.keys()) visit(name);
  return ordered;
}

/** Rows that lack the same values share a statement. */
function alike(rows: Iterable<NetRow>, write: Write): Row[][] {
  const groups = new Map<string, Row[]>();
  for (const net of rows) {
    if (net.write !== write) continue;
    const gaps = isWhole(net.row) ? "" : net.row.map((value) => Number(typeof value === "number")).join("");
    if (!groups.get(gaps)?.push(net.row)) groups.set(gaps, [net.row]);
  }
  return [...groups.values()];
}

/** Applies net changes: deletes from children to parents, and then the rest from parents to children. */
export class BulkWriter {
  constructor(
    private readonly database: Database,
    private readonly workTables: WorkTables,
    private readonly rowWriter: RowWriter,
  ) {}

  async apply({ tables }: NetChanges): Promise<void> {
    const ordered = parentsFirst(tables);
    for (const { mapping, isTruncated, rows } of ordered.toReversed()) {
      if (isTruncated) await this.rowWriter.apply({ kind: "truncate", mapping });
      await this.delete(
        mapping,
        [...rows.values()].filter(({ deletes }) => deletes).map(({ row }) => row),
      );
    }
    for (const { mapping, rows } of ordered) {
      for (const write of ["update", "correct", "insert"] as const) {
        for (const group of alike(rows.values(), write)) await this.write(mapping, write, group);
      }
    }
  }

  private async delete(mapping: Mapping, rows: readonly Row[]): Promise<void> {
    const { database } = this;
    if (rows.length >= LEAST_BULK_ROWS)
      await database.run(database.grammar.deleteJoined(await this.join(mapping, [], rows)));
    else for (const old of rows) await this.rowWriter.apply({ kind: "delete", mapping, old });
  }

  private async write(mapping: Mapping, kind: Write, rows: readonly Row[]): Promise<void> {
    const [first = []] = rows;
    const links = mapping.given(first);
    if (rows.length < LEAST_BULK_ROWS) {
      for (const row of rows) await this.rowWriter.apply({ kind, mapping, old: row, row });
    } else if (kind === "insert") {
      const values = rows.map((row) => links.map((link) => boundValue(link, row)));
      await this.database.load({ sql: mapping.sql, columns: links.map(({ column }) => column) }, values);
    } else {
      const join = await this.join(mapping, links, rows);
      const found = await this.update(join, mapping.updated(first, false));
      if (kind === "update" && (found ?? rows.length) !== rows.length)
        throw new BadRows(`${mapping.name} lacks rows that are updated`);
      if (kind === "correct" && found !== rows.length && isWhole(first)) await this.insertMissing(join, links);
    }
  }

  private async join(mapping: Mapping, links: readonly Link[], rows: readonly Row[]): Promise<Join> {
    const on = mapping.key.map(({ sql }) => `t.${sql} = w.${sql}`).join(" AND ");
    return {
      table: mapping.sql,
      on,
      work: await this.workTables.fill(mapping, [...new Set([...mapping.key, ...links])], rows),
    };
  }

  /** How many rows it found. Undefined if there is nothing to set. */
  private async update(join: Join, links: readonly Link[]): Promise<number | undefined> {
    const { database } = this;
    return links.length > 0
      ? database.run(
          database.grammar.updateJoined(
            join,
            links.map(({ sql }) => sql),
          ),
        )
      : undefined;
  }

  private async insertMissing({ table, work, on }: Join, links: readonly Link[]): Promise<void> {
    const columns = links.map(({ sql }) => sql).join(", ");
    await this.database.run(`INSERT INTO ${table} (${columns}) ${this.database.grammar.insertOptions}
      SELECT ${columns} FROM ${work} w WHERE NOT EXISTS (SELECT 1 FROM ${table} t WHERE ${on})`);
  }
}
