import { RepcastError } from "../../model/errors.js";
import { flat } from "../syntax/plain.js";
import type { Piece, Render, Syntax, Template } from "../syntax/syntax.js";
import type { Input, Term, ValueTerm } from "./terms.js";

/** How far back a syntax can look: enough for any tag, and bounded so that wide tables compile in linear time. */
const REMEMBERED_CHARACTERS = 2000;
const UNKNOWN = "\0";

/** Gathers a template's output as alternating literal text and functions, following the syntax's state. */
export class Output {
  private readonly pieces: Piece[] = [];
  private readonly sources: ((input: Input) => Term[])[] = [];
  /** The end of this output, as far as it is the same for every message. */
  private recent = "";

  constructor(
    private readonly syntax: Syntax,
    public state: string = syntax.start,
    /** What precedes this output. */
    private readonly lead = "",
  ) {}

  private get before(): string {
    return (this.lead + this.recent).slice(-REMEMBERED_CHARACTERS);
  }

  literal(text: string): void {
    this.append(text);
    this.state = this.syntax.scan(this.state, text);
  }

  endLine(): void {
    if (!/(^|\n)$/.test(this.before)) this.literal("\n");
  }

  value(term: Term): void {
    this.append(this.syntax.escape(term, this.state, this.before));
    this.sources.push(() => [term]);
    this.state = this.syntax.afterValue(this.state);
  }

  branch(): Output {
    return new Output(this.syntax, this.state, this.before);
  }

  choice({ read }: ValueTerm, yes: Output, no: Output): void {
    const state = this.syntax.join(yes.state, no.state);
    if (state === undefined) {
      const problem = `one branch of this block ends in ${yes.state}, and the other in ${no.state}`;
      throw new RepcastError("configuration", problem, "Open and close quotes and tags within the same branch.");
    }
    const [renderYes, renderNo] = [yes.toRender(), no.toRender()];
    this.recent += yes.recent + no.recent;
    this.sources.push((input) => (read(input) === "true" ? yes : no).written(input));
    this.append({ render: (input) => (read(input) === "true" ? renderYes(input) : renderNo(input)) });
    this.state = state;
  }

  toTemplate(): Template {
    const hasText = this.pieces.some((piece) => typeof piece === "string" && /\S/.test(piece));
    return Object.assign(this.toRender(), { hasText, written: (input: Input) => this.written(input) });
  }

  private written(input: Input): Term[] {
    return this.sources.flatMap((source) => source(input));
  }

  private toRender(): Render {
    const leads: string[] = [];
    const renders: Render[] = [];
    let tail = "";
    for (const piece of this.syntax.finish?.(this.pieces) ?? this.pieces) {
      if (typeof piece === "string") tail += piece;
      else {
        leads.push(flat(tail));
        renders.push(piece.render);
        tail = "";
      }
    }
    tail = flat(tail);
    if (renders.length === 0) return Object.assign(() => tail, { constant: tail });
    const [lead, only] = [leads[0] as string, renders[0] as Render];
    if (renders.length === 1) return lead ? (input) => lead + only(input) + tail : (input) => only(input) + tail;
    return (input) => {
      let text = "";
      for (let index = 0; index < renders.length; index++)
        text = text + leads[index] + (renders[index] as Render)(input);
      return text + tail;
    };
  }

  private append(piece: Piece): void {
    this.recent = (this.recent + (typeof piece === "string" ? piece : UNKNOWN)).slice(-REMEMBERED_CHARACTERS);
    const last = this.pieces.at(-1);
    if (typeof piece === "string" && typeof last === "string") this.pieces[this.pieces.length - 1] = last + piece;
    else if (piece) this.pieces.push(piece);
  }
}
