/** From a character's bytes, as a number, to the characters that the server has there and at the following codes. */
type Corrections = Readonly<Record<number, string>>;

/** A character set that is not Unicode, as the nearest one of iconv-lite and what the server does differently. */
export interface CharsetTable {
  readonly encoding: string;
  readonly corrections?: Corrections;
  /** The bytes of a character whose first byte is not ASCII. One, unless this says otherwise. */
  readonly width?: (first: number, second: number) => number;
}

const twoBytes = (): number => 2;
const shiftJis = (first: number): number => (first >= 0xa1 && first <= 0xdf ? 1 : 2);
const eucJp = (first: number): number => (first === 0x8f ? 3 : 2);
const gb18030 = (_first: number, second: number): number => (second >= 0x30 && second <= 0x39 ? 4 : 2);

const run = (first: number, last: number): string =>
  String.fromCharCode(...Array.from({ length: last - first + 1 }, (_, index) => first + index));

/** Each of EUC-JP's two planes ends in ten rows of 94 user-defined characters. */
const EUC_JP_USER_ROWS: Corrections = Object.fromEntries(
  Array.from({ length: 20 }, (_, row) => [
    (row < 10 ? 0xf5a1 : 0x8ff5a1) + 0x100 * (row % 10),
    run(0xe000 + 94 * row, 0xe000 + 94 * row + 93),
  ]),
);

const BIG5: Corrections = {
  ...{ 41285: "\u2022", 41294: "\uff64", 41410: "\u203e", 41443: "\u223c", 41458: "\u2641\u2609" },
  ...{ 41537: "\uff0f\uff3c", 41540: "¥", 41542: "¢£" },
  50849: `\u30fe\u309d\u309e\u3005${run(0x3041, 0x3093)}${run(0x30a1, 0x30a7)}`,
  51008: run(0x30a8, 0x30e6),
  51105: run(0x30e7, 0x30f6),
  51121: `ДЕЁ${run(0x416, 0x41c)}${run(0x423, 0x435)}ё${run(0x436, 0x44f)}`,
  51177: run(0x2460, 0x2469) + run(0x2474, 0x247d),
};

const EUCJPMS: Corrections = {
  ...EUC_JP_USER_ROWS,
  9413315: "\uffe4",
  9434099: run(0x2170, 0x2179) + run(0x2160, 0x2161),
  9434273: run(0x2162, 0x2169),
  9434281: "＇＂㈱№℡炻仼僴凬匇匤\ufa0e咊坙\ufa0f\ufa10增寬峵嵓\ufa11德",
  9434303: "悅愠敎昻晥\ufa12\uf929栁\ufa13\ufa14橫櫢淸淲瀨\ufa15\ufa16甁皂皞\ufa17礰",
  9434325: "\ufa18\ufa19\ufa1a\ufa1b竧\ufa1c\ufa1d綠緖\ufa1e荢\ufa1f薰\ufa20\ufa21蠇\ufa22譿賴赶\ufa23\ufa24",
  9434347: "\ufa25郞\ufa26鄕\ufa27\ufa28閒\uf9dc\ufa29霻靍靑\ufa2a\ufa2b\ufa2c馞髙魲\ufa2d黑",
};

const UJIS: Corrections = {
  ...EUC_JP_USER_ROWS,
  ...{ 41408: "\\\u301c\u2016", 41437: "\u2212", 41457: "¢£", 41676: "¬", 9413303: "~" },
};

export const CHARSET_TABLES: ReadonlyMap<string, CharsetTable> = new Map(
  Object.entries<CharsetTable>({
    armscii8: { encoding: "armscii8", corrections: { 161: "\u2741§", 173: "\u055f", 254: "\u2019'" } },
    ascii: { encoding: "ascii" },
    big5: { encoding: "cp950", width: twoBytes, corrections: BIG5 },
    cp1250: { encoding: "cp1250" },
    cp1251: { encoding: "cp1251" },
    cp1256: { encoding: "cp1256" },
    cp1257: { encoding: "cp1257" },
    cp850: { encoding: "cp850" },
    cp852: { encoding: "cp852" },
    cp866: { encoding: "cp866", corrections: { 252: "ⁿ²" } },
    cp932: {
      encoding: "cp932",
      width: shiftJis,
      corrections: { 63808: run(0xe69c, 0xe6da), 63872: run(0xe6db, 0xe757) },
    },
    dec8: { encoding: "latin1", corrections: { 168: "¤", 215: "Œ", 221: "Ÿ", 247: "œ", 253: "ÿ" } },
    eucjpms: { encoding: "eucjp", width: eucJp, corrections: EUCJPMS },
    euckr: { encoding: "euckr", width: twoBytes },
    gb18030: { encoding: "gb18030", width: gb18030, corrections: { 41888: "\ue5e5" } },
    gb2312: { encoding: "gb2312", width: twoBytes, corrections: { 41380: "\u30fb", 41386: "\u2015" } },
    gbk: { encoding: "cp936", width: twoBytes },
    geostd8: { encoding: "georgianps", corrections: { 128: "€", 253: "№" } },
    greek: { encoding: "iso88597", corrections: { 161: "\u02bd\u02bc" } },
    hebrew: { encoding: "iso88598", corrections: { 175: "\u203e" } },
    hp8: { encoding: "hproman8" },
    keybcs2: { encoding: "cp437", corrections: { 128: "ČüéďäĎŤčěĚĹÍľĺÄÁÉžŽôöÓůÚýÖÜŠĽÝŘťáíóúňŇŮÔšřŕŔ" } },
    koi8r: { encoding: "koi8r" },
    koi8u: { encoding: "koi8u", corrections: { 149: "\u2022" } },
    latin1: { encoding: "cp1252", corrections: { 129: "\x81", 141: "\x8d", 143: "\x8f\x90", 157: "\x9d" } },
    latin2: { encoding: "iso88592" },
    latin5: { encoding: "iso88599" },
    latin7: { encoding: "iso885913" },
    macce: { encoding: "maccenteuro" },
    macroman: { encoding: "macintosh", corrections: { 189: "\u03a9", 219: "€", 240: "\uf8ff" } },
    sjis: {
      encoding: "shiftjis",
      width: shiftJis,
      corrections: { 33119: "\\\u301c\u2016", 33148: "\u2212", 33169: "¢£", 33226: "¬" },
    },
    swe7: { encoding: "ascii", corrections: { 64: "É", 91: "ÄÖÅÜ", 96: "é", 123: "äöåü" } },
    tis620: { encoding: "tis620", corrections: { 128: run(0x80, 0x9f) } },
    ujis: { encoding: "eucjp", width: eucJp, corrections: UJIS },
  }),
);
