import { FIRST_RECORD, SIZE_BYTES, TRANSACTION } from "./chunk-layout.js";

/** Changes of one table and one transaction that follow each other. The places are offsets in the payload. */
export interface Run {
  readonly shape: number;
  /** Its transaction's record. */
  readonly head: number;
  readonly start: number;
  lastStart: number;
  count: number;
  endsTransaction: boolean;
}

/** A payload whose checksum has been verified, with its runs, so that a reader can pass over each at once. */
export interface Outlined {
  readonly payload: Buffer;
  readonly runs: readonly Run[];
}

export const recordEnd = (payload: Buffer, start: number): number => start + payload.readUInt32LE(start);

function shapeAt(payload: Buffer, start: number): number {
  let shape = 0;
  for (let at = start + SIZE_BYTES, weight = 1, byte = 0x80; byte >= 0x80; weight *= 0x80) {
    byte = payload[at++] as number;
    shape += (byte & 0x7f) * weight;
  }
  return shape;
}

/** Says what a staged chunk could not know when it was written. */
export interface Ending {
  /** How many of its changes were not rolled back. */
  readonly count: number;
  readonly endsTransaction: boolean;
}

export function outlined(payload: Buffer, ending?: Ending): Outlined {
  const runs: Run[] = [];
  let left = ending?.count ?? Number.POSITIVE_INFINITY;
  let run: Run | undefined;
  for (let start = FIRST_RECORD, head = 0; start < payload.length && left > 0; start = recordEnd(payload, start)) {
    const shape = shapeAt(payload, start);
    if (shape === TRANSACTION) {
      if (run) run.endsTransaction = true;
      head = start;
      continue;
    }
    if (run?.shape !== shape || run.head !== head) {
      run = { shape, head, start, lastStart: start, count: 0, endsTransaction: false };
      runs.push(run);
    }
    run.lastStart = start;
    run.count++;
    left--;
  }
  if (run) run.endsTransaction = ending?.endsTransaction ?? true;
  return { payload, runs };
}
