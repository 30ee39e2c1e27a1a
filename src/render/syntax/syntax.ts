import type { Input, Term, ValueTerm } from "../template/terms.js";

export interface Render {
  (input: Input): string;
  /** Present when the output is the same for every message. */
  readonly constant?: string;
}

/** A stretch of output. `content` marks a value that directly follows a start tag. */
export type Piece = string | { readonly render: Render; readonly content?: ValueTerm };

/**
 * How values are escaped in one kind of text. The compiler follows the template's literal text through the syntax's
 * states, such as "inside an attribute", so each value is escaped for the very place where it stands.
 */
export interface Syntax {
  /** Where a template begins, and where it must end. */
  readonly start: string;
  scan(state: string, literal: string): string;
  /** The state to go on in after either of two, or undefined if they need different escaping. */
  join(a: string, b: string): string | undefined;
  /** `before` is the literal text that directly precedes the value. */
  escape(term: Term, state: string, before: string): Piece;
  /** Adjusts a finished run of pieces. */
  finish?(pieces: readonly Piece[]): Piece[];
}

export const sameState = (a: string, b: string): string | undefined => (a === b ? a : undefined);

/** The value through `escapeText`, and nothing where there is no value. */
export function escaped({ constant, read }: ValueTerm, escapeText: (text: string) => string): Piece {
  if (constant !== undefined) return escapeText(typeof constant === "string" ? constant : "");
  return {
    render(input) {
      const value = read(input);
      return escapeText(typeof value === "string" ? value : "");
    },
  };
}
