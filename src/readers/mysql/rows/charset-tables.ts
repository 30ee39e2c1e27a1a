import * as corrections from "./charset-corrections.js";

/** A character set that is not Unicode, as the nearest one of iconv-lite and what the server does differently. */
export interface CharsetTable {
  readonly encoding: string;
  readonly corrections?: corrections.Corrections;
  /** The bytes of a character whose first byte is not ASCII. One, unless this says otherwise. */
  readonly width?: (first: number, second: number) => number;
}

const twoBytes = (): number => 2;
const shiftJis = (first: number): number => (first >= 0xa1 && first <= 0xdf ? 1 : 2);
const eucJp = (first: number): number => (first === 0x8f ? 3 : 2);
const gb18030 = (_first: number, second: number): number => (second >= 0x30 && second <= 0x39 ? 4 : 2);

export const CHARSET_TABLES: ReadonlyMap<string, CharsetTable> = new Map(
  Object.entries<CharsetTable>({
    armscii8: { encoding: "armscii8", corrections: corrections.ARMSCII8 },
    ascii: { encoding: "ascii" },
    big5: { encoding: "cp950", width: twoBytes, corrections: corrections.BIG5 },
    cp1250: { encoding: "cp1250" },
    cp1251: { encoding: "cp1251" },
    cp1256: { encoding: "cp1256" },
    cp1257: { encoding: "cp1257" },
    cp850: { encoding: "cp850" },
    cp852: { encoding: "cp852" },
    cp866: { encoding: "cp866", corrections: [[0xfc, "ⁿ²"]] },
    cp932: { encoding: "cp932", width: shiftJis, corrections: corrections.CP932 },
    dec8: { encoding: "latin1", corrections: corrections.DEC8 },
    eucjpms: { encoding: "eucjp", width: eucJp, corrections: corrections.EUCJPMS },
    euckr: { encoding: "euckr", width: twoBytes },
    gb18030: { encoding: "gb18030", width: gb18030, corrections: [[0xa3a0, "\ue5e5"]] },
    gb2312: { encoding: "gb2312", width: twoBytes, corrections: corrections.GB2312 },
    gbk: { encoding: "cp936", width: twoBytes },
    geostd8: { encoding: "georgianps", corrections: corrections.GEOSTD8 },
    greek: { encoding: "iso88597", corrections: [[0xa1, "\u02bd\u02bc"]] },
    hebrew: { encoding: "iso88598", corrections: [[0xaf, "\u203e"]] },
    hp8: { encoding: "hproman8" },
    keybcs2: { encoding: "cp437", corrections: corrections.KEYBCS2 },
    koi8r: { encoding: "koi8r" },
    koi8u: { encoding: "koi8u", corrections: [[0x95, "\u2022"]] },
    latin1: { encoding: "cp1252", corrections: corrections.LATIN1 },
    latin2: { encoding: "iso88592" },
    latin5: { encoding: "iso88599" },
    latin7: { encoding: "iso885913" },
    macce: { encoding: "maccenteuro" },
    macroman: { encoding: "macintosh", corrections: corrections.MACROMAN },
    sjis: { encoding: "shiftjis", width: shiftJis, corrections: corrections.SJIS },
    swe7: { encoding: "ascii", corrections: corrections.SWE7 },
    tis620: { encoding: "tis620", corrections: corrections.TIS620 },
    ujis: { encoding: "eucjp", width: eucJp, corrections: corrections.UJIS },
  }),
);
