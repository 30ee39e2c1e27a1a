import type { Render } from "../syntax/syntax.js";
import type { Input, Shortcut } from "./terms.js";

/** A variable piece of output, and the literal text before it. */
export interface Slot {
  readonly before: string;
  readonly render: Render;
  readonly shortcut?: Shortcut;
}

/** A slot, with where its three literals start among the stencil's bytes. */
interface Step extends Slot {
  readonly beforeAt: number;
  readonly leadAt: number;
  readonly tailAt: number;
  readonly end: number;
}

const SCRATCH_BYTES = 64 * 1024;
/** Beyond this, a regular expression and a call into Node are quicker than a loop. */
const SHORT_TEXT = 80;
/** Literals are copied a word at a time, which overruns their end. */
const WORD_BYTES = 8;
const MOST_BYTES_IN_CHARACTER = 3;

const nothing: Render = () => "";
const scratch = Buffer.allocUnsafeSlow(SCRATCH_BYTES);
const scratchWords = new DataView(scratch.buffer);
/** Where its free part starts, since a slot may fill a stencil of its own. */
let free = 0;

/** No valid UTF-8 reads as NaN, the one number that a copy might alter. */
function copyLiteral(literals: DataView, start: number, end: number, to: number): number {
  for (let from = start, at = to; from < end; from += WORD_BYTES, at += WORD_BYTES)
    scratchWords.setFloat64(at, literals.getFloat64(from, true), true);
  return to + end - start;
}

/** Returns how many bytes the value took, or 0 if the shortcut does not hold for it. */
function copyPlain({ read, plain }: Shortcut, input: Input, to: number): number {
  const value = read(input);
  if (typeof value !== "string") return 0;
  // Written so, neither `length` nor the method is looked up anew for each of V8's many kinds of string.
  const text = `${value}`;
  if (text.length > SHORT_TEXT) return 0;
  for (let index = 0; index < text.length; index++) {
    const code = String.prototype.charCodeAt.call(text, index);
    if (code >= plain.length || plain[code] === 0) return 0;
    scratch[to + index] = code;
  }
  return text.length;
}

function fill(steps: readonly Step[], literals: DataView, input: Input, start: number): string {
  let done = "";
  let at = start;
  for (const step of steps) {
    const { beforeAt, leadAt, tailAt, end, shortcut } = step;
    const fits = at + end - beforeAt + SHORT_TEXT + WORD_BYTES <= SCRATCH_BYTES;
    if (fits) {
      const valueAt = copyLiteral(literals, beforeAt, tailAt, at);
      free = valueAt;
      const copied = shortcut ? copyPlain(shortcut, input, valueAt) : 0;
      at = copied > 0 ? copyLiteral(literals, tailAt, end, valueAt + copied) : at + leadAt - beforeAt;
      if (copied > 0) continue;
    }
    free = at;
    const text = fits ? step.render(input) : step.before + step.render(input);
    if (at + MOST_BYTES_IN_CHARACTER * text.length > SCRATCH_BYTES) {
      done += scratch.toString(undefined, start, at) + text;
      at = start;
    } else if (text) at += scratch.write(text, at);
  }
  return done + scratch.toString(undefined, start, at);
}

function filling(steps: readonly Step[], literals: DataView): Render {
  return (input) => {
    const start = free;
    try {
      return fill(steps, literals, input, start);
    } finally {
      free = start;
    }
  };
}

/**
 * Joins slots as bytes, and makes one string of them. Joined as strings, a message is a tree of small objects, and to
 * build, collect and flatten that costs twice as much.
 */
export function stencil(slots: readonly Slot[], after: string): Render {
  const texts: string[] = [];
  let size = 0;
  function place(text = ""): number {
    const at = size;
    texts.push(text);
    size += Buffer.byteLength(text);
    return at;
  }
  const steps = [...slots, { before: after, render: nothing }].map(({ before, render, shortcut }: Slot): Step => {
    const [beforeAt, leadAt, tailAt] = [place(before), place(shortcut?.lead), place(shortcut?.tail)];
    return { before, render, shortcut, beforeAt, leadAt, tailAt, end: size };
  });
  const bytes = Buffer.concat(
    texts.map((text) => Buffer.from(text)),
    size + WORD_BYTES,
  );
  const literals = new DataView(bytes.buffer, bytes.byteOffset, bytes.length);
  return filling(steps, literals);
}
