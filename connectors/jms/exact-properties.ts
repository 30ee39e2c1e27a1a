/** rhea reads every number as a JS number, which rounds a long and does not tell 2 from 2.0. */
import rhea, { type Session } from "rhea";
import { SECTION } from "./text-message.js";

const [ULONG, LONG] = [0x80, 0x81];
const INTEGER_TYPE = /^(small)?u?(byte|short|int|long)0?$/i;

interface Type {
  readonly name: string;
  readonly typecode: number;
}

interface Typed {
  readonly type: Type;
  readonly descriptor?: { readonly value: unknown };
  readonly value: unknown;
}

interface Reader {
  remaining(): number;
  read(): Typed;
  read_bytes(count: number): Buffer;
  read_fixed_width(type: Type): unknown;
}

interface Transfer {
  readonly payload?: Buffer;
  readonly performative: { readonly more?: boolean };
}

const { Reader } = rhea.types as unknown as { Reader: new (bytes: Buffer) => Reader };

class ExactReader extends Reader {
  override read_fixed_width(type: Type): unknown {
    if (type.typecode === LONG) return this.read_bytes(8).readBigInt64BE();
    return type.typecode === ULONG ? this.read_bytes(8).readBigUInt64BE() : super.read_fixed_width(type);
  }
}

function integersIn(encoded: Buffer): Record<string, bigint> {
  for (const reader = new ExactReader(encoded); reader.remaining() > 0; ) {
    const { descriptor, value } = reader.read();
    const code = Number(descriptor?.value);
    if (code !== SECTION.applicationProperties && descriptor?.value !== "amqp:application-properties:map") continue;
    const items = value as Typed[];
    const integers = items.flatMap((item, at) =>
      at % 2 === 1 && INTEGER_TYPE.test(item.type.name) ? [[items[at - 1]?.value, BigInt(item.value as number)]] : [],
    );
    return Object.fromEntries(integers);
  }
  return {};
}

/** For a session with one receiver. While rhea announces a message, the result gives its properties that are integers. */
export function watchIntegers(session: Session): () => Record<string, bigint> {
  const { incoming } = session as unknown as { incoming: { on_transfer(frame: Transfer, receiver: unknown): void } };
  const onTransfer = incoming.on_transfer.bind(incoming);
  let parts: Buffer[] = [];
  incoming.on_transfer = (frame, receiver): void => {
    if (frame.payload) parts.push(frame.payload);
    onTransfer(frame, receiver);
    if (!frame.performative.more) parts = [];
  };
  return () => integersIn(Buffer.concat(parts));
}
