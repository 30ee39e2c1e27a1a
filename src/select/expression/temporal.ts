const CLOCK = String.raw`(\d{1,3}):([0-5]\d)(?::([0-5]\d)(?:\.(\d{1,6}))?)?`;
const TIME = new RegExp(`^(-?)${CLOCK}$`);
const INSTANT = new RegExp(
  String.raw`^(\d{4,7})-(\d\d)-(\d\d)(?:[T ]${CLOCK} ?(?:Z|UTC|([+-])(\d\d)(?::?(\d\d))?)?)?( BC)?$`,
  "i",
);
const INFINITY = 10n ** 40n;
const DAY_MICROS = 86_400_000_000n;
/** Leaves room between two microseconds for every date and time that has a zero month or day. */
const TICKS_PER_MICRO = 34n * DAY_MICROS;
const DAYS_IN_400_YEARS = 146_097;

function clockMicros(hours = "0", minutes = "0", seconds = "0", fraction = ""): bigint {
  const wholeSeconds = Number(hours) * 3600 + Number(minutes) * 60 + Number(seconds);
  return BigInt(wholeSeconds) * 1_000_000n + BigInt(fraction.padEnd(6, "0"));
}

/** The calendar repeats every 400 years, which brings any year within the range of `Date`. */
function daysSinceEpoch(year: number, month: number, day: number): number | undefined {
  const cycles = Math.floor(year / 400) - 5;
  const date = new Date(Date.UTC(year - cycles * 400, month - 1, day));
  if (date.getUTCMonth() !== month - 1) return undefined;
  return date.getTime() / 86_400_000 + cycles * DAYS_IN_400_YEARS;
}

/** A time of day in microseconds. */
export function parseTime(text: string): bigint | undefined {
  const [, sign, ...clock] = TIME.exec(text) ?? [];
  if (sign === undefined) return undefined;
  return sign ? -clockMicros(...clock) : clockMicros(...clock);
}

/**
 * A date or timestamp in ticks since 1970. One without a zone is in UTC.
 * A zero month or day, as in `2031-00-00`, comes just before the start of its year or month.
 */
export function parseInstant(text: string): bigint | undefined {
  if (/^-?infinity$/i.test(text)) return text.startsWith("-") ? -INFINITY : INFINITY;
  const match = INSTANT.exec(text);
  if (!match) return undefined;
  const [, year, month, day, hours, minutes, seconds, fraction, sign, zoneHours, zoneMinutes, era] = match;
  const isPartial = Number(month) === 0 || Number(day) === 0;
  const days = daysSinceEpoch(era ? 1 - Number(year) : Number(year), Number(month) || 1, isPartial ? 1 : Number(day));
  const clock = clockMicros(hours, minutes, seconds, fraction);
  const zone = clockMicros(zoneHours, zoneMinutes);
  if (days === undefined || clock > DAY_MICROS || zone >= DAY_MICROS) return undefined;
  if (isPartial) {
    if (Number(day) > 31) return undefined;
    const place = BigInt(Number(month) === 0 ? Number(day) : 32) * DAY_MICROS + clock;
    return (BigInt(days) * DAY_MICROS - 1n) * TICKS_PER_MICRO + 1n + place;
  }
  return (BigInt(days) * DAY_MICROS + clock + (sign === "-" ? zone : -zone)) * TICKS_PER_MICRO;
}
