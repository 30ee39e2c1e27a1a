import rhea, { type Message as AmqpMessage } from "rhea";
import type { Message } from "../../src/model/message.js";
import { nameOf } from "./address.js";
import { DUPLICATE_ID, duplicateId } from "./duplicates.js";
import type { Target } from "./settings.js";

/** Artemis pages large bodies to files, but must fit everything else into one journal record. */
const MAX_PROPERTY_BYTES = 65_536;

/** From the AMQP JMS mapping. The values must be signed bytes. */
const TEXT_MESSAGE = rhea.types.wrap_byte(5);
const QUEUE_ANNOTATIONS = { "x-opt-jms-msg-type": TEXT_MESSAGE, "x-opt-jms-dest": rhea.types.wrap_byte(0) };
const TOPIC_ANNOTATIONS = { "x-opt-jms-msg-type": TEXT_MESSAGE, "x-opt-jms-dest": rhea.types.wrap_byte(1) };

function propertiesOf(message: Message, onceKey: string | undefined): Message["properties"] {
  const { key, properties } = message;
  const keyed = key === null ? properties : { ...properties, key };
  return onceKey === undefined ? keyed : { ...keyed, [DUPLICATE_ID]: duplicateId(onceKey, message) };
}

export function textMessage(message: Message, { queue, priority, timeToLive }: Target, onceKey?: string): AmqpMessage {
  const { id, contentType, body, address } = message;
  const now = new Date();
  return {
    durable: true,
    priority,
    ttl: timeToLive,
    message_annotations: queue === undefined ? TOPIC_ANNOTATIONS : QUEUE_ANNOTATIONS,
    message_id: id,
    to: nameOf(address),
    content_type: contentType,
    creation_time: now,
    absolute_expiry_time: timeToLive === undefined ? undefined : new Date(now.getTime() + timeToLive),
    application_properties: propertiesOf(message, onceKey),
    body,
  };
}

/** Why a message is too large, with the remedy. */
export function sizeFault({ id, key, properties, body }: Message, limit: number): string | undefined {
  let bytes = Buffer.byteLength(id) + Buffer.byteLength(key ?? "");
  for (const [name, value] of Object.entries(properties)) bytes += Buffer.byteLength(name) + Buffer.byteLength(value);
  if (bytes > MAX_PROPERTY_BYTES) {
    return `the id, key and properties have ${bytes} bytes, and ${MAX_PROPERTY_BYTES} fit. Keep long values in the body.`;
  }
  bytes += Buffer.byteLength(body);
  if (bytes <= limit) return undefined;
  const remedy = "Raise the connection's maxMessageSize and any limit of the broker, or exclude large columns.";
  return `the message has ${bytes} bytes, and the limit is ${limit}. ${remedy}`;
}
