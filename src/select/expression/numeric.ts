import type { Arithmetic } from "./syntax.js";

/** An exact fraction, with a positive denominator. */
interface Ratio {
  readonly numerator: bigint;
  readonly denominator: bigint;
}

/** A JS number stands only for NaN and the infinities. */
export type Numeric = Ratio | number;

const DECIMAL = /^([+-]?)(?=\.?\d)(\d*)(?:\.(\d*))?(?:e([+-]?\d{1,4}))?$/i;
const whole = (numerator: bigint): Ratio => ({ numerator, denominator: 1n });
export const order = <T extends bigint | number>(a: T, b: T): number => (a < b ? -1 : a > b ? 1 : 0);

export function parseNumeric(text: string): Numeric | undefined {
  const match = DECIMAL.exec(text);
  if (!match) return /^(NaN|[+-]?Infinity)$/.test(text) ? Number(text) : undefined;
  const [, sign, digits = "", fraction = "", exponent = "0"] = match;
  const numerator = BigInt(`${sign}${digits}${fraction}`);
  const scale = fraction.length - Number(exponent);
  if (scale === 0) return whole(numerator);
  return scale < 0 ? whole(numerator * 10n ** BigInt(-scale)) : { numerator, denominator: 10n ** BigInt(scale) };
}

/** Beside an infinity, only a finite number's sign matters. */
const signOf = (value: Numeric): number => (typeof value === "number" ? value : order(value.numerator, 0n));

/** NaN equals itself and exceeds everything else, as in SQL databases that have it. */
export function compareNumeric(a: Numeric, b: Numeric): number {
  if (typeof a !== "number" && typeof b !== "number") {
    return order(a.numerator * b.denominator, b.numerator * a.denominator);
  }
  return Number(Number.isNaN(a)) - Number(Number.isNaN(b)) || order(signOf(a), signOf(b));
}

function computeSpecial(operator: Arithmetic, a: number, b: number): Numeric {
  const result = { "+": a + b, "-": a - b, "*": a * b, "/": a / b }[operator];
  return Number.isFinite(result) ? whole(0n) : result;
}

/** Null for a division by zero. Integers divide as in SQL, dropping the remainder. */
export function compute(operator: Arithmetic, a: Numeric, b: Numeric, areIntegers: boolean): Numeric | null {
  if (operator === "/" && signOf(b) === 0) return null;
  if (typeof a === "number" || typeof b === "number") return computeSpecial(operator, signOf(a), signOf(b));
  const denominator = a.denominator * b.denominator;
  if (operator === "*") return { numerator: a.numerator * b.numerator, denominator };
  const left = a.numerator * b.denominator;
  const right = b.numerator * a.denominator;
  if (operator !== "/") return { numerator: operator === "+" ? left + right : left - right, denominator };
  if (areIntegers) return whole(left / right);
  return right < 0n ? { numerator: -left, denominator: -right } : { numerator: left, denominator: right };
}

/** The same text for equal numbers, and only for them. */
export function numericKey(value: Numeric): string {
  if (typeof value === "number") return String(value);
  let divisor = value.denominator;
  let rest = value.numerator < 0n ? -value.numerator : value.numerator;
  while (rest > 0n) [divisor, rest] = [rest, divisor % rest];
  return `${value.numerator / divisor}/${value.denominator / divisor}`;
}
