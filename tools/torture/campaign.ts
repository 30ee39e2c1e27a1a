import { setTimeout as sleep } from "node:timers/promises";
import { messageOf } from "../../src/model/errors.js";
import { progress } from "../servers/process.js";
import type { Witness } from "./agent.js";
import type { Options } from "./options.js";
import { FAULT_KINDS, type Fault, type FaultKind, planFaults } from "./plan.js";
import { settle } from "./settle.js";
import { type Arena, strike } from "./strikes.js";

/** After so many faults the agent must catch up unaided, or the next kill would hide that it hangs. */
const FAULTS_IN_ROUND = 25;
const MOST_MISSES_IN_A_ROW = 30;
/** Each fault meets a burst of so many transactions from each writer, so that messages are in flight. */
const BURST_TRANSACTIONS = 8;
const LONGEST_BURST_LEAD_MS = 150;

export interface FaultCounts {
  readonly struck: number;
  /** Those that met no live agent or open connection. */
  readonly missed: number;
  /** For each kind that struck, how often it struck each target. */
  readonly kinds: Partial<Record<FaultKind, Record<string, number>>>;
}

/** Carries out the planned faults in their order. Faults overlap, but not on one target. */
export class Campaign {
  private readonly hits: Pick<Fault, "kind" | "target">[] = [];
  private readonly underWay = new Map<Fault["target"], Promise<void>>();
  private missed = 0;
  private missesInARow = 0;

  constructor(
    private readonly options: Options,
    private readonly witness: Witness,
    private readonly signal: AbortSignal,
  ) {}

  get counts(): FaultCounts {
    const kinds: FaultCounts["kinds"] = {};
    for (const kind of FAULT_KINDS) {
      for (const { target } of this.hits.filter((hit) => hit.kind === kind)) {
        kinds[kind] = { ...kinds[kind], [target]: (kinds[kind]?.[target] ?? 0) + 1 };
      }
    }
    return { struck: this.hits.length, missed: this.missed, kinds };
  }

  /** Ends with every fault undone, the writers paused and everything delivered. */
  async run(arena: Arena): Promise<void> {
    const { faults } = this.options;
    const plan = planFaults(this.options);
    while (this.hits.length < faults) {
      const goal = Math.min(faults, this.hits.length + FAULTS_IN_ROUND);
      try {
        while (await this.fallsShortOf(goal)) await this.launch(arena, plan.next().value);
      } finally {
        await Promise.all(this.underWay.values());
      }
      await settle(arena, this.signal);
      progress(`${this.hits.length} of ${faults} faults have struck, and the agent has caught up`);
    }
  }

  private async fallsShortOf(goal: number): Promise<boolean> {
    while (this.underWay.size > 0 && this.hits.length + this.underWay.size >= goal) {
      await Promise.race(this.underWay.values());
    }
    return this.hits.length < goal;
  }

  private async launch(arena: Arena, fault: Fault): Promise<void> {
    const { signal, witness } = this;
    await this.underWay.get(fault.target);
    for (const bank of arena.banks) bank.hurry(BURST_TRANSACTIONS);
    await sleep(LONGEST_BURST_LEAD_MS * fault.extent, undefined, { signal });
    const ended = this.carryOut(arena, fault)
      .catch((error: unknown) => witness.fail(`${fault.kind} (${fault.target}): ${messageOf(error)}`))
      .finally(() => this.underWay.delete(fault.target));
    this.underWay.set(fault.target, ended);
    // Only now, so that a round's first fault meets an idle agent.
    for (const bank of arena.banks) bank.resume();
    await sleep(fault.gapMs, undefined, { signal });
  }

  private async carryOut(arena: Arena, fault: Fault): Promise<void> {
    const { target } = fault;
    const note = (stage: string): void =>
      this.witness.record(JSON.stringify({ time: new Date().toISOString(), fault: fault.kind, target, stage }));
    note("begins");
    const kind = await strike(arena, fault);
    note(kind ? "ends" : "missed");
    this.missesInARow = kind ? 0 : this.missesInARow + 1;
    if (kind) this.hits.push({ kind, target });
    else this.missed++;
    if (this.missesInARow > MOST_MISSES_IN_A_ROW) throw new Error("fault after fault finds nothing to strike");
  }
}
