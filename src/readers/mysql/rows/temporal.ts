import { undecodable, type ValueReader } from "./fields.js";

const DAY_SECONDS = 86_400;
const PAIRS = Array.from({ length: 100 }, (_, value) => String(value).padStart(2, "0"));
const pair = (value: number): string => PAIRS[value] ?? String(value);
const outOfRange = (): Error => undecodable("a date or time is out of range");

function dateText(year: number, month: number, day: number): string {
  if (year < 0 || year > 9999 || month > 12) throw outOfRange();
  return `${year < 1000 ? String(year).padStart(4, "0") : year}-${pair(month)}-${pair(day)}`;
}

/** From hours, minutes and seconds in fields of six bits. */
export function packedClockText(packed: number, maxHours: number): string {
  const hours = Math.floor(packed / 4096);
  const minutes = (packed >> 6) & 63;
  const seconds = packed & 63;
  if (hours > maxHours || minutes > 59 || seconds > 59) throw outOfRange();
  return `${pair(hours)}:${pair(minutes)}:${pair(seconds)}`;
}

/** The date of a packed DATETIME, whose low 17 bits are its clock. A year has 13 months there, for the month 0. */
export function packedDateText(packed: number): string {
  const date = Math.floor(packed / 2 ** 17);
  return dateText(Math.floor((date >> 5) / 13), (date >> 5) % 13, date & 31);
}

export const packedTimeOfDayText = (packed: number): string => packedClockText(packed & (2 ** 17 - 1), 23);

/** A byte holds two digits. */
function fractionBytes(digits: number): number {
  if (digits > 6) throw undecodable(`a time has ${digits} digits after its point`);
  return Math.ceil(digits / 2);
}

function fractionText(fraction: number, bytes: number): string {
  if (fraction === 0) return "";
  let rest = fraction;
  let digits = 2 * bytes;
  for (; rest % 10 === 0; digits--) rest /= 10;
  const text = String(rest);
  if (text.length > digits) throw outOfRange();
  return `.${text.padStart(digits, "0")}`;
}

function fractionReader(digits: number): ValueReader {
  const bytes = fractionBytes(digits);
  if (bytes === 0) return () => "";
  return (fields) => fractionText(fields.buffer.readUIntBE(fields.skip(bytes), bytes), bytes);
}

export const readYear: ValueReader = (fields) => {
  const year = fields.uint(1);
  return year === 0 ? "0000" : String(1900 + year);
};

export const readDate: ValueReader = (fields) => {
  const packed = fields.uint(3);
  return dateText(packed >> 9, (packed >> 5) & 15, packed & 31);
};

export function datetimeReader(digits: number): ValueReader {
  const readFraction = fractionReader(digits);
  return (fields) => {
    const packed = fields.buffer.readUIntBE(fields.skip(5), 5) - 2 ** 39;
    return `${packedDateText(packed)}T${packedTimeOfDayText(packed)}${readFraction(fields)}`;
  };
}

export function timestampReader(digits: number): ValueReader {
  const readFraction = fractionReader(digits);
  let [lastDay, lastDate] = [-1, ""];
  return (fields) => {
    const seconds = fields.buffer.readUInt32BE(fields.skip(4));
    const fraction = readFraction(fields);
    if (seconds === 0 && !fraction) return "0000-00-00T00:00:00Z";
    const [day, clock] = [Math.floor(seconds / DAY_SECONDS), seconds % DAY_SECONDS];
    if (day !== lastDay) [lastDay, lastDate] = [day, new Date(day * DAY_SECONDS * 1000).toISOString().slice(0, 11)];
    const time = `${pair(Math.floor(clock / 3600))}:${pair(Math.floor(clock / 60) % 60)}:${pair(clock % 60)}`;
    return `${lastDate}${time}${fraction}Z`;
  };
}

/** Clock and fraction are one signed number of at most 48 bits, so a negative time borrows from its seconds. */
export function timeReader(digits: number): ValueReader {
  const bytes = fractionBytes(digits);
  const [length, second] = [3 + bytes, 256 ** bytes];
  const zero = 2 ** 23 * second;
  return (fields) => {
    const signed = fields.buffer.readUIntBE(fields.skip(length), length) - zero;
    const size = Math.abs(signed);
    const clock = packedClockText(Math.floor(size / second), 838);
    return `${signed < 0 ? "-" : ""}${clock}${fractionText(size % second, bytes)}`;
  };
}
