import { indexOfName, suggest } from "../contracts/spelling.js";
import { RepcastError } from "../model/errors.js";
import { qualifiedName, type TableShape } from "../model/table.js";
import { unquoted } from "./table-pattern.js";

const namesOf = (table: TableShape): string[] => table.columns.map(({ name }) => name);

/** The index of a column, or -1. A name in double quotes is exact; any other may differ in letter case. */
export function findColumn(table: TableShape, name: string): number {
  return /^".+"$/s.test(name) ? namesOf(table).indexOf(unquoted(name)) : indexOfName(name, namesOf(table));
}

/** The index of a column whose real value is needed. */
export function requireColumn(table: TableShape, name: string): number {
  const index = findColumn(table, name);
  if (index < 0) {
    throw new RepcastError(
      "configuration",
      `${qualifiedName(table)} has no column ${name}`,
      suggest(name, namesOf(table)),
    );
  }
  if (table.columns[index]?.masked) {
    const problem = `${name} of ${qualifiedName(table)} was masked when this change was captured`;
    throw new RepcastError("configuration", problem, "Deliver the backlog before you make a rule depend on it.");
  }
  return index;
}
