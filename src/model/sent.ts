import type { Change } from "./change.js";
import type { Address, Headers } from "./message.js";
import { type TableShape, TEXT } from "./table.js";

/** Holds the internals of messaging. No subscription takes its tables. */
export const PRIVATE_SCHEMA = "repcast_private";

/** What `msgsend` says of a message, as JSON. */
export interface SentEnvelope {
  readonly id: string;
  readonly endpoint: string;
  readonly place?: Address;
  readonly key?: string;
  readonly contentType: string;
  readonly isBinary?: boolean;
  readonly headers?: Headers;
}

/** The queue holds a message from SQL as an insert into this. The envelope stays text, so that no number is rounded. */
export const endpointTable = (name: string): TableShape => ({
  role: "endpoint",
  database: "",
  schema: "",
  name,
  columns: ["envelope", "body"].map((column) => ({ name: column, type: TEXT })),
  key: [],
});

export function sentIn(change: Change): { readonly envelope: string; readonly body: string } {
  const [envelope, body] = change.new as [string, string];
  return { envelope, body };
}
