import { devNull } from "node:os";
import { ScratchDatabase, uniqueName } from "../../tools/scratch/database.js";
import { postgresProgram, type Server, startPostgres } from "../../tools/servers/index.js";
import { waitUntil } from "../../tools/servers/process.js";
import { timeReader } from "../measure/child.js";
import { type Defer, withCleanup } from "../measure/cleanup.js";
import type { Figures } from "../measure/figures.js";
import type { Contender } from "../measure/rounds.js";
import type { Feed, Source } from "./source.js";

const PUBLICATION = "everything";
/** Never read: each run gets a copy. */
const MODEL_SLOT = "model";
const RELEASE_TIMEOUT_MS = 30_000;
const SETTINGS = {
  shared_buffers: "512MB",
  // Neither a vacuum nor a checkpoint may fall into one contender's run.
  autovacuum: "off",
  max_wal_size: "32GB",
  checkpoint_timeout: "1d",
  max_locks_per_transaction: "256",
};

export class PostgresSource implements Source {
  readonly schema = "public";
  readonly pace: Contender = {
    id: "source",
    label: "pg_recvlogical",
    run: () => withCleanup((defer) => this.receive(defer)),
  };
  tables: readonly string[] = [];
  rows = 0;
  isSnapshot = false;
  private endLsn = "";

  private constructor(
    readonly server: Server,
    readonly database: ScratchDatabase,
    readonly version: string,
  ) {}

  static async start(defer: Defer): Promise<PostgresSource> {
    const server = await startPostgres({ settings: SETTINGS });
    defer(() => server.stop());
    const database = await ScratchDatabase.create(server.url);
    defer(() => database.disconnect());
    const [row] = await database.query<{ server_version: string }>("SHOW server_version");
    return new PostgresSource(server, database, `PostgreSQL ${row?.server_version.split(" ")[0]}`);
  }

  async publish(tables: readonly string[]): Promise<void> {
    this.tables = tables;
    await this.database.query(`CREATE PUBLICATION ${PUBLICATION} FOR TABLE ${tables.join(", ")}`);
  }

  /** Makes the feeds that are opened from now on begin at the present end of the log. */
  async beginHere(): Promise<void> {
    await this.dropSlot(MODEL_SLOT);
    await this.database.query(`SELECT pg_create_logical_replication_slot('${MODEL_SLOT}', 'pgoutput')`);
  }

  /** Notes where the backlog ends, and writes out what would otherwise be written during a run. */
  async endHere(rows: number): Promise<void> {
    const [end] = await this.database.query<{ lsn: string }>("SELECT pg_current_wal_lsn() AS lsn");
    this.endLsn = end?.lsn ?? "";
    this.rows = rows;
    await this.database.query("CHECKPOINT");
  }

  async openFeed(defer: Defer): Promise<Feed> {
    const { schema, tables, isSnapshot, database } = this;
    const slot = uniqueName("run");
    await database.query(`SELECT pg_copy_logical_replication_slot('${MODEL_SLOT}', '${slot}')`);
    defer(() => this.dropSlot(slot));
    return {
      kind: "postgres",
      url: database.url,
      schema,
      tables,
      isSnapshot,
      place: { slot, publication: PUBLICATION },
    };
  }

  private async dropSlot(name: string): Promise<void> {
    const slot = `FROM pg_replication_slots WHERE slot_name = '${name}'`;
    const isFree = async (): Promise<boolean> =>
      (await this.database.query(`SELECT pg_terminate_backend(active_pid) ${slot} AND active`)).length === 0;
    await waitUntil(isFree, RELEASE_TIMEOUT_MS);
    await this.database.query(`SELECT pg_drop_replication_slot(slot_name) ${slot}`);
  }

  private async receive(defer: Defer): Promise<Figures> {
    const { url, place } = await this.openFeed(defer);
    const range = ["--slot", `${place.slot}`, "--start", "--endpos", this.endLsn, "--no-loop"];
    const pgoutput = ["-o", "proto_version=1", "-o", `publication_names=${PUBLICATION}`];
    const args = ["-d", url, ...range, ...pgoutput, "--fsync-interval", "0", "-f", devNull];
    const program = await postgresProgram("pg_recvlogical");
    const figures = await timeReader({ program, args }, this.server.pid(), this.rows, defer);
    const atEnd = `SELECT FROM pg_replication_slots WHERE slot_name = '${place.slot}' AND confirmed_flush_lsn >= '${this.endLsn}'`;
    if (await waitUntil(async () => (await this.database.query(atEnd)).length > 0, RELEASE_TIMEOUT_MS)) return figures;
    throw new Error("it stopped before the end of the backlog");
  }
}
