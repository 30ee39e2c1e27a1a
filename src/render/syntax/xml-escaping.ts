import { RepcastError } from "../../model/errors.js";

const FORBIDDEN = String.raw`\x00-\x08\x0B\x0C\x0E-\x1F\uFFFE\uFFFF`;
const HAS_FORBIDDEN = new RegExp(`[${FORBIDDEN}]`);
const NEEDS_CARE = new RegExp(String.raw`[&<>\r${FORBIDDEN}]`);
const ENTITIES: Readonly<Record<string, string>> = { "&": "&amp;", "<": "&lt;", ">": "&gt;", '"': "&quot;" };

// Letters and digits only, rather than all that the fifth edition of XML allows: older parsers refuse the rest.
const LETTER = String.raw`[A-Za-z_]|(?=\p{L})[\u00C0-\u02AF\u0386-\u1FFF\u3041-\uD7A3]`;
const STARTS_NAME = new RegExp(LETTER, "u");
const CONTINUES_NAME = new RegExp(String.raw`${LETTER}|[0-9.\-]|(?=\p{M})[\u0300-\u1FFF]`, "u");

const reference = (character: string): string => ENTITIES[character] ?? `&#${character.charCodeAt(0)};`;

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

export function xmlText(text: string): string {
  if (isPlainXml(text)) return text;
  requireFit(text);
  return text.replace(/[&<>\r]/g, reference);
}

export function xmlAttribute(text: string): string {
  requireFit(text);
  return text.replace(/[&<>"'\t\n\r]/g, reference);
}

export function xmlName(text: string, isStart: boolean): string {
  if (!text && isStart) throw new RepcastError("event", "a value that names an XML element or attribute is empty");
  const characters = [...text];
  const escapedCharacters = characters.map((character, index) => {
    const isAllowed = (isStart && index === 0 ? STARTS_NAME : CONTINUES_NAME).test(character);
    if (isAllowed && !(character === "_" && characters[index + 1] === "x")) return character;
    const hex = (character.codePointAt(0) ?? 0).toString(16).toUpperCase();
    return `_x${hex.padStart(hex.length > 4 ? 6 : 4, "0")}_`;
  });
  return escapedCharacters.join("");
}
