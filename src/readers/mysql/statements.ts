import type { TableName } from "../../model/table.js";
import type { Query } from "./query-event.js";
import { Tokens } from "./sql-tokens.js";

/** What a logged statement means for the rows. Only its head is read: no table's definition comes from here. */
export type Statement =
  | { readonly kind: "begin" | "commit" | "rollback" | "other" }
  | { readonly kind: "savepoint" | "rollbackTo" | "xaCommit" | "xaRollback"; readonly name: string }
  | { readonly kind: "truncate"; readonly table: TableName }
  | { readonly kind: "partitions" | "createTemporary" | "dropTemporary"; readonly tables: readonly TableName[] }
  /** A write that was logged as text. It changed some of these tables. */
  | { readonly kind: "write"; readonly tables: readonly TableName[] }
  /** A call of a stored function that wrote, logged as text. */
  | { readonly kind: "call"; readonly routine: TableName };

const OTHER: Statement = { kind: "other" };
const MODIFIERS = ["LOW_PRIORITY", "DELAYED", "HIGH_PRIORITY", "QUICK", "IGNORE"];
const BEFORE_TABLE = [",", "(", "FROM", "JOIN", "STRAIGHT_JOIN", "USING"];

/** One name for a prepared transaction, whether it comes from a statement or an event. */
export const xaName = (global: string, branch: string, format: number): string =>
  `X'${global.toLowerCase()}',X'${branch.toLowerCase()}',${format}`;

function readTable(tokens: Tokens, schema: string): TableName {
  const first = tokens.take()?.name ?? "";
  return tokens.skip(".") ? { schema: first, name: tokens.take()?.name ?? "" } : { schema, name: first };
}

/** Every table that is named before one of `ends`. In a join, that includes some which are only read. */
function readTableList(tokens: Tokens, schema: string, ends: readonly string[]): TableName[] {
  const tables: TableName[] = [];
  tokens.skip(...MODIFIERS);
  for (let isDue = true; tokens.next && !(tokens.next.depth === 0 && ends.includes(tokens.next.word)); ) {
    const precedesTable = BEFORE_TABLE.includes(tokens.next.word);
    if (isDue && !precedesTable) tables.push(readTable(tokens, schema));
    else tokens.take();
    isDue = precedesTable;
  }
  return tables;
}

/** What comes before FROM, or before a USING that starts the join, may be aliases. */
function readDeleted(tokens: Tokens, schema: string): TableName[] {
  const ends = ["WHERE", "ORDER", "LIMIT", "RETURNING"];
  tokens.seek("FROM");
  const first = readTableList(tokens, schema, [...ends, "USING"]);
  if (!tokens.skip("USING")) return first;
  return [...(tokens.next?.word === "(" ? first : []), ...readTableList(tokens, schema, ends)];
}

function readCreate(tokens: Tokens, schema: string): Statement {
  tokens.skip("OR", "REPLACE");
  const isTemporary = tokens.skip("TEMPORARY");
  if (!tokens.skip("TABLE")) return OTHER;
  tokens.skip("IF", "NOT", "EXISTS");
  const table = readTable(tokens, schema);
  if (isTemporary) return { kind: "createTemporary", tables: [table] };
  for (let token = tokens.take(); token; token = tokens.take()) {
    // In row format, the rows of CREATE TABLE ... SELECT follow, and the statement ends in START TRANSACTION.
    if (token.word === "START" && tokens.skip("TRANSACTION")) return { kind: "begin" };
    const givesRows = token.word === "VALUES" ? !tokens.skip("LESS", "IN") : ["SELECT", "TABLE"].includes(token.word);
    if (givesRows) return { kind: "write", tables: [table] };
  }
  return OTHER;
}

function readAlter(tokens: Tokens, schema: string): Statement {
  tokens.skip("ONLINE", "IGNORE");
  if (!tokens.skip("TABLE")) return OTHER;
  tokens.skip("IF", "EXISTS");
  const table = readTable(tokens, schema);
  while (tokens.seek("TRUNCATE", "DROP", "EXCHANGE", "CONVERT")) {
    tokens.take();
    if (!tokens.skip("PARTITION", "TABLE")) continue;
    const partner = tokens.seek("TABLE") && tokens.take() ? [readTable(tokens, schema)] : [];
    return { kind: "partitions", tables: [table, ...partner] };
  }
  return OTHER;
}

function readXa(tokens: Tokens, sql: string): Statement {
  if (tokens.skip("START", "BEGIN")) return { kind: "begin" };
  const [, global = "", branch = "", format] = /X'(\w*)',X'(\w*)',(\d+)/i.exec(sql) ?? [];
  const name = xaName(global, branch, Number(format));
  if (tokens.skip("COMMIT")) return { kind: "xaCommit", name };
  return tokens.skip("ROLLBACK") ? { kind: "xaRollback", name } : OTHER;
}

export function classify(query: Query): Statement {
  if (query.sql === "BEGIN") return { kind: "begin" };
  const { schema } = query;
  const tokens = new Tokens(query);
  // The server compares these names without their case and accents.
  const savepoint = (): string => (tokens.take()?.name ?? "").normalize("NFD").replace(/\p{M}/gu, "").toLowerCase();
  // MariaDB's SET STATEMENT ... FOR and ANALYZE run the statement that follows, as WITH does.
  if (tokens.skip("SET") && !(tokens.skip("STATEMENT") && tokens.seek("FOR") && tokens.take())) return OTHER;
  if (tokens.skip("WITH", "ANALYZE")) tokens.seek("UPDATE", "DELETE", "TABLE", "TABLES");
  switch (tokens.take()?.word) {
    case "COMMIT":
      return { kind: "commit" };
    case "ROLLBACK":
      return tokens.skip("TO") ? { kind: "rollbackTo", name: savepoint() } : { kind: "rollback" };
    case "SAVEPOINT":
      return { kind: "savepoint", name: savepoint() };
    case "XA":
      return readXa(tokens, query.sql);
    case "TRUNCATE":
      tokens.skip("TABLE");
      return { kind: "truncate", table: readTable(tokens, schema) };
    case "INSERT":
    case "REPLACE":
      tokens.skip(...MODIFIERS, "INTO");
      return { kind: "write", tables: [readTable(tokens, schema)] };
    case "LOAD":
      tokens.seek("INTO");
      tokens.skip("INTO", "TABLE");
      return { kind: "write", tables: [readTable(tokens, schema)] };
    case "UPDATE":
      return { kind: "write", tables: readTableList(tokens, schema, ["SET"]) };
    case "DELETE":
      return { kind: "write", tables: readDeleted(tokens, schema) };
    case "SELECT":
    case "DO":
      return { kind: "call", routine: readTable(tokens, schema) };
    case "CREATE":
      return readCreate(tokens, schema);
    case "DROP":
      if (!tokens.skip("TEMPORARY")) return OTHER;
      tokens.skip("TABLE", "IF", "EXISTS");
      return { kind: "dropTemporary", tables: readTableList(tokens, schema, []) };
    case "ALTER":
      return readAlter(tokens, schema);
    default:
      return OTHER;
  }
}
