import type { Receipt } from "../../src/contracts/connector.js";
import type { Message } from "../../src/model/message.js";
import type { Admin } from "./admin.js";
import { Records } from "./records.js";
import { learnFrom, tooLarge } from "./rejections.js";
import { type Load, planRound, type Round } from "./round.js";
import type { Rejection, Sender } from "./sender.js";
import { Topic } from "./topic.js";

/** A broker hangs up on a request of more than 100 MB, by default, instead of answering it. */
const LARGEST_UNCHECKED_BYTES = 99 * 2 ** 20;

/** Many subscriptions share the few that are in use at a time. One whose round has failed may still be in a socket. */
const spareRecords: Records[] = [];
const MOST_SPARE_RECORDS = 4;

export const refusingFirst = (reason: string): Receipt => ({ settled: 1, refusals: [{ index: 0, reason }] });

/** Sends one round for each write, and leaves the rest of the messages to be offered again. */
export class Writer {
  private readonly topics = new Map<string, Topic>();
  /** Stored, but not settled, because another partition turned down an earlier message. They are not sent again. */
  private readonly ahead = new Set<Message>();

  constructor(
    private readonly admin: Admin,
    private readonly sender: Sender,
  ) {}

  /** Whether Kafka holds messages that no receipt has settled. */
  get isAhead(): boolean {
    return this.ahead.size > 0;
  }

  /** `name` is the topic of the first message. */
  async write(messages: readonly Message[], name: string): Promise<Receipt> {
    const firstUnstored = messages.findIndex((message) => !this.ahead.has(message));
    if (firstUnstored === 0) return this.writeRound(messages, await this.described(name));
    return this.settle(messages, firstUnstored < 0 ? messages.length : firstUnstored);
  }

  async described(name: string): Promise<Topic> {
    const topic = this.topics.get(name) ?? new Topic(name);
    if (!topic.isFreshAt(performance.now())) {
      topic.update(await this.admin.leadersOf(name), await this.admin.rulesOf(name));
      this.topics.set(name, topic);
    }
    return topic;
  }

  private async writeRound(messages: readonly Message[], first: Topic): Promise<Receipt> {
    const now = performance.now();
    const topicNamed = (name: string): Topic | undefined => {
      const topic = this.topics.get(name);
      return topic === first || topic?.isFreshAt(now) ? topic : undefined;
    };
    const records = spareRecords.pop() ?? new Records();
    const round = planRound(messages, topicNamed, records, this.isAhead ? this.ahead : undefined);
    const load = round.loads[0] as Load;
    if (load.batch.bytes > (first.rules?.maxBatchBytes ?? LARGEST_UNCHECKED_BYTES)) {
      // The limit may have been raised by the time the message is offered again.
      first.expire();
      return refusingFirst(tooLarge(load));
    }
    const rejections = await this.sender.send(round);
    records.cutBack(0);
    if (spareRecords.length < MOST_SPARE_RECORDS) spareRecords.push(records);
    let settled = round.count;
    for (const rejection of rejections) {
      const reason = learnFrom(rejection);
      if (reason && round.count === 1) return refusingFirst(reason);
      settled = Math.min(settled, rejection.load.firstIndex);
    }
    if (rejections.length > 0) this.rememberStored(round, rejections);
    return settled > 0 ? this.settle(messages, settled) : this.writeRound(messages, first);
  }

  private rememberStored({ loads }: Round, rejections: readonly Rejection[]): void {
    const stored = loads.filter((load) => !rejections.some((rejection) => rejection.load === load));
    for (const message of stored.flatMap(({ batch }) => batch.messages)) this.ahead.add(message);
  }

  private settle(messages: readonly Message[], settled: number): Receipt {
    if (this.isAhead) for (const message of messages.slice(0, settled)) this.ahead.delete(message);
    return { settled, refusals: [] };
  }
}
