import { undecodable } from "./fields.js";

const SMALLEST_NORMAL_FLOAT = 2 ** -126;

/** The fewest digits that read back the same, laid out as the server does it: `0.0000001`, `1e15`, `1e-16`. */
export function doubleText(value: number): string {
  const size = Math.abs(value);
  if (size >= 1e-6 && size < 1e15) return String(value);
  if (size === 0) return Object.is(value, -0) ? "-0" : "0";
  if (!Number.isFinite(value)) return String(value);
  const [mantissa = "", power] = size.toExponential().split("e");
  const [digits, exponent, sign] = [mantissa.replace(".", ""), Number(power), value < 0 ? "-" : ""];
  if (exponent < 0 && exponent >= -15) return `${sign}0.${"0".repeat(-exponent - 1)}${digits}`;
  return exponent > 0 && digits.length > exponent + 1 ? String(value) : `${sign}${mantissa}e${exponent}`;
}

/** The same for a 32-bit float. */
export function floatText(value: number): string {
  if (value === 0 || !Number.isFinite(value)) return doubleText(value);
  // Six digits survive any normal float, so a shorter answer shows as trailing zeros.
  for (let digits = Math.abs(value) < SMALLEST_NORMAL_FLOAT ? 1 : 6; digits < 9; digits++) {
    const rounded = Number(value.toPrecision(digits));
    if (Math.fround(rounded) === value) return doubleText(rounded);
  }
  return doubleText(Number(value.toPrecision(9)));
}

/** The server's own text keeps six digits, which loses some. */
export function vectorText(buffer: Buffer, start: number, end: number): string {
  if ((end - start) % 4 !== 0) throw undecodable("a vector ends within a number");
  const elements: string[] = [];
  for (let at = start; at < end; at += 4) elements.push(floatText(buffer.readFloatLE(at)));
  return `[${elements.join(",")}]`;
}
