/** Where a message goes within its destination, such as `{ topic: "shop.orders" }`. */
export type Address = Readonly<Record<string, string>>;

export interface Message {
  /** The same for a repeat, and never the same for two different changes. */
  readonly id: string;
  /** The row's key columns as a JSON object, or null. */
  readonly key: string | null;
  readonly properties: Readonly<Record<string, string>>;
  readonly contentType: string;
  readonly body: string;
  readonly address: Address;
}

/** The form that the file connector and `tail --json` share. */
export function messageRecord({ id, key, properties, contentType, body }: Message): Record<string, unknown> {
  return { id, key, properties, contentType, body };
}
