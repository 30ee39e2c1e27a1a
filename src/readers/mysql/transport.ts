// Every reach into mysql2's internals.
import type { Connection, Query } from "mysql2";
import { RepcastError } from "../../model/errors.js";
import type { GtidSet } from "./gtid-set.js";
import type { Coordinates } from "./position.js";

const [DUMP, DUMP_BY_GTID] = [0x12, 0x1e];
const THROUGH_GTID = 0x4;
const [EVENT_PACKET, ERROR_PACKET] = [0x00, 0xff];

/** What mysql2 hands a command. The object is reused, but its buffer is not. */
interface Packet {
  readonly buffer: Buffer;
  readonly offset: number;
  readonly end: number;
  asError(encoding: string): Error;
}

interface Internals {
  sequenceId: number;
  write(bytes: Buffer): void;
  addCommand(command: { execute(packet?: Packet): boolean; onResult(error: Error): void }): void;
}

export interface DumpListener {
  event(bytes: Buffer): void;
  failed(error: unknown): void;
}

function uint(bytes: number, value: number): Buffer {
  const buffer = Buffer.alloc(bytes);
  buffer.writeUIntLE(value, 0, Math.min(bytes, 6));
  return buffer;
}

export function dumpFromFile(serverId: number, { file, offset }: Coordinates): Buffer {
  return Buffer.concat([uint(1, DUMP), uint(4, offset), uint(2, 0), uint(4, serverId), Buffer.from(file)]);
}

export function dumpAfter(serverId: number, gtids: GtidSet): Buffer {
  const set = gtids.encode();
  const noFile = [uint(4, 0), uint(8, 4)];
  return Buffer.concat([
    uint(1, DUMP_BY_GTID),
    uint(2, THROUGH_GTID),
    uint(4, serverId),
    ...noFile,
    uint(4, set.length),
    set,
  ]);
}

/** Sends a dump request, and hands on each event. mysql2's own binlog stream drops row events. */
export function startDump(connection: Connection, request: Buffer, listener: DumpListener): void {
  const internals = connection as unknown as Internals;
  internals.addCommand({
    onResult: listener.failed,
    execute(packet) {
      if (!packet) {
        internals.sequenceId = 1;
        internals.write(Buffer.concat([uint(3, request.length), uint(1, 0), request]));
        return false;
      }
      const marker = packet.buffer[packet.offset];
      if (marker === EVENT_PACKET) listener.event(packet.buffer.subarray(packet.offset + 1, packet.end));
      else if (marker === ERROR_PACKET) listener.failed(packet.asError("utf8"));
      else listener.failed(new RepcastError("transient", "the server ended the stream"));
      return marker !== EVENT_PACKET;
    },
  });
}

/** Makes a query give each row as its bytes. mysql2 would set a parser of its own once it has the fields. */
export function withRawRows(query: Query): Query {
  const parser = { next: ({ buffer, offset, end }: Packet): Buffer => buffer.subarray(offset, end) };
  return Object.defineProperty(query, "_rowParser", { get: () => parser, set: () => undefined });
}
