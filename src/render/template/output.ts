import { RepcastError } from "../../model/errors.js";
import type { Piece, Render, Syntax } from "../syntax/syntax.js";
import type { Term, ValueTerm } from "./terms.js";

/** Gathers a template's output as alternating literal text and functions, following the syntax's state. */
export class Output {
  private readonly pieces: Piece[] = [];

  constructor(
    private readonly syntax: Syntax,
    public state: string = syntax.start,
    /** The literal text that precedes this output. */
    private readonly lead = "",
  ) {}

  private get before(): string {
    const last = this.pieces.at(-1) ?? this.lead;
    return typeof last === "string" ? last : "";
  }

  literal(text: string): void {
    this.append(text);
    this.state = this.syntax.scan(this.state, text);
  }

  value(term: Term): void {
    this.append(this.syntax.escape(term, this.state, this.before));
    // An escaped value moves the state as any harmless character would.
    this.state = this.syntax.scan(this.state, "x");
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
    this.append({ render: (input) => (read(input) === "true" ? renderYes(input) : renderNo(input)) });
    this.state = state;
  }

  toRender(): Render {
    const leads: string[] = [];
    const renders: Render[] = [];
    let tail = "";
    for (const piece of this.syntax.finish?.(this.pieces) ?? this.pieces) {
      if (typeof piece === "string") tail += piece;
      else {
        leads.push(tail);
        renders.push(piece.render);
        tail = "";
      }
    }
    if (renders.length === 0) return Object.assign(() => tail, { constant: tail });
    return (input) => {
      let text = "";
      for (let index = 0; index < renders.length; index++) text += leads[index] + (renders[index] as Render)(input);
      return text + tail;
    };
  }

  private append(piece: Piece): void {
    const last = this.pieces.at(-1);
    if (typeof piece === "string" && typeof last === "string") this.pieces[this.pieces.length - 1] = last + piece;
    else if (piece) this.pieces.push(piece);
  }
}
