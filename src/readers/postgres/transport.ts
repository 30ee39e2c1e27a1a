import { Socket } from "node:net";
import pg from "pg";
import { quoted } from "../../model/table.js";
import type { Keepalive } from "./assembler.js";
import { formatLsn } from "./lsn.js";
import { LIFT_TIMEOUTS } from "./session.js";
import type { Endpoint } from "./url.js";

export interface Subscription {
  readonly slot: string;
  readonly publications: readonly string[];
  readonly from: bigint;
}

/** The kinds of CopyData that a replication stream has, and where their fields start. */
const LOG_DATA = { kind: 0x77, messageAt: 25 };
const KEEPALIVE = { kind: 0x6b, lsnAt: 1, isAwaitedAt: 17 };

interface CopyConnection {
  sendCopyFromChunk(chunk: Buffer): void;
  endCopyFrom(): void;
}

export interface TransportListener {
  /** The buffer is reused once this returns. */
  message(buffer: Buffer, start: number): void;
  keepalive(keepalive: Keepalive): void;
  notice(notice: { readonly routine?: string }): void;
}

function hear(data: Buffer, listener: TransportListener): void {
  if (data[0] === LOG_DATA.kind) listener.message(data, LOG_DATA.messageAt);
  else if (data[0] === KEEPALIVE.kind) {
    const [lsn, isAwaited] = [data.readBigUInt64BE(KEEPALIVE.lsnAt), data[KEEPALIVE.isAwaitedAt] === 1];
    listener.keepalive({ tag: "keepalive", lsn, isAwaited });
  }
}

/** The replication connection. This is the only file that reaches below pg's API. */
export class Transport {
  /** Resolves when the server has begun to stream. */
  readonly started: Promise<void>;
  /** Resolves when the server ends the stream, and rejects when it breaks. */
  readonly ended: Promise<void>;
  private readonly client: pg.Client;
  private isStreaming = false;

  constructor(
    config: Endpoint["config"],
    subscription: Subscription,
    listener: TransportListener,
    signal: AbortSignal,
  ) {
    const settings = { ...config, replication: "database", stream: () => new Socket({ signal }) };
    this.client = new pg.Client(settings);
    const { connection } = this.client;
    this.client.on("notice", listener.notice);
    connection.on("copyData", ({ chunk }: { chunk: Buffer }) => hear(chunk, listener));
    this.started = new Promise((resolve) => {
      connection.once("replicationStart", () => {
        this.isStreaming = true;
        resolve();
      });
    });
    this.ended = new Promise((resolve, reject) => {
      this.client.on("error", reject);
      this.stream(subscription).then(resolve, reject);
    });
  }

  /** Tells the server how far the log has come, and before where it may be discarded. 0 leaves that as it is. */
  confirm(received: bigint, released: bigint, reply: "wanted" | "unwanted"): void {
    const status = Buffer.alloc(34, 0).fill("r", 0, 1);
    status.writeBigUInt64BE(received, 1);
    status.writeBigUInt64BE(released, 9);
    status.writeBigUInt64BE(released, 17);
    status.writeBigInt64BE(BigInt(Date.now() - Date.UTC(2000, 0, 1)) * 1000n, 25);
    status.writeUInt8(Number(reply === "wanted"), 33);
    if (this.isStreaming) this.connection.sendCopyFromChunk(status);
  }

  pause(): void {
    this.client.connection.stream.pause();
  }

  resume(): void {
    this.client.connection.stream.resume();
  }

  /** Asks the server to end the stream, so that it has read the last confirmation and freed the slot by `ended`. */
  finish(): void {
    this.resume();
    if (this.isStreaming) this.connection.endCopyFrom();
    this.isStreaming = false;
  }

  async close(): Promise<void> {
    await this.client.end();
  }

  private async stream({ slot, publications, from }: Subscription): Promise<void> {
    await this.client.connect();
    await this.client.query(`SET client_min_messages = warning; ${LIFT_TIMEOUTS}`);
    const names = publications.map(quoted).join(",").replaceAll("'", "''");
    const options = `proto_version '1', messages 'true', publication_names '${names}'`;
    await this.client.query(`START_REPLICATION SLOT ${quoted(slot)} LOGICAL ${formatLsn(from)} (${options})`);
  }

  private get connection(): CopyConnection {
    return this.client.connection as unknown as CopyConnection;
  }
}
