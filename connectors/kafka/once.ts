import type { Outlet } from "../../src/contracts/connector.js";
import { RepcastError } from "../../src/model/errors.js";
import { accessOf, nameOf, type Options, type Target } from "./settings.js";

type KafkaOutlet = Outlet<Options, Target>;

/** Undefined unless delivery is exactly-once. */
export function transactionalIdOf({ onceKey, target }: KafkaOutlet): string | undefined {
  return onceKey === undefined ? undefined : (target.transactionalId ?? onceKey);
}

const brokersOf = (outlet: KafkaOutlet): string[] =>
  accessOf(outlet).bootstrap.map((endpoint) => nameOf(endpoint).toLowerCase());

/** Two subscriptions with one transactional id would fence each other in turn, and read each other's mark. */
export function validateOnce(outlet: KafkaOutlet, others: readonly KafkaOutlet[]): void {
  const id = transactionalIdOf(outlet);
  const brokers = brokersOf(outlet);
  const isRival = (other: KafkaOutlet): boolean =>
    transactionalIdOf(other) === id && brokersOf(other).some((broker) => brokers.includes(broker));
  if (id === undefined || !others.some(isRival)) return;
  const problem = `another subscription has the transactional id ${JSON.stringify(id)} on the same Kafka cluster`;
  throw new RepcastError("configuration", problem, "Give each its own to.transactionalId.");
}
