import type { Row, Transaction, Value } from "../../model/change.js";
import { type ColumnType, TEXT } from "../../model/table.js";

/** What differs from one message to the next. Everything else is settled when a template is compiled. */
export interface Input {
  readonly id: string;
  readonly transaction: Transaction;
  readonly key: string | null;
  readonly old: Row | null;
  readonly new: Row | null;
  readonly part?: number;
  readonly isLastPart?: boolean;
}

export interface ValueTerm {
  readonly kind: "value";
  readonly type: ColumnType;
  /** Present when the value is the same for every message. */
  readonly constant?: Value;
  /** The name of a source, schema or table, rather than data. */
  readonly isName?: boolean;
  read(input: Input): Value;
}

export interface RecordTerm {
  readonly kind: "record";
  /** False for a row image that the operation does not have. */
  readonly exists: boolean;
  readonly fields: ReadonlyMap<string, Term>;
  /** Set on a row image: the table whose columns the fields are. */
  readonly table?: string;
  /** Stands for every field while a template is checked without a table. */
  readonly anyField?: Term;
}

export interface ListTerm {
  readonly kind: "list";
  readonly items: readonly Term[];
}

/** What a name in a template stands for. */
export type Term = ValueTerm | RecordTerm | ListTerm;

export const BOOLEAN: ColumnType = { kind: "boolean", name: "boolean" };
export const INTEGER: ColumnType = { kind: "integer", name: "integer" };
export const JSON_TEXT: ColumnType = { kind: "json", name: "json" };

export function constant(value: Value, type: ColumnType = TEXT): ValueTerm {
  return { kind: "value", type, constant: value, read: () => value };
}

export function variable(read: (input: Input) => Value, type: ColumnType = TEXT): ValueTerm {
  return { kind: "value", type, read };
}

export const flag = (truth: boolean): ValueTerm => constant(truth ? "true" : "false", BOOLEAN);

export function record(fields: Readonly<Record<string, Term>>): RecordTerm {
  return { kind: "record", exists: true, fields: new Map(Object.entries(fields)) };
}

/** A function of one value, worked out at once if that value is constant. */
export function derived(from: ValueTerm, type: ColumnType, derive: (value: Value) => Value): ValueTerm {
  if (from.constant !== undefined) return constant(derive(from.constant), type);
  const { read } = from;
  return variable((input) => derive(read(input)), type);
}

/** As a boolean. Any value is true, 0 and the empty text too, except false itself. */
export function truthOf(term: Term): ValueTerm {
  if (term.kind === "record") return flag(term.exists);
  if (term.kind === "list") return flag(term.items.length > 0);
  if (term.type === BOOLEAN) return term;
  const falseText = term.type.kind === "boolean" ? "false" : undefined;
  return derived(term, BOOLEAN, (value) => (typeof value === "string" && value !== falseText ? "true" : "false"));
}
