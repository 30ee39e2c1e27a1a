import type { Log } from "../../contracts/log.js";
import type { ChangeSink } from "../../contracts/reader.js";
import type { Operation } from "../../model/change.js";
import { RepcastError } from "../../model/errors.js";
import { qualifiedName, type TableName } from "../../model/table.js";
import type { Statement } from "./statements.js";

/** No pattern takes the server's own tables. */
const SYSTEM_SCHEMAS = ["mysql", "sys", "performance_schema", "information_schema"];
const NOTHING: ReadonlySet<Operation> = new Set();

function statementFormat(subject: string): RepcastError {
  return new RepcastError(
    "integrity",
    `${subject} was logged as a statement, without its rows, by a session whose binlog_format was not ROW`,
    "Make every session use binlog_format = ROW.",
  );
}

/** Which of the log's tables matter, and what a statement about them means. */
export class Scope {
  private readonly warned = new Set<string>();

  constructor(
    private readonly sink: ChangeSink,
    /** The schemas that have subscribed tables. */
    private readonly schemas: readonly string[],
    /** Whether the server keeps table names in lower case, however a statement spells them. */
    private readonly foldsCase: boolean,
    private readonly log: Log,
  ) {}

  wants(table: TableName): ReadonlySet<Operation> {
    return SYSTEM_SCHEMAS.includes(table.schema) ? NOTHING : this.sink.wants(table);
  }

  /** The table that a statement means by a name. */
  named({ schema, name }: TableName): TableName {
    return this.foldsCase ? { schema: schema.toLowerCase(), name: name.toLowerCase() } : { schema, name };
  }

  /** Throws if the statement changed subscribed rows that the log does not give. */
  judge(statement: Statement): void {
    if (statement.kind === "partitions" && this.wants(this.named(statement.table)).size > 0) {
      this.log.warn(`a partition of ${qualifiedName(statement.table)} was emptied or moved, and no message says so`);
    }
    if (statement.kind === "call" && this.schemas.includes(this.named(statement.routine).schema)) {
      throw statementFormat(`a call of the function ${qualifiedName(statement.routine)}`);
    }
    if (statement.kind !== "write") return;
    const tables = statement.tables.map((table) => this.named(table));
    const wanted = tables.find((table) => this.wants(table).size > 0);
    if (wanted) throw statementFormat(`a write to ${qualifiedName(wanted)}`);
    const neighbour = tables.find(({ schema }) => this.schemas.includes(schema) && !this.warned.has(schema));
    if (!neighbour) return;
    this.warned.add(neighbour.schema);
    this.log.warn(
      `a write to ${qualifiedName(neighbour)} was logged as a statement. Nobody subscribes to it, but if it is a ` +
        "view, or has triggers, what it changed elsewhere is not sent",
    );
  }
}
