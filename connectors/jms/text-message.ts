import { bodyBytes, type Message } from "../../src/model/message.js";
import { nameOf } from "./address.js";
import { DUPLICATE_ID, duplicateId } from "./duplicates.js";
import { Encoder } from "./encoder.js";
import type { Target } from "./settings.js";

/** Artemis pages large bodies to files, but must fit everything else into one journal record. */
const MAX_PROPERTY_BYTES = 65_536;

const SECTION = {
  header: 0x70,
  annotations: 0x72,
  properties: 0x73,
  applicationProperties: 0x74,
  data: 0x75,
  value: 0x77,
} as const;
/** From the AMQP JMS mapping. They must be sent as signed bytes. */
export const BYTES_MESSAGE = 3;
const [TEXT_MESSAGE, QUEUE, TOPIC] = [5, 0, 1];

/** The message as AMQP 1.0 carries it. */
export function textMessage(message: Message, { queue, priority, timeToLive }: Target, onceKey?: string): Buffer {
  const { id, key, properties, contentType, body, address, isBinary } = message;
  const [out, nowMs] = [new Encoder(), Date.now()];
  // The first field makes it durable.
  out.section(SECTION.header).compound("list", () => out.constant("true").small("ubyte", priority).uint(timeToLive));
  out.section(SECTION.annotations).compound("map", () => {
    out.text("x-opt-jms-msg-type", "symbol").small("byte", isBinary ? BYTES_MESSAGE : TEXT_MESSAGE);
    out.text("x-opt-jms-dest", "symbol").small("byte", queue === undefined ? TOPIC : QUEUE);
  });
  out.section(SECTION.properties).compound("list", () => {
    // There is no user, subject, address to reply to, correlation or content encoding.
    out.text(id).constant("null").text(nameOf(address)).constant("null").constant("null").constant("null");
    out.text(contentType, "symbol").constant("null");
    out.timestamp(timeToLive === undefined ? undefined : nowMs + timeToLive).timestamp(nowMs);
  });
  out.section(SECTION.applicationProperties).compound("map", () => {
    for (const name in properties) {
      const isReplaced = (name === "key" && key !== null) || (name === DUPLICATE_ID && onceKey !== undefined);
      if (!isReplaced) out.text(name).text(properties[name] as string);
    }
    if (key !== null) out.text("key").text(key);
    if (onceKey !== undefined) out.text(DUPLICATE_ID).text(duplicateId(onceKey, message));
  });
  return (isBinary ? out.section(SECTION.data).binary(body) : out.section(SECTION.value).text(body)).bytes();
}

/** Why a message is too large, with the remedy. */
export function sizeFault(message: Message, limit: number): string | undefined {
  const { id, key, properties } = message;
  let bytes = Buffer.byteLength(id) + Buffer.byteLength(key ?? "");
  for (const [name, value] of Object.entries(properties)) bytes += Buffer.byteLength(name) + Buffer.byteLength(value);
  if (bytes > MAX_PROPERTY_BYTES) {
    return `the id, key and properties have ${bytes} bytes, and ${MAX_PROPERTY_BYTES} fit. Keep long values in the body.`;
  }
  bytes += bodyBytes(message);
  if (bytes <= limit) return undefined;
  const remedy = "Raise the connection's maxMessageSize and any limit of the broker, or exclude large columns.";
  return `the message has ${bytes} bytes, and the limit is ${limit}. ${remedy}`;
}
