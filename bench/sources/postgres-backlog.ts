import { progress } from "../../tools/servers/process.js";
import type { Defer } from "../measure/cleanup.js";
import { type Layout, POSTGRES_ORDERS } from "./layouts.js";
import { PostgresSource } from "./postgres.js";
import type { Backlog } from "./source.js";

export interface PostgresBacklog extends Backlog {
  readonly layout?: Layout;
  /** Each transaction writes to one table, and the tables take turns. */
  readonly tableCount?: number;
}

function fill({ rows, transactionRows, layout = POSTGRES_ORDERS, tableCount = 1 }: PostgresBacklog): string {
  const select = (low: string): string =>
    `SELECT ${layout.values} FROM generate_series(${low}, least(${low} + ${transactionRows - 1}, ${rows})) n`;
  // EXECUTE plans its statement every time, which is too slow for single rows.
  const insert =
    tableCount === 1
      ? `INSERT INTO orders ${select("low")}`
      : `EXECUTE 'INSERT INTO orders_' || low / ${transactionRows} % ${tableCount} || $q$ ${select("$1")} $q$ USING low`;
  return `DO $$ BEGIN FOR low IN 1..${rows} BY ${transactionRows} LOOP ${insert}; COMMIT; END LOOP; END $$`;
}

export async function postgresWith(backlog: PostgresBacklog, defer: Defer): Promise<PostgresSource> {
  const { rows, layout = POSTGRES_ORDERS, tableCount = 1, isSnapshot = false } = backlog;
  progress(`  writing ${rows} rows to PostgreSQL`);
  const source = await PostgresSource.start(defer);
  const tables = tableCount === 1 ? ["orders"] : Array.from({ length: tableCount }, (_, index) => `orders_${index}`);
  for (const table of tables) await source.database.query(`CREATE TABLE ${table} (${layout.columns})`);
  await source.publish(tables);
  await source.beginHere();
  await source.database.query(fill(backlog));
  if (isSnapshot) {
    // Otherwise the first to read the table would pay for marking its rows as committed.
    await source.database.query("VACUUM (FREEZE, ANALYZE)");
    await source.beginHere();
    source.isSnapshot = true;
  }
  await source.endHere(rows);
  return source;
}
