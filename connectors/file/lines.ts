import { type Message, messageRecord } from "../../src/model/message.js";

export const NEWLINE = 0x0a;

/** How every line begins. */
export const RECORD_START = '{"id":"';

/** How the line of this message begins, and that of no other. */
export const lineStartOf = ({ id }: Message): string => `{"id":${JSON.stringify(id)},`;

export function linesOf(messages: readonly Message[]): string {
  return messages.map((message) => `${JSON.stringify(messageRecord(message))}\n`).join("");
}
