import type { Checkpoint } from "../model/change.js";
import type { Cursor } from "../queue/cursor.js";
import type { Outgoing } from "../render/composer.js";

/** Counts settled messages towards a cursor's next move. A change with two messages counts only once both are. */
export class Ledger {
  private reached: Checkpoint;
  private whole = { confirmed: 0, withheld: [] as string[] };
  private partial = { confirmed: 0, withheld: [] as string[] };

  constructor(
    private readonly cursor: Cursor,
    private readonly sizeLimit: number,
  ) {
    this.reached = cursor.checkpoint;
  }

  settle({ message, checkpoint, changes }: Outgoing, outcome: "confirmed" | "withheld"): void {
    const { whole, partial } = this;
    if (outcome === "confirmed") partial.confirmed++;
    else partial.withheld.push(message.id);
    if (checkpoint.sequence < (changes.at(-1)?.sequence ?? 0)) return;
    this.reached = checkpoint;
    whole.confirmed += partial.confirmed;
    partial.confirmed = 0;
    if (partial.withheld.length > 0) whole.withheld.push(...partial.withheld.splice(0));
  }

  moveCursor(): void {
    if (this.reached.sequence <= this.cursor.checkpoint.sequence) return;
    this.cursor.move(this.reached, { ...this.whole, sizeLimit: this.sizeLimit });
    this.whole = { confirmed: 0, withheld: [] };
  }
}
