import { RepcastError } from "../../model/errors.js";

const FORBIDDEN = String.raw`\x00-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF`;
const HAS_FORBIDDEN = new RegExp(`[${FORBIDDEN}]`);
const NEEDS_CARE = new RegExp(String.raw`[&<>\r${FORBIDDEN}]`);
const UNFIT_FOR_COMMENT = new RegExp(`^-|-(?=-|$)|[${FORBIDDEN}]`, "g");
const UNFIT_FOR_NAME_AS_TEXT = new RegExp(`_(?=x[0-9A-F]{4})|[${FORBIDDEN}]`, "g");
const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

// Letters and digits only, rather than all that the fifth edition of XML allows: older parsers refuse the rest.
const LETTER = String.raw`[A-Za-z_]|(?=\p{L})[\u00C0-\u02AF\u0386-\u1FFF\u3041-\uD7A3]`;
const STARTS_NAME = new RegExp(LETTER, "u");
const CONTINUES_NAME = new RegExp(String.raw`${LETTER}|[0-9.\-]|(?=\p{M})[\u0300-\u1FFF]`, "u");

const ORDINARY_NAME = /^(?!.*_x)[A-Za-z_]\w*$/;

const reference = (character: string): string => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`;

function hexEscape(character: string): string {
  const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
  return `_x${hex.padStart(hex.length > 4 ? 6 : 4, "0")}_`;
}

/** Whether XML 1.0 can carry the text at all. */
export const fitsXml = (text: string): boolean => !HAS_FORBIDDEN.test(text);
export const isPlainXml = (text: string): boolean => !NEEDS_CARE.test(text);

function requireFit(text: string): void {
  if (fitsXml(text)) return;
  throw new RepcastError(
    "event",
    "a value holds a control character that XML cannot carry",
    "Make the value the whole content of an element in the template, where it is sent as base64.",
  );
}

/** A last `]` is escaped, since the template may go on with `>`. */
export function xmlText(text: string): string {
  if (isPlainXml(text) && !text.endsWith("]")) return text;
  requireFit(text);
  return text.replace(/[&<>\r]|\]$/g, reference);
}

/** What could end the section, alone or with its neighbours, or would not survive in it, steps outside it. */
export function xmlCdata(text: string): string {
  requireFit(text);
  return /^\]?>|\]\]>|\]$|\r/.test(text) ? `]]>${xmlText(text)}<![CDATA[` : text;
}

/** No hyphen may meet another, not even across an empty value. */
export const xmlComment = (text: string): string => text.replace(UNFIT_FOR_COMMENT, reference) || " ";

/** A name has no element of its own to be base64 in, so what XML cannot carry is spelt as in an element's name. */
export const xmlSafeName = (name: string): string => name.replace(UNFIT_FOR_NAME_AS_TEXT, hexEscape);

export function xmlAttribute(text: string): string {
  requireFit(text);
  return text.replace(/[&<>"'\t\n\r]/g, reference);
}

export function xmlName(text: string, isStart: boolean): string {
  if (!text && isStart) throw new RepcastError("event", "a value that names an XML element or attribute is empty");
  // As an attribute's name, it would declare a namespace.
  if (isStart && text === "xmlns") return `${hexEscape("x")}mlns`;
  if (ORDINARY_NAME.test(text)) return text;
  const characters = [...text];
  const escapedCharacters = characters.map((character, index) => {
    const isAllowed = (isStart && index === 0 ? STARTS_NAME : CONTINUES_NAME).test(character);
    return isAllowed && !(character === "_" && characters[index + 1] === "x") ? character : hexEscape(character);
  });
  return escapedCharacters.join("");
}
