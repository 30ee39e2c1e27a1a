import { setMaxListeners } from "node:events";

/** Below the ten seconds that Docker allows before it kills. */
const DEADLINE_MS = 5000;

/** How work ends: first it is asked, and at its deadline every connection is cut. */
export interface Shutdown {
  readonly stopping: AbortSignal;
  readonly deadline: AbortSignal;
}

/** A shutdown that its owner can begin, and that also follows a wider one. */
export class Stopper implements Shutdown {
  private readonly asked = new AbortController();
  private readonly forced = new AbortController();
  private readonly detached = new AbortController();
  readonly stopping = this.asked.signal;
  readonly deadline = this.forced.signal;

  constructor(...wider: Shutdown[]) {
    setMaxListeners(0, this.stopping, this.deadline, this.detached.signal);
    const follow = (signal: AbortSignal, act: () => void): void =>
      signal.aborted ? act() : signal.addEventListener("abort", act, { signal: this.detached.signal });
    for (const { stopping, deadline } of wider) {
      follow(stopping, () => this.stop());
      follow(deadline, () => this.cut());
    }
  }

  /** Lets the writes in flight finish, up to the deadline. */
  stop(): void {
    if (this.stopping.aborted) return;
    this.asked.abort();
    setTimeout(() => this.cut(), DEADLINE_MS).unref();
  }

  cut(): void {
    this.asked.abort();
    this.forced.abort();
    this.detached.abort();
  }
}
