import { type Fields, undecodable } from "./fields.js";
import { type Json, jsonText, parseJson } from "./json-document.js";

const [REPLACE, INSERT, REMOVE] = [0, 1, 2];

/** A member's name, or an array index, which counts back from the end if it is negative. */
type Leg = string | number;

const LEG = /\.(?:("(?:[^"\\]|\\.)*")|([^.["]+))|\[(?:(\d+)|last(?:-(\d+))?)\]/gsy;
const misfit = (): Error => undecodable("a partial JSON update does not fit the old value");

function unquoted(name: string): string {
  try {
    return JSON.parse(name) as string;
  } catch {
    throw misfit();
  }
}

function parsePath(path: string): Leg[] {
  const matches = [...path.slice(1).matchAll(LEG)];
  if (`$${matches.map(([text]) => text).join("")}` !== path) throw misfit();
  return matches.map(([, quoted, bare, index, back = "0"]) => {
    if (quoted) return unquoted(quoted);
    return bare ?? (index ? Number(index) : -1 - Number(back));
  });
}

function childOf(json: Json | undefined, leg: Leg): Json | undefined {
  if (typeof leg === "number") return Array.isArray(json) ? json.at(leg) : undefined;
  return json instanceof Map ? json.get(leg) : undefined;
}

/** The server keeps members by the length of their names, and then by their bytes. */
function sortMembers(object: Map<string, Json>): void {
  const members = Array.from(object, ([name, value]) => ({ name, value, bytes: Buffer.from(name) }));
  members.sort((a, b) => a.bytes.length - b.bytes.length || a.bytes.compare(b.bytes));
  object.clear();
  for (const { name, value } of members) object.set(name, value);
}

function applyChange(document: Json, changes: Fields): void {
  const operation = changes.uint(1);
  if (operation !== REPLACE && operation !== INSERT && operation !== REMOVE) throw misfit();
  const legs = parsePath(changes.bytes(changes.packed()).toString());
  const value = operation === REMOVE ? undefined : parseJson(changes.bytes(changes.packed()));
  const last = legs.pop();
  const parent = legs.reduce(childOf, document);
  if (last === undefined) throw misfit();
  const exists = childOf(parent, last) !== undefined;
  if (!exists && operation !== INSERT) throw misfit();

  if (Array.isArray(parent) && typeof last === "number") {
    parent.splice(last, operation === INSERT ? 0 : 1, ...(value === undefined ? [] : [value]));
  } else if (parent instanceof Map && typeof last === "string" && !(exists && operation === INSERT)) {
    if (value === undefined) parent.delete(last);
    else parent.set(last, value);
    if (operation === INSERT) sortMembers(parent);
  } else {
    throw misfit();
  }
}

/** The text of the binary document `old` after a partial update's `changes`. */
export function changedJsonText(old: Buffer | undefined, changes: Fields): string {
  if (!old) throw misfit();
  const document = parseJson(old);
  while (changes.remaining > 0) applyChange(document, changes);
  return jsonText(document);
}
