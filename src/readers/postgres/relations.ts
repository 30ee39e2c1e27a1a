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
  /** The partitions whose rows have come under this table, as last described. A row does not say which it is in. */
  private readonly partitions: Map<number, Relation>;
  /** Whether a NULL in this old row is a real one, and not a value that was left out. */
  private isWhole: (old: Row) => boolean;
  private readonly toTextForms: (values: Value[]) => Value[];
  private readonly isKey: readonly boolean[];

  constructor(
    readonly table: TableShape,
    isFull: boolean,
    earlier?: RowReader,
  ) {
    this.partitions = earlier?.partitions ?? new Map();
    this.isWhole = this.partitions.size > 0 ? this.wholenessByPartitions() : () => isFull;
    this.toTextForms = textFormsOf(table);
    this.isKey = table.columns.map((_, index) => table.key.includes(index));
  }

  notePartition(partition: Relation): void {
    this.partitions.set(partition.oid, partition);
    this.isWhole = this.wholenessByPartitions();
  }

  read(message: RowMessage): { old: Row | null; new: Row | null } {
    const row = message.new && this.toTextForms(message.new);
    if (message.tag === "insert") return { old: null, new: row };
    // An update logs no old row if its key is unchanged.
    if (!message.old) return { old: this.isKey.map((isKey, at) => (isKey ? valueAt(row, at) : ABSENT)), new: row };
    const logged = this.toTextForms(message.old);
    const old = this.isWhole(logged) ? logged : logged.map((value) => value ?? ABSENT);
    row?.forEach((value, index) => {
      const before = old[index];
      if (value === UNAVAILABLE && typeof before === "string") row[index] = before;
    });
    return { old, new: row };
  }

  /** A row is whole if every partition is FULL, or if it has a value that none of the others would have logged. */
  private wholenessByPartitions(): (old: Row) => boolean {
    const partial = [...this.partitions.values()].filter(({ isFull }) => !isFull);
    if (partial.length === 0) return () => true;
    const identities = new Set(
      partial.flatMap(({ columns }) => columns.filter((one) => one.isInIdentity).map(({ name }) => name)),
    );
    const isProof = this.table.columns.map(({ name }) => !identities.has(name));
    return (old) => old.some((value, index) => value !== null && isProof[index]);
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
    const sql = `SELECT ${indexColumns("indisprimary")} AS "primaryKey",
      ${indexColumns("(indisprimary OR indisreplident) AND attgenerated <> ''")} AS generated FROM (SELECT $1::oid AS oid) c`;
    const { primaryKey, generated } = await session.row<Record<string, string[] | null>>(sql, [relation.oid]);
    // Part of a key identifies nothing, and the log may leave a generated part out.
    const key = !relation.isFull && identity.length > 0 ? identity : (primaryKey ?? []);
    return [...key, ...(generated ?? [])].every((name) => relation.columns.some((column) => column.name === name))
      ? key
      : [];
  }

  await types.load(relation.columns.map(({ typeOid }) => typeOid));
  const columns = await Promise.all(
    relation.columns.map(async ({ name, typeOid, typeModifier }) => ({
      name,
      type: types.typeOf(typeOid, typeModifier) ?? (await droppedType(typeOid)),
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
