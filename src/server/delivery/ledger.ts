import { isFromLog, type QueuedChange } from "../../model/change.js";
import type { Cursor } from "../../queue/cursor.js";
import type { Outgoing } from "../../render/composer.js";

/** Counts settled messages towards a cursor's next move. A change with two messages counts only once both are. */
export class Ledger {
  /** The last message that ends a change, since the cursor last moved. */
  reached?: Outgoing;
  /** The last such message that came from the source's log. */
  logged?: Outgoing;
  private whole = { confirmed: 0, withheld: [] as string[] };
  private partial = { confirmed: 0, withheld: [] as string[] };

  constructor(
    private readonly cursor: Cursor,
    private readonly sizeLimit: number,
  ) {}

  /** What the cursor's count will be after its move. */
  get delivered(): number {
    return this.cursor.delivered + this.whole.confirmed;
  }

  settle(sent: Outgoing, outcome: "confirmed" | "withheld"): void {
    const { message, checkpoint, changes } = sent;
    const { whole, partial } = this;
    if (outcome === "confirmed") partial.confirmed++;
    else partial.withheld.push(message.id);
    const queued = changes.at(-1) as QueuedChange;
    if (checkpoint.sequence < queued.sequence) return;
    this.reached = sent;
    if (isFromLog(queued)) this.logged = sent;
    whole.confirmed += partial.confirmed;
    partial.confirmed = 0;
    if (partial.withheld.length > 0) whole.withheld.push(...partial.withheld.splice(0));
  }

  moveCursor(): void {
    if (!this.reached) return;
    this.cursor.move(this.reached.checkpoint, { ...this.whole, sizeLimit: this.sizeLimit });
    this.whole = { confirmed: 0, withheld: [] };
    this.reached = undefined;
  }
}
