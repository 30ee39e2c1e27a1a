import { type Input, requireAvailable, type Shortcut, type Term, type ValueTerm } from "../template/terms.js";

export type Render = (input: Input) => string;

export interface Template extends Render {
  /** Present when the output is the same for every message. */
  readonly constant?: string;
  /** The terms whose values it writes for this input. To save memory, it has none to tell if it `hasText`. */
  written(input: Input): Term[];
  /** Whether it writes more than white space, whatever the input. */
  readonly hasText: boolean;
}

/** A stretch of output. `content` marks a value that directly follows a start tag. */
export type Piece = string | { readonly render: Render; readonly shortcut?: Shortcut; readonly content?: ValueTerm };

/**
 * How values are escaped in one kind of text. The compiler follows the template's literal text through the syntax's
 * states, such as "inside an attribute", so each value is escaped for the very place where it stands.
 */
export interface Syntax {
  /** Where a template begins, and where it must end. */
  readonly start: string;
  /** What goes between a transaction's changes, unless the class says otherwise. */
  readonly separator: string;
  /** If set, `escape` needs nothing of what precedes the last such character. */
  readonly looksBackTo?: string;
  /** The state after literal text. Throws if that text cannot follow what came before. */
  scan(state: string, literal: string): string;
  /** The state to go on in after either of two, or undefined if they need different escaping. */
  join(a: string, b: string): string | undefined;
  /** The state after a value. */
  afterValue(state: string): string;
  /** `before` is the output that precedes the value, with U+0000 for whatever differs between messages. */
  escape(term: Term, state: string, before: string): Piece;
  /** What keeps a whole message from being well-formed, if anything. */
  faultIn?(document: string): string | undefined;
  /** Adjusts a finished run of pieces. */
  finish?(pieces: readonly Piece[]): Piece[];
}

export const sameState = (a: string, b: string): string | undefined => (a === b ? a : undefined);

export interface Escaping {
  write(text: string): string;
  /** It leaves alone any text of one or more of these characters. */
  readonly plain?: Uint8Array;
  /** What stands where there is no value. By default, the same as for the empty text. */
  readonly missing?: string;
}

export function escaped({ constant, read, column }: ValueTerm, { write, plain, missing }: Escaping): Piece {
  if (constant !== undefined) return typeof constant === "string" ? write(constant) : (missing ?? write(""));
  return {
    shortcut: plain && { read, plain, lead: "", tail: "" },
    render(input) {
      const value = read(input);
      if (typeof value === "string") return write(value);
      requireAvailable(value, column);
      return missing ?? write("");
    },
  };
}
