import { setTimeout as sleep } from "node:timers/promises";
import { lastLines } from "../../tools/servers/process.js";
import type { Broker, Inbox } from "../brokers/broker.js";
import type { Running, Tool } from "../contenders/tool.js";
import type { Source } from "../sources/source.js";
import { type Defer, withCleanup } from "./cleanup.js";
import type { Figures } from "./figures.js";
import type { Contender } from "./rounds.js";
import { rateOf } from "./statistics.js";
import { peakMegabytesOf, serverMeter } from "./usage.js";

const PATIENCE_MS = 90_000;
/** Nothing is delivered while a transaction is being read, which may be the whole backlog. */
const PATIENCE_MS_PER_MESSAGE = 0.1;

/** One tool at work, from a place of its own in the source to a fresh topic or queue. */
export class Turn {
  private constructor(
    readonly inbox: Inbox,
    private readonly running: Running,
    private readonly servers: (changes: number) => Figures,
  ) {}

  static async begin(tool: Tool, source: Source, broker: Broker, defer: Defer): Promise<Turn> {
    const inbox = await broker.openInbox(source, defer);
    const feed = await source.openFeed(defer);
    const servers = serverMeter(source.server.pid(), broker.server.pid());
    return new Turn(inbox, await tool.start(feed, inbox, defer), servers);
  }

  get startedAtMs(): number {
    return this.running.startedAtMs;
  }

  /** What is captured before the first message is sent must not come free. */
  get rate(): number {
    const atMs = this.running.readingSinceMs?.();
    return rateOf([...(atMs === undefined ? [] : [{ atMs, messages: 0 }]), ...this.inbox.arrivals()]);
  }

  /** Waits until the broker has so many messages, for as long as more keep coming. */
  async until(expected: number): Promise<void> {
    const patienceMs = PATIENCE_MS + expected * PATIENCE_MS_PER_MESSAGE;
    let latest = { count: 0, atMs: Date.now() };
    for (let count = await this.inbox.count(); count < expected; count = await this.inbox.count()) {
      await this.running.check();
      if (count > latest.count) latest = { count, atMs: Date.now() };
      if (Date.now() - latest.atMs > patienceMs) {
        const log = lastLines(this.running.log());
        throw new Error(
          `the broker has ${count} of ${expected} messages, and no more are coming. The log ends:\n${log}`,
        );
      }
      await sleep(this.inbox.pollIntervalMs);
    }
  }

  /** Waits for the last message, stops the tool, and fails unless the broker then has exactly so many. */
  async finish(expected: number): Promise<Figures> {
    await this.until(expected);
    await this.running.check();
    const { pid, cpuMicros, stop } = this.running;
    const usage = { peakMegabytes: peakMegabytesOf(pid), cpuMicros: cpuMicros(expected), ...this.servers(expected) };
    await stop();
    const messages = await this.inbox.count();
    if (messages !== expected) throw new Error(`the broker has ${messages} messages, not ${expected}`);
    const bytes = await this.inbox.bytes();
    return { messages, bytes, bytesPerMessage: bytes / messages, ...usage };
  }
}

async function drain(tool: Tool, source: Source, broker: Broker, defer: Defer): Promise<Figures> {
  const turn = await Turn.begin(tool, source, broker, defer);
  const figures = await turn.finish(source.rows);
  const arrivals = turn.inbox.arrivals();
  const { rate } = turn;
  const secondsFromStart = ((arrivals.at(-1)?.atMs ?? Number.NaN) - turn.startedAtMs) / 1000;
  const megabytesPerSecond = (rate * (figures.bytesPerMessage ?? Number.NaN)) / 2 ** 20;
  return { rate, rateFromStart: source.rows / secondsFromStart, secondsFromStart, megabytesPerSecond, ...figures };
}

/** The tool, sending all the source's rows to the broker in each of its runs. */
export function draining(tool: Tool, source: Source, broker: Broker): Contender {
  return { id: tool.id, label: tool.label, run: () => withCleanup((defer) => drain(tool, source, broker, defer)) };
}
