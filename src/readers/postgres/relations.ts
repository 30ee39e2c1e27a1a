import { ABSENT, type Row, UNAVAILABLE, type Value, valueAt } from "../../model/change.js";
import { type ColumnType, qualifiedName, type TableShape } from "../../model/table.js";
import { FROM_SQL_TEXT } from "../../model/text-forms.js";
import { indexColumns } from "./catalog.js";
import { type Relation, type RowMessage, undecodable } from "./pgoutput.js";
import type { Session } from "./session.js";
import type { TypeCatalog } from "./types.js";

/** Makes a function that turns a row, in place, from the server's output into text forms. */
export function textFormsOf(table: TableShape): (values: Value[]) => Value[] {
  const conversions = table.columns.flatMap(({ type }, index) => {
    const convert = FROM_SQL_TEXT[type.kind];
    return convert ? [{ index, convert }] : [];
  });
  return (values) => {
    if (values.length !== table.columns.length) throw undecodable(`a row does not fit ${qualifiedName(table)}`);
    for (const { index, convert } of conversions) {
      const value = values[index];
      if (typeof value === "string") values[index] = convert(value);
    }
    return values;
  };
}

/** Reads the rows of one table, as the log last described it. */
export class RowReader {
  /**
   * Which partitions have been FULL, among those whose rows came under this table. A row does not say where it was
   * stored, so a NULL in an old row is believed only while all of them are.
   */
  private readonly partitions: Map<number, boolean>;
  private logsWholeRows: boolean;
  private readonly toTextForms: (values: Value[]) => Value[];
  private readonly isKey: readonly boolean[];

  constructor(
    readonly table: TableShape,
    isFull: boolean,
    earlier?: RowReader,
  ) {
    this.partitions = earlier?.partitions ?? new Map();
    this.logsWholeRows = this.partitions.size > 0 ? this.allPartitionsAreFull() : isFull;
    this.toTextForms = textFormsOf(table);
    this.isKey = table.columns.map((_, index) => table.key.includes(index));
  }

  notePartition({ oid, isFull }: Relation): void {
    this.partitions.set(oid, isFull);
    this.logsWholeRows = this.allPartitionsAreFull();
  }

  read(message: RowMessage): { old: Row | null; new: Row | null } {
    const row = message.new && this.toTextForms(message.new);
    if (message.tag === "insert") return { old: null, new: row };
    // An update logs no old row if its key is unchanged.
    if (!message.old) return { old: this.isKey.map((isKey, at) => (isKey ? valueAt(row, at) : ABSENT)), new: row };
    const logged = this.toTextForms(message.old);
    const old = this.logsWholeRows ? logged : logged.map((value) => value ?? ABSENT);
    row?.forEach((value, index) => {
      const before = old[index];
      if (value === UNAVAILABLE && typeof before === "string") row[index] = before;
    });
    return { old, new: row };
  }

  private allPartitionsAreFull(): boolean {
    return ![...this.partitions.values()].includes(false);
  }
}

export interface TypeName {
  readonly isBuiltIn: boolean;
  readonly name: string;
}

/** Completes the log's description of a table with what only the catalog knows. */
export async function shapeOf(
  relation: Relation,
  /** The log's names for the base types of its columns, which serve where a type has since been dropped. */
  typeNames: ReadonlyMap<number, TypeName>,
  { session, types }: { readonly session: Session; readonly types: TypeCatalog },
): Promise<TableShape> {
  async function droppedType(oid: number): Promise<ColumnType> {
    const { isBuiltIn = false, name = "unknown" } = typeNames.get(oid) ?? {};
    return (isBuiltIn && types.typeOf((await types.builtIn(name)) ?? 0)) || { kind: "other", name };
  }

  async function keyNames(): Promise<string[]> {
    const identity = relation.columns.filter(({ isInIdentity }) => isInIdentity).map(({ name }) => name);
    if (!relation.isFull && identity.length > 0) return identity;
    const sql = `SELECT ${indexColumns("indisprimary")} AS names FROM (SELECT $1::oid AS oid) c`;
    const { names } = await session.row<{ names: string[] | null }>(sql, [relation.oid]);
    return names?.every((name) => relation.columns.some((column) => column.name === name)) ? names : [];
  }

  await types.load(relation.columns.map(({ typeOid }) => typeOid));
  const columns = await Promise.all(
    relation.columns.map(async ({ name, typeOid }) => ({
      name,
      type: types.typeOf(typeOid) ?? (await droppedType(typeOid)),
    })),
  );
  const key = await keyNames();
  return {
    database: session.config.database,
    schema: relation.schema,
    name: relation.name,
    columns,
    key: columns.flatMap(({ name }, index) => (key.includes(name) ? [index] : [])),
  };
}
