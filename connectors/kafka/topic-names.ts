export const DEFAULT_CHECKPOINT_TOPIC = "repcast-checkpoints";
const INTERNAL_TOPICS = ["__consumer_offsets", "__transaction_state", "__share_group_state", "__cluster_metadata"];

export const isUsableTopicName = (name: string): boolean =>
  /^(?!\.\.?$)[\w.-]{1,249}$/.test(name) && !INTERNAL_TOPICS.includes(name);

/** Why messages cannot go to a topic of this name, and the remedy. Undefined if they can. */
export function topicNameProblem(name: string, checkpointTopic: string, { isForSql = false } = {}): string | undefined {
  // Another connection or agent may keep its checkpoints under the default name.
  const isForCheckpoints = name === checkpointTopic || name === DEFAULT_CHECKPOINT_TOPIC;
  if (isUsableTopicName(name) && !isForCheckpoints) return undefined;
  const shown = JSON.stringify(name.length > 60 ? `${name.slice(0, 60)}...` : name);
  const remedy = isForSql ? "Choose another name." : "Change the subscription's to.topic.";
  if (isForCheckpoints) return `the topic ${shown} is kept for checkpoints. ${remedy}`;
  if (INTERNAL_TOPICS.includes(name)) return `the topic ${shown} is Kafka's own. ${remedy}`;
  return `${shown} cannot be a Kafka topic. ${isForSql ? "Give" : "Make to.topic give"} 1 to 249 ASCII letters, digits, dots, hyphens and underscores.`;
}
