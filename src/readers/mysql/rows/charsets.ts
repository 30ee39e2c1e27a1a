import iconv from "iconv-lite";

export type TextDecoder = (buffer: Buffer, start: number, end: number) => string;

export const UNKNOWN_CHARSET_REMEDY = "Convert the column to utf8mb4, or take the table out of the subscriptions.";

const ENCODINGS: Readonly<Record<string, string>> = {
  armscii8: "armscii8",
  ascii: "ascii",
  big5: "cp950",
  cp1250: "cp1250",
  cp1251: "cp1251",
  cp1256: "cp1256",
  cp1257: "cp1257",
  cp850: "cp850",
  cp852: "cp852",
  cp866: "cp866",
  cp932: "cp932",
  eucjpms: "eucjp",
  euckr: "euckr",
  gb18030: "gb18030",
  gb2312: "gb2312",
  gbk: "cp936",
  greek: "iso88597",
  hebrew: "iso88598",
  hp8: "hproman8",
  koi8r: "koi8r",
  koi8u: "koi8u",
  latin1: "cp1252",
  latin2: "iso88592",
  latin5: "iso88599",
  latin7: "iso885913",
  macce: "maccenteuro",
  macroman: "macintosh",
  sjis: "shiftjis",
  tis620: "tis620",
  ujis: "eucjp",
  ucs2: "utf16be",
  utf16: "utf16be",
  utf16le: "utf16le",
  utf32: "utf32be",
};

const utf8: TextDecoder = (buffer, start, end) => buffer.toString("utf8", start, end);

/** By MySQL's name for the character set. */
export function textDecoder(charsetName: string): TextDecoder | undefined {
  if (/^(utf8(mb[34])?|binary)$/.test(charsetName)) return utf8;
  const encoding = ENCODINGS[charsetName];
  if (!encoding || !iconv.encodingExists(encoding)) return undefined;
  return (buffer, start, end) => iconv.decode(buffer.subarray(start, end), encoding, { stripBOM: false });
}
