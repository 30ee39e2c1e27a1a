import { readFileSync } from "node:fs";
import type { Server } from "../../../tools/servers/index.js";
import { lastLines } from "../../../tools/servers/process.js";
import type { Inbox } from "../../brokers/broker.js";
import type { KafkaBroker } from "../../brokers/kafka.js";
import type { Defer } from "../../measure/cleanup.js";
import { runOnce } from "../../measure/rounds.js";
import { draining } from "../../measure/turn.js";
import { cpuMeter, peakMegabytesOf, resetPeak } from "../../measure/usage.js";
import type { Feed, Source } from "../../sources/source.js";
import type { Running, Tool } from "../tool.js";
import { startDebeziumJvm } from "./jvm.js";
import { connectorProperties, type Goal, type Tuning } from "./settings.js";

/** On two slow cores, its rate goes on rising for about this long. */
export const WARM_UP_SECONDS = 60;

/** One long-lived JVM, which is given a new connector for each run, so that its code stays compiled. */
export class Debezium implements Tool {
  readonly id: string;
  readonly label: string;

  private constructor(
    private readonly jvm: Server,
    private readonly tuning: Tuning,
    private readonly goal: Goal,
  ) {
    this.id = goal === "memory" ? "debezium-small" : "debezium";
    this.label = `Debezium, ${tuning.heapMegabytes} MB heap`;
  }

  static async launch(tuning: Tuning, goal: Goal, kafka: KafkaBroker, defer: Defer): Promise<Debezium> {
    const jvm = await startDebeziumJvm(tuning, kafka.address);
    defer(() => jvm.stop());
    return new Debezium(jvm, tuning, goal);
  }

  /** Drains the source's backlog, again and again until the time has passed. */
  async warmUp(source: Source, kafka: KafkaBroker, seconds: number): Promise<void> {
    const endMs = Date.now() + seconds * 1000;
    while (Date.now() < endMs) await runOnce(draining(this, source, kafka), "warm-up");
  }

  withBatchSize(batchSize: number): Debezium {
    return new Debezium(this.jvm, { ...this.tuning, batchSize }, this.goal);
  }

  async start(feed: Feed, inbox: Inbox, defer: Defer): Promise<Running> {
    const pid = this.jvm.pid();
    resetPeak(pid);
    const [cpuMicros, startedAtMs] = [cpuMeter(pid), Date.now()];
    await this.request(
      "PUT",
      `${inbox.name}/config`,
      connectorProperties(feed, inbox, this.tuning.batchSize, this.goal),
    );
    let stopped: Promise<void> | undefined;
    const stop = (): Promise<void> => {
      stopped ??= this.request("DELETE", inbox.name);
      return stopped;
    };
    defer(stop);
    return { pid, startedAtMs, cpuMicros, check: () => this.check(), log: () => this.log(), stop };
  }

  private log(): string {
    return readFileSync(this.jvm.logFile, "utf8").replace(/^\s+at .*\n/gm, "");
  }

  private check(): void {
    if (peakMegabytesOf(this.jvm.pid()) === 0) throw new Error(`its JVM has ended:\n${lastLines(this.log())}`);
  }

  private async request(method: string, path: string, body?: unknown): Promise<void> {
    const headers = { "content-type": "application/json", connection: "close" };
    const sent = fetch(`${this.jvm.url}/connectors/${path}`, { method, headers, body: JSON.stringify(body) });
    const response = await sent.catch(() => {
      throw new Error(`its JVM does not answer:\n${lastLines(this.log())}`);
    });
    const answer = await response.text();
    if (!response.ok) throw new Error(`it refused a ${method} of its connector: ${answer}`);
  }
}
