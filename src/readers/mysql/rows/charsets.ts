import iconv from "iconv-lite";
import { CHARSET_TABLES, type CharsetTable } from "./charset-tables.js";

export type TextDecoder = (buffer: Buffer, start: number, end: number) => string;

export const UNKNOWN_CHARSET_REMEDY = "Convert the column to utf8mb4, or take the table out of the subscriptions.";

const ONE_CHARACTER = /^[^\ufffd]$/u;
const GB18030_REPLACEMENT_CHARACTER = 0x8431a437;

export const utf8: TextDecoder = (buffer, start, end) => buffer.toString("utf8", start, end);

/** The pass through UTF-8 replaces lone surrogates, which these columns can hold and no message can. */
function wideDecoder(encoding: "utf16be" | "utf16le" | "utf32be"): TextDecoder {
  return (buffer, start, end) =>
    Buffer.from(iconv.decode(buffer.subarray(start, end), encoding, { stripBOM: false })).toString();
}

function tableDecoder({ encoding, corrections = [], width }: CharsetTable): TextDecoder {
  const known = new Map<number, string>();
  for (const [first, characters] of corrections) {
    for (const [index, character] of [...characters].entries()) known.set(first + index, character);
  }
  /** Bytes below this stand for themselves. */
  const plainLimit = Math.min(0x80, ...known.keys());

  function characterAt(buffer: Buffer, at: number, bytes: number): string {
    const code = buffer.readUIntBE(at, bytes);
    let character = known.get(code);
    if (character === undefined) {
      character = iconv.decode(buffer.subarray(at, at + bytes), encoding, { stripBOM: false });
      // The server, too, gives a question mark for a code without a character.
      if (!ONE_CHARACTER.test(character) && code !== GB18030_REPLACEMENT_CHARACTER) character = "?";
      if (bytes < 4) known.set(code, character);
    }
    return character;
  }

  return (buffer, start, end) => {
    let at = start;
    while (at < end && (buffer[at] as number) < plainLimit) at++;
    if (at === end) return buffer.toString("latin1", start, end);

    const utf16 = Buffer.allocUnsafe(2 * (end - start));
    let length = 0;
    for (at = start; at < end; ) {
      const first = buffer[at] as number;
      if (first < plainLimit) {
        length = utf16.writeUInt16LE(first, length);
        at++;
        continue;
      }
      const bytes = width ? Math.min(width(first, buffer[at + 1] ?? 0), end - at) : 1;
      const character = characterAt(buffer, at, bytes);
      for (let unit = 0; unit < character.length; unit++)
        length = utf16.writeUInt16LE(character.charCodeAt(unit), length);
      at += bytes;
    }
    return utf16.toString("utf16le", 0, length);
  };
}

/** Labels and statements can be `binary`, and are then most likely UTF-8. */
const decoders = new Map<string, TextDecoder>([
  ...["utf8", "utf8mb3", "utf8mb4", "binary"].map((name) => [name, utf8] as const),
  ["ucs2", wideDecoder("utf16be")],
  ["utf16", wideDecoder("utf16be")],
  ["utf16le", wideDecoder("utf16le")],
  ["utf32", wideDecoder("utf32be")],
]);

/** Converts as the server does, by its name for the character set. */
export function textDecoder(charsetName: string): TextDecoder | undefined {
  const table = CHARSET_TABLES.get(charsetName);
  if (table && !decoders.has(charsetName)) decoders.set(charsetName, tableDecoder(table));
  return decoders.get(charsetName);
}
