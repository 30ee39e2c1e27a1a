/** Up to this length, spare room costs less than measuring. */
const LONGEST_UNMEASURED = 16_384;

/** Enough bytes for `text` as UTF-8, in which a UTF-16 unit takes three at most. */
export const roomForText = (text: string): number =>
  text.length > LONGEST_UNMEASURED ? Buffer.byteLength(text) : 3 * text.length;
