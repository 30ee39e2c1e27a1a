import { crc32 } from "@node-rs/crc32";
import { undecodable } from "./rows/fields.js";

export const HEADER_BYTES = 19;
const CHECKSUM_BYTES = 4;
const FLAGS_AT = 17;
const IN_USE = 0x1;

export const EVENT = {
  query: 2,
  rotate: 4,
  formatDescription: 15,
  xid: 16,
  executeLoadQuery: 18,
  tableMap: 19,
  incident: 26,
  heartbeat: 27,
  gtid: 33,
  anonymousGtid: 34,
  previousGtids: 35,
  xaPrepare: 38,
  transactionPayload: 40,
  taggedGtid: 42,
  mariadbGtid: 162,
  compressedQuery: 165,
} as const;

/** Events that change no row by themselves: a statement's context and its text, and the log's own bookkeeping. */
export const INERT_EVENTS: ReadonlySet<number> = new Set([
  3, 5, 9, 11, 13, 14, 17, 28, 29, 36, 37, 41, 160, 161, 163, 164,
]);

export const FLAG = { threadSpecific: 0x4, artificial: 0x20, ignorable: 0x80 } as const;

export interface BinlogEvent {
  readonly type: number;
  readonly seconds: number;
  readonly serverId: number;
  readonly size: number;
  /** Where it ends in its file, modulo 2^32. It may be 0, which says nothing. */
  readonly end: number;
  readonly flags: number;
  /** Without the header and the checksum. */
  readonly body: Buffer;
}

export function eventOf(bytes: Buffer, trailerBytes: number): BinlogEvent {
  if (bytes.length < HEADER_BYTES + trailerBytes || bytes.readUInt32LE(9) !== bytes.length) {
    throw undecodable("an event is not as long as it says");
  }
  return {
    type: bytes.readUInt8(4),
    seconds: bytes.readUInt32LE(0),
    serverId: bytes.readUInt32LE(5),
    size: bytes.length,
    end: bytes.readUInt32LE(13),
    flags: bytes.readUInt16LE(FLAGS_AT),
    body: bytes.subarray(HEADER_BYTES, bytes.length - trailerBytes),
  };
}

/** Checks the events of one stream. Each file says whether its events have checksums. */
export class EventReader {
  hasDescription = false;
  /** Before the first file, the server uses the algorithm that the client named. */
  private hasChecksums = true;

  read(bytes: Buffer): BinlogEvent {
    const describesFile = bytes[4] === EVENT.formatDescription;
    const event = eventOf(bytes, describesFile || this.hasChecksums ? CHECKSUM_BYTES : 0);
    if (describesFile) {
      const algorithm = event.body.at(-1);
      if (algorithm !== 0 && algorithm !== 1)
        throw undecodable(`a file has the unknown checksum algorithm ${algorithm}`);
      this.hasDescription = true;
      this.hasChecksums = algorithm === 1;
      // This flag is set and cleared in place, so the checksum leaves it out.
      bytes.writeUInt16LE(event.flags & ~IN_USE, FLAGS_AT);
    }
    const checked = bytes.length - CHECKSUM_BYTES;
    if (this.hasChecksums && crc32(bytes.subarray(0, checked)) !== bytes.readUInt32LE(checked)) {
      throw undecodable("an event's checksum is wrong");
    }
    return event;
  }
}
