import type { Paint } from "../terminal.js";

const TOKENS = /"(?:[^"\\]|\\.)*"?(\s*:)?|[{[]\s*[}\]]|[{}[\],]|[^\s"{}[\],]+/g;
/** A value may be nested deeper than any screen is wide. */
const DEEPEST_INDENT = 40;

/** Lays JSON out for reading. It is never parsed, which would round its numbers. */
export function indentedJson(json: string, paint: Paint): string {
  let depth = 0;
  let laidOut = "";
  const lineBreak = (): string => `\n${"  ".repeat(Math.max(0, Math.min(depth, DEEPEST_INDENT)))}`;
  for (const [token, colon] of json.matchAll(TOKENS)) {
    if (token === "{" || token === "[") depth++;
    if (token === "}" || token === "]") {
      depth--;
      laidOut += lineBreak() + token;
    } else if (token === "{" || token === "[" || token === ",") laidOut += token + lineBreak();
    else if (colon) laidOut += `${paint("cyan", token.slice(0, -colon.length))}: `;
    else laidOut += token.startsWith('"') ? token : paint("yellow", token);
  }
  return laidOut;
}
