import { Socket } from "node:net";
import type { Client } from "pg";
import { LogicalReplicationService } from "pg-logical-replication";
import { quoted } from "../../model/table.js";
import type { Keepalive } from "./assembler.js";
import { formatLsn, parseLsn } from "./lsn.js";
import { LIFT_TIMEOUTS } from "./session.js";
import type { Endpoint } from "./url.js";

export interface Subscription {
  readonly slot: string;
  readonly publications: readonly string[];
  readonly from: bigint;
}

interface CopyConnection {
  sendCopyFromChunk(chunk: Buffer): void;
  endCopyFrom(): void;
}

export interface TransportListener {
  /** The buffer is reused once this returns. */
  message(buffer: Buffer): void;
  keepalive(keepalive: Keepalive): void;
  notice(notice: { readonly routine?: string }): void;
}

/** The replication connection. This is the only file that reaches into pg-logical-replication, or below pg's API. */
export class Transport {
  /** Resolves when the server has begun to stream. */
  readonly started: Promise<void>;
  /** Resolves when the server ends the stream, and rejects when it breaks. */
  readonly ended: Promise<void>;
  private readonly service: LogicalReplicationService;
  private client?: Client;
  private isStreaming = false;

  constructor(
    config: Endpoint["config"],
    { slot, publications, from }: Subscription,
    listener: TransportListener,
    signal: AbortSignal,
  ) {
    // Left to itself, the library acknowledges what it has received, before that is stored.
    this.service = new LogicalReplicationService(
      { ...config, stream: () => new Socket({ signal }) },
      { acknowledge: { auto: false, timeoutSeconds: 0 } },
    );
    const names = publications.map(quoted).join(",").replaceAll("'", "''");
    const plugin: Parameters<LogicalReplicationService["subscribe"]>[0] = {
      name: "pgoutput",
      options: null,
      parse: listener.message,
      start: async (client) => {
        this.client = client;
        client.on("notice", listener.notice);
        await client.query(`SET client_min_messages = warning; ${LIFT_TIMEOUTS}`);
        const options = `proto_version '1', publication_names '${names}'`;
        return client.query(`START_REPLICATION SLOT ${quoted(slot)} LOGICAL ${formatLsn(from)} (${options})`);
      },
    };
    this.service.on("heartbeat", (lsn, _time, isAwaited) => {
      listener.keepalive({ tag: "keepalive", lsn: parseLsn(lsn), isAwaited });
    });
    this.service.on("start", () => {
      this.isStreaming = true;
    });
    this.started = new Promise((resolve) => this.service.on("start", resolve));
    this.ended = new Promise((resolve, reject) => {
      this.service.on("error", reject);
      this.service.subscribe(plugin, slot).then(() => resolve(), reject);
    });
  }

  /** Tells the server how far the log has come, and before where it may be discarded. 0 leaves that as it is. */
  confirm(received: bigint, released: bigint, reply: "wanted" | "unwanted"): void {
    // The library's own message has one position for both, and adds one to it, which can pass over a commit.
    const status = Buffer.alloc(34, 0).fill("r", 0, 1);
    status.writeBigUInt64BE(received, 1);
    status.writeBigUInt64BE(released, 9);
    status.writeBigUInt64BE(released, 17);
    status.writeBigInt64BE(BigInt(Date.now() - Date.UTC(2000, 0, 1)) * 1000n, 25);
    status.writeUInt8(Number(reply === "wanted"), 33);
    if (this.isStreaming) this.connection?.sendCopyFromChunk(status);
  }

  pause(): void {
    this.client?.connection.stream.pause();
  }

  resume(): void {
    this.client?.connection.stream.resume();
  }

  /** Asks the server to end the stream, so that it has read the last confirmation and freed the slot by `ended`. */
  finish(): void {
    this.resume();
    this.isStreaming = false;
    this.connection?.endCopyFrom();
  }

  async close(): Promise<void> {
    await this.service.stop();
  }

  private get connection(): CopyConnection | undefined {
    return this.client?.connection as CopyConnection | undefined;
  }
}
