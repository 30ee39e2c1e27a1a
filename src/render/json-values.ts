import { ABSENT, UNAVAILABLE } from "../model/change.js";
import { type ColumnType, TEXT } from "../model/table.js";
import { type ArrayElement, FROM_SQL_TEXT, parseArrayText } from "../model/text-forms.js";
import { flat, lacking } from "./syntax/plain.js";
import {
  constant,
  derived,
  JSON_TEXT,
  type RecordTerm,
  requireAvailable,
  type Term,
  type ValueTerm,
  variable,
} from "./template/terms.js";

type Encoder = (text: string) => string;

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are what JSON escapes
export const isPlainJson = lacking(/["\\\x00-\x1F\uD800-\uDFFF]/);
const jsonString: Encoder = (text) => (isPlainJson(text) ? `"${text}"` : JSON.stringify(text));

function arrayEncoder({ element = TEXT, delimiter }: ColumnType): Encoder {
  const encode = jsonEncoder(element);
  const toTextForm = FROM_SQL_TEXT[element.kind];
  const encodeElement = (item: ArrayElement): string => {
    if (typeof item === "string") return encode(toTextForm ? toTextForm(item) : item);
    return item === null ? "null" : `[${item.map(encodeElement).join(",")}]`;
  };
  return (text) => encodeElement(parseArrayText(text, delimiter));
}

/** JSON in a text column is only as well-formed as a constraint made it, and must not break the message. */
function jsonOrString(text: string): string {
  try {
    JSON.parse(text);
    return text;
  } catch {
    return JSON.stringify(text);
  }
}

/** From a value's text form to JSON. Digits are copied, never parsed. */
export function jsonEncoder(type: ColumnType): Encoder {
  switch (type.kind) {
    case "integer":
      return type.name === "year" ? (text) => (text === "0000" ? "0" : text) : (text) => text;
    case "boolean":
      return (text) => text;
    case "json":
      return type.name === "longtext" ? jsonOrString : (text) => text;
    case "float":
      return (text) => (/\d$/.test(text) ? text : `"${text}"`);
    case "binary":
      return (text) => `"${Buffer.from(text, "hex").toString("base64")}"`;
    case "array":
      return arrayEncoder(type);
    default:
      return jsonString;
  }
}

/** Writes a value after `label`. Most are strings that need no escape, and take one piece fewer this way. */
export function memberEncoder(label: string, type: ColumnType): (text: string | null) => string {
  const encode = jsonEncoder(type);
  const [lead, quotedLead, withNull] = [flat(label), flat(`${label}"`), flat(`${label}null`)];
  if (encode !== jsonString) return (text) => (text === null ? withNull : lead + encode(text));
  return (text) =>
    text === null ? withNull : isPlainJson(text) ? `${quotedLead}${text}"` : lead + JSON.stringify(text);
}

/** A field without a value is left out, since null would say that it is NULL. */
function objectOf({ fields }: RecordTerm): ValueTerm {
  const members = [...fields].map(([name, field]) => {
    const term = field.kind === "value" ? field : jsonOf(field);
    const label = `${JSON.stringify(name)}:`;
    return {
      read: term.read,
      asFirst: memberEncoder(`{${label}`, term.type),
      asLater: memberEncoder(`,${label}`, term.type),
    };
  });
  return variable((input) => {
    let json = "";
    for (const { read, asFirst, asLater } of members) {
      const value = read(input);
      if (value === ABSENT || value === UNAVAILABLE) continue;
      json = json ? json + asLater(value) : asFirst(value);
    }
    return json ? `${json}}` : "{}";
  }, JSON_TEXT);
}

export function jsonOf(term: Term): ValueTerm {
  if (term.kind === "record") return term.exists ? objectOf(term) : constant("null", JSON_TEXT);
  if (term.kind === "list") {
    const items = term.items.map(jsonOf);
    return variable((input) => `[${items.map(({ read }) => read(input)).join(",")}]`, JSON_TEXT);
  }
  if (term.json) return term.json;
  const encode = jsonEncoder(term.type);
  return derived(term, JSON_TEXT, (value) => {
    if (typeof value === "string") return encode(value);
    requireAvailable(value, term.column);
    return "null";
  });
}
