import type { Checkpoint, QueuedChange } from "../model/change.js";
import type { Address } from "../model/message.js";
import { receivedIn } from "../model/received.js";
import type { Composer, Outgoing } from "../render/composer.js";
import { propertyRenderer } from "../render/envelope.js";
import type { Recipe } from "../render/recipe.js";
import { transactionAddress } from "../render/transaction-renderer.js";
import { transactionVocabulary } from "../render/vocabulary.js";
import { BadMessage } from "./bad-message.js";
import { type Reception, requireSize } from "./reception.js";

/** Sends each message of a bus on as it came, with the subscription's own properties added. */
export class PassingComposer implements Composer {
  private readonly address: Address;
  private readonly addProperties: ReturnType<typeof propertyRenderer>;

  constructor(
    recipe: Recipe,
    private readonly reception: Reception,
    public checkpoint: Checkpoint,
  ) {
    this.address = transactionAddress(recipe);
    this.addProperties = propertyRenderer(recipe, transactionVocabulary(recipe, ""));
  }

  readonly takes = (): boolean => true;

  add(queued: QueuedChange, output: Outgoing[]): void {
    const received = receivedIn(queued.change);
    const { id, key, properties, contentType, body, isBinary, fault } = received;
    if (fault) throw new BadMessage(fault);
    requireSize(received, this.reception);
    this.addProperties(
      { id, key, transaction: queued.transaction, old: null, new: null, part: 1, isLastPart: true },
      properties,
    );
    const message = {
      id,
      key,
      properties,
      contentType,
      body: body ?? "",
      address: this.address,
      isBinary,
      isTombstone: body === null,
    };
    this.skip(queued);
    output.push({ message, changes: [queued], checkpoint: this.checkpoint });
  }

  skip({ sequence }: QueuedChange): void {
    this.checkpoint = { sequence, parts: 0 };
  }

  flush(): void {
    // It holds nothing back.
  }
}
