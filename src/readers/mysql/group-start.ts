import { type BinlogEvent, EVENT } from "./events.js";
import { type Gtid, uuidOf } from "./gtid-set.js";
import { Fields, undecodable } from "./rows/fields.js";

/** What the first event of a transaction's group says. */
export interface GroupStart {
  /** Absent where GTIDs are off. */
  readonly gtid?: Gtid;
  /** Since 1970. */
  readonly commitMicros: number;
  /** Whether it stands for a BEGIN too. If not, the next statement either is one or is the whole group. */
  readonly isBegun: boolean;
}

const MARIADB_STANDALONE = 0x1;
/** In a tagged GTID, each field follows its number. */
const FIELD = { uuid: 1n, number: 2n, tag: 3n, commitTime: 6n };

const mysqlGtid = (origin: string, number: bigint): Gtid => ({ origin, number, text: `${origin}:${number}` });

/** The low bits of the first byte give the length, in unary. */
function readVariable(fields: Fields): bigint {
  const first = fields.uint(1);
  if (first === 0xff) return fields.uint64();
  const more = 31 - Math.clz32(~first & (first + 1));
  const value = fields.bytes(more).reduceRight((high, byte) => (high << 8n) | BigInt(byte), 0n);
  return ((value << 8n) | BigInt(first)) >> BigInt(more + 1);
}

function readTagged(fields: Fields): GroupStart {
  // The format's version, the size, and the last field that may not be ignored.
  for (let count = 0; count < 3; count++) readVariable(fields);
  let [uuid, tag, number] = ["", "", 0n];
  for (let field = readVariable(fields); field !== FIELD.commitTime; field = readVariable(fields)) {
    if (field === FIELD.uuid)
      uuid = uuidOf(Buffer.from(Array.from({ length: 16 }, () => Number(readVariable(fields)))));
    else if (field === FIELD.tag) tag = fields.bytes(Number(readVariable(fields))).toString();
    else if (field === FIELD.number) number = readVariable(fields) >> 1n;
    else readVariable(fields);
  }
  if (!uuid || number === 0n) throw undecodable("a tagged GTID is incomplete");
  const gtid = mysqlGtid(tag ? `${uuid}:${tag}` : uuid, number);
  return { gtid, commitMicros: Number(BigInt.asUintN(55, readVariable(fields))), isBegun: false };
}

export function readGroupStart({ type, body, seconds, serverId }: BinlogEvent): GroupStart {
  const fields = new Fields(body);
  if (type === EVENT.taggedGtid) return readTagged(fields);
  if (type === EVENT.mariadbGtid) {
    const number = fields.uint64();
    const origin = `${fields.uint(4)}-${serverId}`;
    const isBegun = (fields.uint(1) & MARIADB_STANDALONE) === 0;
    return { gtid: { origin, number, text: `${origin}-${number}` }, commitMicros: seconds * 1e6, isBegun };
  }
  fields.skip(1);
  const [uuid, number] = [fields.bytes(16), fields.uint64()];
  // The logical clock comes between. The time's top bit says whether the original server's time follows.
  fields.skip(17);
  const commitMicros = fields.uint(6) + (fields.uint(1) & 0x7f) * 2 ** 48;
  return { gtid: type === EVENT.gtid ? mysqlGtid(uuidOf(uuid), number) : undefined, commitMicros, isBegun: false };
}
