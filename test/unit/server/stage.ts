import { cpSync } from "node:fs";
import { setImmediate as nextTurn } from "node:timers/promises";
import { onTestFinished } from "vitest";
import { RepcastError } from "../../../src/model/errors.js";
import { Queue } from "../../../src/queue/queue.js";
import { Duty } from "../../../src/server/delivery/duty.js";
import { carryOut } from "../../../src/server/desk/requests.js";
import { Reporter } from "../../../src/server/reporter.js";
import { Stopper } from "../../../src/server/shutdown.js";
import { Upstream } from "../../../src/server/upstream.js";
import { load } from "../config/support.js";
import { temporaryFolder } from "../queue/support.js";
import { ORDERS } from "../render/harness.js";

export const ATOMIC_BYTES = 700_000;
const SILENT = { info() {}, warn() {}, error() {}, child: () => SILENT };

/** A destination with a journal, which fails where it is told to, and refuses the note `poison`. */
export class FakeJournal {
  /** The ids that each commit made visible. */
  commits: string[][] = [];
  mark;
  /** `write`, `commit`, or `answer` for a commit that takes effect and is not confirmed. */
  faults: string[] = [];
  refused = "poison";
  isAtomic = true;
  private epoch = 0;

  get visible(): string[] {
    return this.commits.flat();
  }

  async open({ signal }) {
    let [epoch, pending] = [0, []];
    const pass = async (point: string) => {
      await nextTurn();
      if (this.faults[0] === point) throw new RepcastError("transient", `${this.faults.shift()} failed`);
      // A commit that a killed agent has sent may still take effect.
      if (point !== "commit") signal.throwIfAborted();
      if (epoch !== this.epoch) throw new RepcastError("transient", "fenced");
    };
    const journal = {
      isAtomic: this.isAtomic,
      atomicBytes: ATOMIC_BYTES,
      recover: async () => {
        epoch = ++this.epoch;
        return this.mark;
      },
      commit: async (mark) => {
        await pass("commit");
        this.commits.push(pending);
        [this.mark, pending] = [mark, []];
        await pass("answer");
      },
    };
    const write = async (messages) => {
      await pass("write");
      const index = messages.findIndex(({ body }) => body.includes(this.refused));
      pending.push(...messages.slice(0, index < 0 ? undefined : index).map(({ id }) => id));
      if (index < 0) return { settled: messages.length, refusals: [] };
      return { settled: index + 1, refusals: [{ index, reason: "it is poison" }] };
    };
    return { journal, write, sizeLimit: async () => 400_000, close: async () => {} };
  }
}

/** An exactly-once subscription of the notes that are not `filtered`, to `destination`. */
export async function subscriptionTo(destination: FakeJournal, settings = {}, acknowledge = "delivered") {
  const from = { connection: "db", tables: ["orders"] };
  const main = { from, to: "out", format: "json", when: "note <> 'filtered'", operations: ["insert"], ...settings };
  const connections = { db: { url: "postgres://db.example.com/shop", acknowledge }, out: "file:out.jsonl" };
  const [loaded] = (await load(JSON.stringify({ connections, subscriptions: { main } }))).subscriptions;
  return {
    ...loaded,
    delivery: "exactly-once",
    destination: { kind: { open: (context) => destination.open(context) } },
  };
}

export const transactionId = (index: number) => `7:0/${index + 1}`;

/** A real queue and delivery. `log` holds each source transaction's notes, of which it has those from `read` on. */
export class StagedAgent {
  readonly queue: Queue;
  readonly duty: Duty;
  private readonly stopper = new Stopper();
  private readonly ended: Promise<unknown>;
  private readonly writer;

  constructor(
    subscription,
    private readonly log: string[][],
    { folder = temporaryFolder(), read = 0, isHeir = false } = {},
  ) {
    const queue = Queue.open(folder);
    if (!queue.bookmark("db").memo) queue.saveBookmark("db", { position: String(read), memo: {} });
    const cursor = queue.cursor("main", "db", "now", subscription.recipe);
    if (isHeir) queue.controls.makeHeir("main");
    if (isHeir) queue.noteTakeover("db");
    cursor.reload();
    const upstream = new Upstream("db", queue);
    upstream.stream = { catchUp: async () => nextTurn().then(() => this.stopper.stopping.aborted || this.read()) };
    const post = { subscription, cursor, queue, upstream, inputEnded: this.stopper.stopping, progressed() {} };
    this.queue = queue;
    this.writer = queue.writer("db", { stored() {}, failed() {} });
    this.duty = new Duty({ ...post, reporter: new Reporter(SILENT, () => {}), isOnce: false }, this.stopper);
    this.ended = this.duty.run();
  }

  get health() {
    return this.duty.post.reporter.health;
  }

  /** Carries out an operator's request, and delivers what follows from it. */
  async ask(request): Promise<string[]> {
    const config = async () => ({ subscriptions: [this.duty.post.subscription] });
    const desk = { queue: this.queue, agent: { dutyOf: () => this.duty }, config };
    const answer = await carryOut({ subscription: "main", ...request }, desk);
    await nextTurn();
    await this.settle();
    this.queue.flush();
    return answer;
  }

  /** Queues the rest of the log. */
  read(): void {
    for (let index = Number(this.queue.bookmark("db").position); index < this.log.length; index++) {
      const [id, position] = [transactionId(index), `0/${index + 1}`];
      this.writer.begin({ id, xid: "1", position, commitTime: "2040-01-01T00:00:00Z" });
      for (const [ordinal, note] of this.log[index].entries())
        this.writer.change({ op: "insert", table: ORDERS, ordinal, old: null, new: [`${ordinal}`, note] });
      this.writer.commit(String(index + 1));
    }
    this.queue.flush();
  }

  async settle(): Promise<void> {
    this.read();
    const isIdle = () => this.health.state === "running" && this.duty.backlog === 0;
    while (!isIdle() && !this.duty.isHalted) await nextTurn();
  }

  /** The folder as a kill would leave it now. */
  copy(): string {
    const folder = temporaryFolder();
    cpSync(this.queue.store.folder, folder, { recursive: true });
    return folder;
  }

  async end(): Promise<void> {
    if (this.stopper.deadline.aborted) return;
    this.stopper.cut();
    await this.ended;
    this.queue.close();
  }
}

/** An agent that has delivered what it can of `log`, for the length of a test. */
export async function staged(log: string[][], how = {}) {
  const { settings = {}, acknowledge = "delivered", destination = new FakeJournal(), ...start } = how;
  const agent = new StagedAgent(await subscriptionTo(destination, settings, acknowledge), log, start);
  onTestFinished(() => agent.end());
  await agent.settle();
  return { agent, destination };
}
