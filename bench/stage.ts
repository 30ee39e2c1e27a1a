import { progress } from "../tools/servers/process.js";
import { KafkaBroker } from "./brokers/kafka.js";
import { asGiven, type Calibration, calibrate, trierOn } from "./contenders/debezium/calibration.js";
import { Debezium, WARM_UP_SECONDS } from "./contenders/debezium/debezium.js";
import { DEBEZIUM_VERSION, formatTuning, type Goal } from "./contenders/debezium/settings.js";
import { repcast, type Variant } from "./contenders/repcast.js";
import type { Tool } from "./contenders/tool.js";
import { type Defer, withCleanup } from "./measure/cleanup.js";
import type { Options } from "./options.js";
import { postgresWith } from "./sources/postgres-backlog.js";
import type { Backlog, Source } from "./sources/source.js";

const CALIBRATION_SHARE = 0.2;
const WARM_UP_SHARE = 0.5;
const SHORTEST_SECONDS = 2;

/** What the workloads share. Kafka is started, and Debezium calibrated, when the first one needs it. */
export class Stage {
  readonly versions = new Set<string>();
  calibration: Calibration | undefined;
  private broker: Promise<KafkaBroker> | undefined;
  private calibrating: Promise<Calibration> | undefined;

  constructor(
    readonly options: Options,
    private readonly defer: Defer,
  ) {}

  /** The usual backlog, or so many times its rows. */
  backlog(share = 1): Backlog {
    const { rows, scale, transactionRows } = this.options;
    return { rows: Math.ceil(rows * scale * share), transactionRows };
  }

  seconds(atFullScale: number): number {
    return Math.max(SHORTEST_SECONDS, Math.round(atFullScale * this.options.scale));
  }

  /** Puts a server's version in the report. */
  noting<Server extends { readonly version: string }>(server: Server): Server {
    this.versions.add(server.version);
    return server;
  }

  async kafka(): Promise<KafkaBroker> {
    this.broker ??= KafkaBroker.start(this.backlog(WARM_UP_SHARE).rows, this.defer);
    return this.noting(await this.broker);
  }

  repcast(variant: Partial<Variant> = {}): Tool {
    const { repcast: command, format } = this.options;
    return repcast({ id: "repcast", label: `Repcast ${format}`, command, format, ...variant });
  }

  /** The build that is measured, and the one of `--compare`. */
  builds(variant: Partial<Variant> = {}): Tool[] {
    const measured = this.repcast(variant);
    const { compare: command } = this.options;
    const other = { ...variant, id: `other-${measured.id}`, label: `${measured.label} (other build)`, command };
    return command ? [measured, this.repcast(other)] : [measured];
  }

  /** A JVM for one workload, warmed on its source; or none, if Debezium is left out. */
  async debezium(source: Source, defer: Defer, goal: Goal = "throughput"): Promise<Tool[]> {
    const { debezium: given } = this.options;
    if (given === "none") return [];
    this.calibrating ??= given ? Promise.resolve(asGiven(given)) : this.calibrate();
    this.calibration = await this.calibrating;
    this.versions.add(`Debezium ${DEBEZIUM_VERSION}`);
    const tuning = goal === "memory" ? this.calibration.smallest : this.calibration.fastest;
    const kafka = await this.kafka();
    const debezium = await Debezium.launch(tuning, goal, kafka, defer);
    await debezium.warmUp(source, kafka, this.seconds(WARM_UP_SECONDS));
    return [debezium];
  }

  private calibrate(): Promise<Calibration> {
    progress("  calibrating Debezium");
    return withCleanup(async (defer) => {
      const source = await postgresWith(this.backlog(CALIBRATION_SHARE), defer);
      const calibration = await calibrate(trierOn(source, await this.kafka()));
      progress(`  to skip this calibration, give --debezium ${formatTuning(calibration.smallest)}`);
      return calibration;
    });
  }
}
