/** A character's bytes as a number, and the characters that the server has there and at the following codes. */
type Correction = readonly [code: number, characters: string];
export type Corrections = readonly Correction[];

const run = (first: number, last: number): string =>
  String.fromCharCode(...Array.from({ length: last - first + 1 }, (_, index) => first + index));

/** Each of EUC-JP's two planes ends in ten rows of 94 user-defined characters. */
const EUC_JP_USER_ROWS: Corrections = Array.from({ length: 20 }, (_, row) => [
  (row < 10 ? 0xf5a1 : 0x8ff5a1) + 0x100 * (row % 10),
  run(0xe000 + 94 * row, 0xe000 + 94 * row + 93),
]);

const replaced = (...codes: number[]): Corrections => codes.map((code) => [code, "\ufffd"]);

export const BIG5: Corrections = [
  ...replaced(0xa15a, 0xa1c3, 0xa1c5, 0xa1fe, 0xa240, 0xa2cc, 0xa2ce),
  [0xa145, "\u2022"],
  [0xa14e, "\uff64"],
  [0xa1c2, "\u203e"],
  [0xa1e3, "\u223c"],
  [0xa1f2, "\u2641\u2609"],
  [0xa241, "\uff0f\uff3c"],
  [0xa244, "¥"],
  [0xa246, "¢£"],
  [0xc6a1, `\u30fe\u309d\u309e\u3005${run(0x3041, 0x3093)}${run(0x30a1, 0x30a7)}`],
  [0xc740, run(0x30a8, 0x30e6)],
  [0xc7a1, run(0x30e7, 0x30f6)],
  [0xc7b1, `ДЕЁ${run(0x416, 0x41c)}${run(0x423, 0x435)}ё${run(0x436, 0x44f)}`],
  [0xc7e9, run(0x2460, 0x2469) + run(0x2474, 0x247d)],
];

export const EUCJPMS: Corrections = [
  ...EUC_JP_USER_ROWS,
  [0x8fa2c3, "\uffe4"],
  [0x8ff3f3, run(0x2170, 0x2179) + run(0x2160, 0x2161)],
  [0x8ff4a1, run(0x2162, 0x2169)],
  [0x8ff4a9, "＇＂㈱№℡炻仼僴凬匇匤\ufa0e咊坙\ufa0f\ufa10增寬峵嵓\ufa11德"],
  [0x8ff4bf, "悅愠敎昻晥\ufa12\uf929栁\ufa13\ufa14橫櫢淸淲瀨\ufa15\ufa16甁皂皞\ufa17礰"],
  [0x8ff4d5, "\ufa18\ufa19\ufa1a\ufa1b竧\ufa1c\ufa1d綠緖\ufa1e荢\ufa1f薰\ufa20\ufa21蠇\ufa22譿賴赶\ufa23\ufa24"],
  [0x8ff4eb, "\ufa25郞\ufa26鄕\ufa27\ufa28閒\uf9dc\ufa29霻靍靑\ufa2a\ufa2b\ufa2c馞髙魲\ufa2d黑"],
];

export const UJIS: Corrections = [
  ...EUC_JP_USER_ROWS,
  [0xa1c0, "\\\u301c\u2016"],
  [0xa1dd, "\u2212"],
  [0xa1f1, "¢£"],
  [0xa2cc, "¬"],
  [0x8fa2b7, "~"],
];

export const ARMSCII8: Corrections = [
  [0xa1, "\u2741§"],
  [0xad, "\u055f"],
  [0xfe, "\u2019'"],
];

export const CP932: Corrections = [
  [0xf940, run(0xe69c, 0xe6da)],
  [0xf980, run(0xe6db, 0xe757)],
];

export const DEC8: Corrections = [
  [0xa8, "¤"],
  [0xd7, "Œ"],
  [0xdd, "Ÿ"],
  [0xf7, "œ"],
  [0xfd, "ÿ"],
];

export const KEYBCS2: Corrections = [[0x80, "ČüéďäĎŤčěĚĹÍľĺÄÁÉžŽôöÓůÚýÖÜŠĽÝŘťáíóúňŇŮÔšřŕŔ"]];

export const LATIN1: Corrections = [
  [0x81, "\x81"],
  [0x8d, "\x8d"],
  [0x8f, "\x8f\x90"],
  [0x9d, "\x9d"],
];

export const MACROMAN: Corrections = [
  [0xbd, "\u03a9"],
  [0xdb, "€"],
  [0xf0, "\uf8ff"],
];

export const SJIS: Corrections = [
  [0x815f, "\\\u301c\u2016"],
  [0x817c, "\u2212"],
  [0x8191, "¢£"],
  [0x81ca, "¬"],
];

export const SWE7: Corrections = [
  [0x40, "É"],
  [0x5b, "ÄÖÅÜ"],
  [0x60, "é"],
  [0x7b, "äöåü"],
];

export const TIS620: Corrections = [
  [0x80, run(0x80, 0x9f)],
  ...replaced(0xa0, 0xdb, 0xdc, 0xdd, 0xde, 0xfc, 0xfd, 0xfe, 0xff),
];

export const GB2312: Corrections = [
  [0xa1a4, "\u30fb"],
  [0xa1aa, "\u2015"],
];

export const GEOSTD8: Corrections = [
  [0x80, "€"],
  [0xfd, "№"],
];
