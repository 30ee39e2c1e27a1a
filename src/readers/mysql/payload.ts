import { Decompress } from "fzstd";
import { messageOf } from "../../model/errors.js";
import { type BinlogEvent, eventOf, HEADER_BYTES } from "./events.js";
import { Fields, undecodable } from "./rows/fields.js";

const FIELD = { end: 0, compression: 2, plainSize: 3 };
const [ZSTD, NONE] = [0, 255];
/** Four bytes can stand for a block of 128 KB, so one step gives 16 MB at most. */
const STEP_BYTES = 512;

function* inflated(compressed: Buffer): Generator<Uint8Array> {
  const blocks: Uint8Array[] = [];
  const stream = new Decompress((block) => blocks.push(block));
  for (let at = 0; at < compressed.length; at += STEP_BYTES) {
    try {
      // The server may leave its frame open, so the end is never announced. The size shows whether all came.
      stream.push(compressed.subarray(at, at + STEP_BYTES));
    } catch (error) {
      throw undecodable(`a compressed transaction is damaged: ${messageOf(error)}`);
    }
    yield* blocks.splice(0);
  }
}

/** The events of a compressed transaction, inflated only as far as they are asked for. */
export function* eventsInPayload(body: Buffer): Generator<BinlogEvent> {
  const fields = new Fields(body);
  const header = new Map<number, number>();
  for (let field = fields.packed(); field !== FIELD.end; field = fields.packed()) {
    header.set(field, new Fields(fields.bytes(fields.packed())).packed());
  }
  const compression = header.get(FIELD.compression);
  if (compression !== ZSTD && compression !== NONE) throw undecodable(`the compression ${compression} is unknown`);

  let pending: Uint8Array[] = [];
  let [pendingBytes, neededBytes, totalBytes] = [0, HEADER_BYTES, 0];
  for (const block of compression === ZSTD ? inflated(fields.rest()) : [fields.rest()]) {
    pending.push(block);
    pendingBytes += block.length;
    totalBytes += block.length;
    if (pendingBytes < neededBytes) continue;
    let rest = Buffer.concat(pending);
    for (;;) {
      neededBytes = rest.length < HEADER_BYTES ? HEADER_BYTES : rest.readUInt32LE(9);
      if (rest.length < neededBytes) break;
      yield eventOf(rest.subarray(0, neededBytes), 0);
      rest = rest.subarray(neededBytes);
    }
    pending = [rest];
    pendingBytes = rest.length;
  }
  if (pendingBytes > 0 || totalBytes !== (header.get(FIELD.plainSize) ?? totalBytes)) {
    throw undecodable("a compressed transaction is not as long as it says");
  }
}
