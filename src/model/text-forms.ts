import type { ValueKind } from "./table.js";

const UTC = "+00";

/** The infinities have no space, and stay as they are. */
function timestamp(text: string): string {
  const space = text.indexOf(" ");
  return space < 0 ? text : `${text.slice(0, space)}T${text.slice(space + 1)}`;
}

/** An era may follow the zone. */
const timestampWithZone = (text: string): string =>
  text.endsWith(UTC) ? `${timestamp(text.slice(0, -UTC.length))}Z` : timestamp(text).replace(UTC, "Z");

/** From SQL's ISO output in UTC to a value's text form, for the kinds where the two differ. */
export const FROM_SQL_TEXT: Readonly<Partial<Record<ValueKind, (text: string) => string>>> = {
  boolean: (text) => (text === "t" ? "true" : "false"),
  binary: (text) => text.slice("\\x".length),
  timestamp,
  timestamptz: timestampWithZone,
};

export type ArrayElement = string | null | ArrayElement[];

/** Reads a database's own output for an array, such as `{{1,NULL},{"a,b",4}}`. Stated bounds are dropped. */
export function parseArrayText(text: string, delimiter = ","): ArrayElement[] {
  let at = text.indexOf("{");

  function readQuoted(): string {
    const start = ++at;
    while (at < text.length && text[at] !== '"') at += text[at] === "\\" ? 2 : 1;
    return text.slice(start, at++).replace(/\\(.)/gs, "$1");
  }

  function readBare(): string | null {
    const start = at;
    while (at < text.length && text[at] !== delimiter && text[at] !== "}") at++;
    const word = text.slice(start, at);
    return word === "NULL" ? null : word;
  }

  function readList(): ArrayElement[] {
    const elements: ArrayElement[] = [];
    at++;
    while (at < text.length && text[at] !== "}") {
      elements.push(text[at] === "{" ? readList() : text[at] === '"' ? readQuoted() : readBare());
      if (text[at] === delimiter) at++;
    }
    at++;
    return elements;
  }

  return readList();
}

/** The reverse, with every element in quotes. */
export function arrayText(elements: readonly ArrayElement[]): string {
  const textOf = (one: ArrayElement): string =>
    one === null ? "NULL" : typeof one === "string" ? `"${one.replace(/["\\]/g, "\\$&")}"` : arrayText(one);
  return `{${elements.map(textOf).join(",")}}`;
}

/** A busy source commits many times in a second. */
let latestSecond = { seconds: Number.NaN, text: "" };

/** Microseconds since 1970 as a timestamp with zone. A number holds them exactly until the year 2255. */
export function timeTextOf(micros: number): string {
  const seconds = Math.floor(micros / 1e6);
  if (seconds !== latestSecond.seconds)
    latestSecond = { seconds, text: new Date(seconds * 1000).toISOString().slice(0, 19) };
  // The leading 1 keeps the fraction's own leading zeros.
  let fraction = 1e6 + (micros - seconds * 1e6);
  while (fraction % 10 === 0) fraction /= 10;
  return `${latestSecond.text}${fraction === 1 ? "" : "."}${String(fraction).slice(1)}Z`;
}
