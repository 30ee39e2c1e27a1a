import { type Row, rowTooLarge, type Value } from "../../../model/change.js";
import { RepcastError } from "../../../model/errors.js";
import { qualifiedName } from "../../../model/table.js";
import { inflated } from "./compression.js";
import { Fields, undecodable, type ValueReader } from "./fields.js";
import { changedJsonText } from "./json-changes.js";
import type { LoggedTable } from "./table-map.js";

type RowOperation = "insert" | "update" | "delete";

interface Format {
  readonly op: RowOperation;
  readonly hasExtraData?: boolean;
  readonly isCompressed?: boolean;
  readonly isPartial?: boolean;
}

const family = (first: number, traits: Omit<Format, "op">): [number, Format][] =>
  (["insert", "update", "delete"] as const).map((op, index) => [first + index, { op, ...traits }]);

const FORMATS: ReadonlyMap<number, Format> = new Map([
  ...family(23, {}),
  ...family(30, { hasExtraData: true }),
  [39, { op: "update", hasExtraData: true, isPartial: true }],
  ...family(166, { isCompressed: true }),
  ...family(169, { hasExtraData: true, isCompressed: true }),
]);

/** By event type. */
export const ROW_EVENTS: ReadonlyMap<number, RowOperation> = new Map([...FORMATS].map(([type, { op }]) => [type, op]));

const PARTIAL_JSON = 1;

const isSet = (buffer: Buffer, bitmap: number, index: number): boolean =>
  ((buffer[bitmap + (index >> 3)] ?? 0) & (1 << (index & 7))) !== 0;
const skipBitmap = (fields: Fields, bits: number): number => fields.skip((bits + 7) >> 3);

function requireFullImage(fields: Fields, count: number): void {
  const present = skipBitmap(fields, count);
  for (let index = 0; index < count; index++) {
    if (isSet(fields.buffer, present, index)) continue;
    const remedy =
      "Set binlog_row_image = FULL on the server and in every session that writes. This row cannot be read.";
    throw new RepcastError("integrity", "a row was logged without some of its columns", remedy);
  }
}

/** Checks what precedes the rows, and returns where they are. */
function openRows(format: Format, body: Buffer, { readers }: LoggedTable): Fields {
  const fields = new Fields(body);
  const tableIdAndFlagsBytes = 8;
  fields.skip(tableIdAndFlagsBytes);
  // This length counts its own two bytes.
  if (format.hasExtraData) fields.skip(fields.uint(2) - 2);
  if (fields.packed() !== readers.length) throw undecodable("a row and its table differ in their number of columns");
  requireFullImage(fields, readers.length);
  if (format.op === "update") requireFullImage(fields, readers.length);
  return format.isCompressed ? new Fields(inflated(fields.rest())) : fields;
}

function readImage(fields: Fields, { table }: LoggedTable, readers: readonly ValueReader[]): Row {
  const nulls = skipBitmap(fields, readers.length);
  const row = new Array<Value>(readers.length);
  for (let index = 0; index < readers.length; index++)
    row[index] = isSet(fields.buffer, nulls, index) ? null : (readers[index] as ValueReader)(fields);
  if (row.length > table.columns.length) row.length = table.columns.length;
  return row;
}

/** The new image may give a JSON column as changes, which apply to the old image's document. */
function readPartialUpdate(fields: Fields, logged: LoggedTable): [Row, Row] {
  const documents = new Map<number, Buffer>();
  const readers = logged.readers.slice();
  for (const column of logged.jsonColumns) {
    const read = logged.readers[column] as ValueReader;
    readers[column] = () => {
      const start = fields.at + 4;
      const text = read(fields);
      documents.set(column, fields.buffer.subarray(start, fields.at));
      return text;
    };
  }
  const old = readImage(fields, logged, readers);
  const options = fields.packed();
  if (options > PARTIAL_JSON) throw undecodable(`an update has the unknown options ${options}`);
  if (options === PARTIAL_JSON) {
    const partial = skipBitmap(fields, logged.jsonColumns.length);
    logged.jsonColumns.forEach((column, index) => {
      if (!isSet(fields.buffer, partial, index)) return;
      readers[column] = () => changedJsonText(documents.get(column), new Fields(fields.bytes(fields.uint(4))));
    });
  }
  return [old, readImage(fields, logged, readers)];
}

const isStringTooLong = (error: unknown): boolean =>
  error instanceof Error && /^(Invalid string length|Cannot create a string longer)/.test(error.message);

function explained(error: unknown, { table }: LoggedTable, bytes: number): unknown {
  if (isStringTooLong(error)) return rowTooLarge(`a row of ${qualifiedName(table)}`, Math.max(bytes, 2 ** 29));
  return error instanceof RepcastError ? error.at(qualifiedName(table)) : error;
}

/** `body` is an event without its header and checksum. What `emit` throws passes through as it is. */
export function readRows(
  type: number,
  body: Buffer,
  table: LoggedTable,
  emit: (old: Row | null, row: Row | null) => void,
): void {
  const format = FORMATS.get(type);
  if (!format) throw undecodable(`an event of type ${type} holds no rows`);
  let fields: Fields | undefined;
  do {
    let old: Row | null = null;
    let row: Row | null = null;
    try {
      fields ??= openRows(format, body, table);
      if (format.isPartial) {
        [old, row] = readPartialUpdate(fields, table);
      } else {
        if (format.op !== "insert") old = readImage(fields, table, table.readers);
        if (format.op !== "delete") row = readImage(fields, table, table.readers);
      }
    } catch (error) {
      throw explained(error, table, body.length);
    }
    emit(old, row);
  } while (fields.remaining > 0);
}
