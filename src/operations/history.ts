import { RepcastError } from "../model/errors.js";
import type { Message } from "../model/message.js";
import type { DeliveryFilter, DeliveryRecord, QueueView } from "../queue/view.js";
import type { Composer, Outgoing } from "../render/composer.js";
import { createComposer } from "../render/create-composer.js";
import type { Recipe } from "../render/recipe.js";

export interface Delivered {
  readonly subscription: string;
  readonly timeMs: number;
  readonly message: Message;
}

export interface HistoryEvent {
  /** Set where history was pruned before it could be read. */
  readonly missed?: string;
  readonly delivered: readonly Delivered[];
}

/** Reads back what destinations confirmed, by rendering the queue's changes again with the recipe that was used. */
export class History {
  private readonly composers = new Map<string, Composer>();
  private afterId = 0;
  /** How many messages of the first delivery come before the start. */
  private surplus = 0;

  constructor(
    private readonly queue: QueueView,
    private readonly filter: DeliveryFilter,
  ) {}

  /** Makes `read` begin with the last `count` messages, and not with the first. */
  startAtLast(count: number): void {
    let wanted = count;
    this.afterId = this.queue.lastDeliveryId();
    while (wanted > 0) {
      const records = this.queue.deliveriesUpTo(this.afterId, this.filter);
      if (records.length === 0) break;
      for (const record of records) {
        if (wanted <= 0) break;
        wanted -= record.count;
        this.afterId = record.id - 1;
      }
    }
    this.surplus = Math.max(0, -wanted);
  }

  /** All that has been delivered since the last call, a little at a time. The queue is not held in between. */
  *read(): Generator<HistoryEvent> {
    const lastId = this.queue.lastDeliveryId();
    while (this.afterId < lastId) {
      const records = this.queue.deliveriesAfter(this.afterId, lastId, this.filter);
      for (const record of records) yield* this.replay(record);
      this.afterId = records.at(-1)?.id ?? lastId;
    }
  }

  private *replay(record: DeliveryRecord): Generator<HistoryEvent> {
    const { queue } = this;
    const { subscription, source, through, timeMs } = record;
    const withheld = new Set<string>(JSON.parse(record.withheld));
    const composer = this.composerFor(record);
    for (let sequence = record.after; sequence < through; ) {
      const changes = queue.consistently(() =>
        queue.hasPruned(source, sequence) ? [] : queue.changesAfter(source, sequence),
      );
      if (changes.length === 0) {
        this.composers.clear();
        yield { missed: subscription, delivered: [] };
        return;
      }
      const outgoing: Outgoing[] = [];
      for (const queued of changes.slice(0, through - sequence)) {
        sequence = queued.sequence;
        try {
          composer.add(queued, outgoing);
        } catch (error) {
          // It failed in the same way for the agent, which set it aside.
          if (!(error instanceof RepcastError)) throw error;
          composer.skip(queued, outgoing);
        }
      }
      if (sequence === through) composer.flush(outgoing);
      const messages = outgoing.map(({ message }) => message).filter(({ id }) => !withheld.has(id));
      const delivered = messages.slice(this.surplus).map((message) => ({ subscription, timeMs, message }));
      this.surplus -= messages.length - delivered.length;
      yield { delivered };
    }
  }

  /** Compiling templates costs more than rendering, so deliveries with one recipe share a composer. */
  private composerFor({ recipe, sizeLimit, after, parts }: DeliveryRecord): Composer {
    const key = `${recipe} ${sizeLimit}`;
    const from = { sequence: after, parts };
    const composer = this.composers.get(key) ?? createComposer(this.queue.recipe<Recipe>(recipe), from, sizeLimit);
    this.composers.set(key, composer);
    composer.checkpoint = from;
    return composer;
  }
}
