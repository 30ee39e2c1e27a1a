import { inflateSync } from "node:zlib";
import { messageOf } from "../../model/errors.js";
import { type BinlogEvent, EVENT, FLAG } from "./events.js";
import { textDecoder } from "./rows/charsets.js";
import { Fields, undecodable } from "./rows/fields.js";

/** A statement as the log has it, with what decides how it is read. */
export interface Query {
  readonly sql: string;
  readonly thread: number;
  /** It may have used a temporary table. It is also set for much else. */
  readonly isThreadSpecific: boolean;
  /** The session's current database. */
  readonly schema: string;
  readonly hasAnsiQuotes: boolean;
  readonly hasBackslashEscapes: boolean;
}

const VARIABLE = { flags: 0, sqlMode: 1, autoIncrement: 3, charset: 4, catalog: 6 };
const [ANSI_QUOTES, NO_BACKSLASH_ESCAPES] = [1n << 2n, 1n << 20n];
const LOAD_HEADER_BYTES = 13;
const MAX_STATEMENT_BYTES = 2 ** 28;

/** The variables have no lengths, but those that matter here come before all others. */
function readVariables(fields: Fields): { sqlMode: bigint; collation?: number } {
  let sqlMode = 0n;
  while (fields.remaining > 0) {
    const variable = fields.uint(1);
    if (variable === VARIABLE.charset) return { sqlMode, collation: fields.uint(2) };
    if (variable === VARIABLE.sqlMode) sqlMode = fields.uint64();
    else if (variable === VARIABLE.catalog) fields.skip(fields.uint(1));
    else if (variable === VARIABLE.flags || variable === VARIABLE.autoIncrement) fields.skip(4);
    else break;
  }
  return { sqlMode };
}

function inflate(fields: Fields): Buffer {
  fields.skip(fields.uint(1) & 0x7);
  try {
    return inflateSync(fields.rest(), { maxOutputLength: MAX_STATEMENT_BYTES });
  } catch (error) {
    throw undecodable(`a compressed statement is damaged: ${messageOf(error)}`);
  }
}

export function readQuery({ type, body, flags }: BinlogEvent, charsets: ReadonlyMap<number, string>): Query {
  const fields = new Fields(body);
  const thread = fields.uint(4);
  fields.skip(4);
  const schemaBytes = fields.uint(1);
  fields.skip(2);
  const variableBytes = fields.uint(2);
  if (type === EVENT.executeLoadQuery) fields.skip(LOAD_HEADER_BYTES);
  const { sqlMode, collation = 0 } = readVariables(new Fields(fields.bytes(variableBytes)));
  const schema = fields.bytes(schemaBytes).toString();
  fields.skip(1);
  const text = (type === EVENT.compressedQuery ? inflate(fields) : fields.rest()).subarray(0, MAX_STATEMENT_BYTES);
  return {
    sql: textDecoder(charsets.get(collation) ?? "")?.(text, 0, text.length) ?? text.toString(),
    thread,
    isThreadSpecific: (flags & FLAG.threadSpecific) !== 0,
    schema,
    hasAnsiQuotes: (sqlMode & ANSI_QUOTES) !== 0n,
    hasBackslashEscapes: (sqlMode & NO_BACKSLASH_ESCAPES) === 0n,
  };
}
