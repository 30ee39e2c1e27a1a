import type { TapContext } from "../../../src/contracts/listener.js";
import { RepcastError } from "../../../src/model/errors.js";
import type { Options, Origin } from "../settings.js";
import { topicNameProblem } from "../topic-names.js";
import { KafkaListener } from "./listener.js";

/** The taps of a queue compete as the members of one group. A topic's tap reads alone. */
export function openTap(context: TapContext<Options>): Promise<KafkaListener> {
  const { queue, topic = "" } = context.tap.place;
  const problem = topicNameProblem(queue ?? topic, context.options.checkpointTopic, { isForSql: true });
  if (problem) return Promise.reject(new RepcastError("configuration", problem));
  const origin: Origin =
    queue === undefined
      ? { topic, offset: "latest", create: true }
      : { topic: queue, group: `repcast.queue@${queue}`, offset: "earliest", create: true };
  return KafkaListener.open({ ...context, origin });
}
