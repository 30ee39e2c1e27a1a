import type { ValueKind } from "./table.js";

const timestamp = (text: string): string => (/^\d/.test(text) ? text.replace(" ", "T") : text);

/** From SQL's ISO output in UTC to a value's text form, for the kinds where the two differ. */
export const FROM_SQL_TEXT: Readonly<Partial<Record<ValueKind, (text: string) => string>>> = {
  boolean: (text) => (text === "t" ? "true" : "false"),
  binary: (text) => text.slice("\\x".length),
  timestamp,
  timestamptz: (text) => timestamp(text).replace("+00", "Z"),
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

/** Microseconds since 1970 as a timestamp with zone. A number holds them exactly until the year 2255. */
export function timeTextOf(micros: number): string {
  const seconds = new Date(Math.floor(micros / 1e6) * 1000).toISOString().slice(0, 19);
  return `${seconds}${`.${String(micros % 1e6).padStart(6, "0")}`.replace(/\.?0+$/, "")}Z`;
}
