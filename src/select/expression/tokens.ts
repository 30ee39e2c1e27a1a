import { RepcastError } from "../../model/errors.js";

export interface Token {
  readonly type: "number" | "string" | "quoted" | "word" | "symbol" | "end";
  readonly text: string;
  readonly offset: number;
}

const TYPES = ["number", "string", "quoted", "word", "symbol"] as const;
const TOKEN =
  /\s*(?:((?:\d+\.?\d*|\.\d+)(?:e[+-]?\d+)?)|('[^']*(?:''[^']*)*')|("(?:[^"]|"")+")|([\p{L}_][\p{L}\p{M}\p{N}_$]*)|(<>|!=|<=|>=|==|&&|\|\||--|\S))/giu;

const MISTAKES: Readonly<Record<string, string>> = {
  "==": "Compare with a single =.",
  "&&": "Write AND.",
  "||": "Write OR. Text cannot be joined.",
  "!": "Write NOT.",
  "--": "An expression cannot hold a comment; use YAML's #.",
  "'": "Close the text with another ', and write a quote inside it as ''.",
  '"': 'Close the column name with another ".',
  ";": "Leave the semicolon out.",
  "‘": "Use straight quotes: 'text'.",
  "’": "Use straight quotes: 'text'.",
};

export function syntaxError(token: Token, remedy: string): RepcastError {
  const found = token.type === "end" ? "the expression ends too early" : `unexpected ${token.text.slice(0, 40)}`;
  const place = token.type === "end" ? "" : ` at character ${token.offset + 1} of the expression`;
  return new RepcastError("configuration", found + place, (token.type === "symbol" && MISTAKES[token.text]) || remedy);
}

export function tokenize(source: string): Token[] {
  return [...source.trimEnd().matchAll(TOKEN)].map((match) => {
    const text = match[0].trimStart();
    const type = TYPES[match.slice(1).findIndex((group) => group !== undefined)] ?? "symbol";
    return { type, text, offset: match.index + match[0].length - text.length };
  });
}
