/** Up to this length, a loop is quicker than a call into Node. Most keys and headers are shorter. */
const SHORT_TEXT = 32;

export function utf8Length(text: string): number {
  if (text.length > SHORT_TEXT) return Buffer.byteLength(text);
  let bits = 0;
  for (let index = 0; index < text.length; index++) bits |= text.charCodeAt(index);
  return bits < 0x80 ? text.length : Buffer.byteLength(text);
}

/** Writes `text` as UTF-8, of which it takes `bytes`. Returns the offset after it. */
export function writeText(target: Buffer, offset: number, text: string, bytes: number): number {
  if (bytes !== text.length) target.write(text, offset, bytes, "utf8");
  // A byte for each character means ASCII, which needs no encoding.
  else if (bytes > SHORT_TEXT) target.write(text, offset, bytes, "latin1");
  else for (let index = 0; index < bytes; index++) target[offset + index] = text.charCodeAt(index);
  return offset + bytes;
}
