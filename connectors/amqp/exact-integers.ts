/** amqplib reads every numeric header as a JS number, which rounds a long and does not tell 2 from 2.0. */
import type { ChannelModel } from "amqplib";

const HEADER_FRAME = 2;
const FRAME_HEAD_BYTES = 7;
/** After the frame's head, the class, the weight and the body's size. */
const FLAGS_AT = FRAME_HEAD_BYTES + 12;
const Flag = { contentType: 0x8000, contentEncoding: 0x4000, headers: 0x2000 } as const;

/** By the tag of a field's type. Any other begins with its length. */
const WIDTHS: Readonly<Record<string, number>> = {
  ...{ V: 0, t: 1, f: 4, D: 5, d: 8, T: 8 },
  ...{ b: 1, B: 1, s: 2, u: 2, I: 4, i: 4, l: 8, L: 8 },
};

interface Internals {
  readonly unparsed: { readonly bytes: Buffer };
  recvFrame(): { readonly fields: { readonly headers: Record<string, unknown> } };
}

function integerAt(frame: Buffer, at: number, tag: string, width: number): bigint | undefined {
  if ("lL".includes(tag)) return frame.readBigInt64BE(at);
  if ("bsI".includes(tag)) return BigInt(frame.readIntBE(at, width));
  return "Bui".includes(tag) ? BigInt(frame.readUIntBE(at, width)) : undefined;
}

/** The integer headers, if `bytes` begin with a whole frame of a message's properties. */
function integersIn(bytes: Buffer): [name: string, value: bigint][] {
  const isWhole = bytes.length > FLAGS_AT && bytes.length > FRAME_HEAD_BYTES + bytes.readUInt32BE(3);
  const flags = isWhole && bytes[0] === HEADER_FRAME ? bytes.readUInt16BE(FLAGS_AT) : 0;
  if (!(flags & Flag.headers)) return [];
  let at = FLAGS_AT + 2;
  for (const flag of [Flag.contentType, Flag.contentEncoding]) if (flags & flag) at += 1 + bytes.readUInt8(at);
  const end = at + 4 + bytes.readUInt32BE(at);
  const integers: [string, bigint][] = [];
  for (at += 4; at < end; ) {
    const tagAt = at + 1 + bytes.readUInt8(at);
    const tag = String.fromCharCode(bytes.readUInt8(tagAt));
    const width = WIDTHS[tag] ?? 4 + bytes.readUInt32BE(tagAt + 1);
    const value = integerAt(bytes, tagAt + 1, tag, width);
    if (value !== undefined) integers.push([bytes.toString("utf8", at + 1, tagAt), value]);
    at = tagAt + 1 + width;
  }
  return integers;
}

/** From now on, this connection gives each header of an integer type as a bigint. */
export function readIntegersExactly(model: ChannelModel): void {
  const connection = model.connection as unknown as Internals;
  const recvFrame = connection.recvFrame.bind(connection);
  // The original calls this again whenever it has read more of a frame.
  connection.recvFrame = () => {
    const integers = integersIn(connection.unparsed.bytes);
    const frame = recvFrame();
    for (const [name, value] of integers) frame.fields.headers[name] = value;
    return frame;
  };
}
