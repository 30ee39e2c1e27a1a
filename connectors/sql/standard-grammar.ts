import { quoted } from "../../src/model/table.js";
import { BadRows, type Grammar, type Join } from "./database.js";

/** What PostgreSQL and DuckDB have in common. `rowId` names a row for the length of a statement. */
export function standardGrammar(
  rowId: readonly string[],
): Pick<Grammar, "quote" | "tableOptions" | "updateJoined" | "deleteJoined" | "whereOne"> {
  const ofJoined = rowId.map((column) => `t.${column}`).join(", ");
  return {
    quote: quoted,
    tableOptions: "",
    updateJoined: ({ table, work, on }: Join, columns) =>
      `UPDATE ${table} t SET ${columns.map((column) => `${column} = w.${column}`).join(", ")} FROM ${work} w WHERE ${on}`,
    deleteJoined: ({ table, work, on }) => `DELETE FROM ${table} t USING ${work} w WHERE ${on}`,
    whereOne(table, work, columns) {
      const hiding = rowId.find((name) => columns.some((column) => column.toLowerCase() === quoted(name)));
      if (hiding)
        throw new BadRows(
          `without a key, its column ${hiding} hides the row's own. Give it a key, or use columns.rename`,
        );
      // Some types have no equality, and others call 1.0 and 1.00 equal.
      const same = columns.map((column) => `CAST(t.${column} AS text) IS NOT DISTINCT FROM CAST(w.${column} AS text)`);
      return `WHERE (${rowId.join(", ")}) = (SELECT ${ofJoined} FROM ${table} t JOIN ${work} w ON ${same.join(" AND ")} LIMIT 1)`;
    },
  };
}
