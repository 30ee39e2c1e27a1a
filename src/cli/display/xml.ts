import type { Paint } from "../terminal.js";

/** An element that holds only text, a tag of any kind, or the text between tags. */
const PIECES = /(<[^/!?<>][^<>]*(?<!\/)>)([^<]*)(<\/[^<>]*>)|<[^<>]*>|[^<]+|</g;

function paintedTag(tag: string, paint: Paint): string {
  const [, name = tag, attributes = "", end = ""] = /^(<\/?[^\s/>]*)(.*?)(\/?>)$/s.exec(tag) ?? [];
  return paint("cyan", name) + (attributes && paint("dim", attributes)) + paint("cyan", end);
}

/** Lays XML out for reading, one element a line. It need not be well-formed, and no value is changed. */
export function indentedXml(xml: string, paint: Paint): string {
  const lines: string[] = [];
  let depth = 0;
  for (const [piece, open, text, close = ""] of xml.matchAll(PIECES)) {
    if (piece.startsWith("</")) depth = Math.max(0, depth - 1);
    const indent = "  ".repeat(depth);
    if (open) lines.push(indent + paintedTag(open, paint) + text + paintedTag(close, paint));
    else if (piece.startsWith("<")) lines.push(indent + paintedTag(piece, paint));
    else if (piece.trim()) lines.push(indent + piece.trim());
    if (!open && /^<[^/!?].*(?<!\/)>$/s.test(piece)) depth++;
  }
  return lines.join("\n");
}
