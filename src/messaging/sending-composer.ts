import { givenHeaders, nativeValue } from "../contracts/receiving.js";
import { isNull, membersOf, stringIn } from "../inbound/json-text.js";
import type { Change, Checkpoint, QueuedChange } from "../model/change.js";
import type { Message, PropertyTypes } from "../model/message.js";
import { type SentEnvelope, sentIn } from "../model/sent.js";
import { perShape } from "../model/table.js";
import type { Composer, Outgoing } from "../render/composer.js";
import type { Recipe } from "../render/recipe.js";
import { rulesFor } from "../select/selection.js";

function typeOf(json: string): PropertyTypes[string] {
  if (json === "true" || json === "false") return "boolean";
  return typeof nativeValue(json, "integer") === "bigint" ? "integer" : "double";
}

function propertiesIn(envelope: string): Pick<Message, "properties" | "types"> {
  const text = membersOf(envelope).get("properties");
  const given = isNull(text) ? [] : [...membersOf(text)].filter(([, json]) => json !== "null");
  const types = given.flatMap(([name, json]) => (json.startsWith('"') ? [] : [[name, typeOf(json)] as const]));
  return {
    properties: Object.fromEntries(given.map(([name, json]) => [name, json.startsWith('"') ? stringIn(json) : json])),
    types: types.length > 0 ? Object.fromEntries(types) : undefined,
  };
}

const withoutNulls = (_: string, value: unknown): unknown => value ?? undefined;

function messageIn(change: Change): Message {
  const { envelope, body } = sentIn(change);
  const { id, key, place, contentType, isBinary, headers }: SentEnvelope = JSON.parse(envelope, withoutNulls);
  return {
    ...{ id, key: key ?? null, contentType, body, address: place ?? {}, ...propertiesIn(envelope) },
    headers: headers && givenHeaders(headers),
    isBinary: isBinary || undefined,
  };
}

/** Gives the messages that SQL sent to one endpoint, each with its queue or topic as its address. */
export class SendingComposer implements Composer {
  readonly takes: Composer["takes"];

  constructor(
    { selection }: Recipe,
    public checkpoint: Checkpoint,
  ) {
    this.takes = perShape((table) => rulesFor(selection, table) !== undefined);
  }

  add(queued: QueuedChange, output: Outgoing[]): void {
    const message = this.takes(queued.change.table) && messageIn(queued.change);
    this.skip(queued);
    if (message) output.push({ message, changes: [queued], checkpoint: this.checkpoint });
  }

  skip({ sequence }: QueuedChange): void {
    this.checkpoint = { sequence, parts: 0 };
  }

  flush(): void {
    // It holds nothing back.
  }
}
