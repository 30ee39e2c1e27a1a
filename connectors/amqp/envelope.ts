import type { Options } from "amqplib";
import type { Address, Message } from "../../src/model/message.js";

const MAX_SHORT_STRING_BYTES = 255;
/** amqplib encodes headers in a buffer of this size. */
const MAX_HEADER_BYTES = 65_536;
/** What shares a frame with the headers: the framing, the id and the content type. */
const FRAME_RESERVE_BYTES = 600;
const TABLE_OVERHEAD_BYTES = 4;
const FIELD_OVERHEAD_BYTES = 6;

export interface Route {
  readonly exchange: string;
  readonly routingKey: string;
}

/** The default exchange routes to the queue that the routing key names. */
export function routeOf({ queue, exchange = "", routingKey = "" }: Address): Route {
  return { exchange, routingKey: queue ?? routingKey };
}

/** A spread would give every message's headers a hidden class of their own. */
const headersOf = ({ properties, key }: Message): Message["properties"] =>
  key === null ? properties : Object.assign({}, properties, { key });

export function publishOptions(message: Message): Options.Publish {
  const { id: messageId, contentType } = message;
  return { persistent: true, mandatory: true, messageId, contentType, headers: headersOf(message) };
}

function lengthFault(what: string, text: string): string | undefined {
  const bytes = Buffer.byteLength(text);
  if (bytes <= MAX_SHORT_STRING_BYTES) return undefined;
  return `${what} has ${bytes} bytes, and AMQP allows ${MAX_SHORT_STRING_BYTES}. Shorten it.`;
}

export function addressFault({ queue, exchange, routingKey = "" }: Address): string | undefined {
  const what = queue === undefined ? "the exchange's name" : "the queue's name";
  const name = queue ?? exchange;
  // An empty name means the default exchange or a generated queue, and RabbitMQ strips line breaks from names.
  if (!name || /\p{Cc}/u.test(name))
    return `${what} is empty or holds a control character. Build it from other values.`;
  return lengthFault(what, name) ?? lengthFault("the routing key", routingKey);
}

function headersFault(message: Message, frameSize: number): string | undefined {
  const headers = headersOf(message);
  let bytes = TABLE_OVERHEAD_BYTES;
  for (const name in headers) {
    if (name === "CC" || name === "BCC")
      return `RabbitMQ takes the header ${name} for more routes. Rename the property.`;
    const fault = lengthFault("a property's name", name);
    if (fault) return fault;
    bytes += FIELD_OVERHEAD_BYTES + Buffer.byteLength(name) + Buffer.byteLength(headers[name] as string);
  }
  const limit = Math.min(MAX_HEADER_BYTES, frameSize - FRAME_RESERVE_BYTES);
  if (bytes <= limit) return undefined;
  return `the key and properties take ${bytes} bytes as headers, and ${limit} fit. Keep long values in the body.`;
}

/** Why the protocol cannot carry what surrounds the body, with the remedy. */
export function envelopeFault(message: Message, frameSize: number): string | undefined {
  return (
    addressFault(message.address) ??
    lengthFault("the id", message.id) ??
    lengthFault("the content type", message.contentType) ??
    headersFault(message, frameSize)
  );
}
