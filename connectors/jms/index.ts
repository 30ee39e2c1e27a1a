import type { ConnectorKind } from "../../src/contracts/connector.js";
import type { ListenerKind } from "../../src/contracts/listener.js";
import type { Address } from "../../src/model/message.js";
import { FORBIDDEN_IN_NAMES } from "./address.js";
import { Broker } from "./broker.js";
import { JmsConnector } from "./connector.js";
import { requireArtemis } from "./duplicates.js";
import { endpointOf } from "./endpoint.js";
import { JmsListener } from "./listener.js";
import { type Options, type Origin, options, origin, type Target, target } from "./settings.js";
import { openTap, removeTap } from "./tap.js";

/** A JMS broker, over AMQP 1.0. */
const jms: ConnectorKind<Options, Target> = {
  options,
  target,
  splitsKeyChanges: false,
  forbiddenInNames: FORBIDDEN_IN_NAMES,
  validate(connection): void {
    endpointOf(connection);
  },
  validateOnce(): void {
    // Each subscription has duplicate ids of its own, so any may share an address. The broker is checked at open.
  },
  endpoint: { forms: ["queue", "topic"], target: { isForSql: true }, addressOf: (place) => place },
  addressTemplates({ queue, topic = "" }): Address {
    return queue === undefined ? { topic } : { queue };
  },
  async open(context): Promise<JmsConnector> {
    const broker = await Broker.connect(context);
    try {
      if (context.onceKey !== undefined) requireArtemis(broker.product);
    } catch (error) {
      await broker.close();
      throw error;
    }
    return new JmsConnector(broker, context.options, context.target, context.onceKey);
  },
};

export default jms;

export const listener: ListenerKind<Options, Origin> = {
  origin,
  addressOf({ queue, topic, selector, durable, clientId }): Address {
    const given = Object.entries({ queue, topic, selector, durable, clientId }).filter(
      ([, value]) => value !== undefined,
    );
    return Object.fromEntries(given.map(([key, value]) => [key, String(value)]));
  },
  async open(context): Promise<JmsListener> {
    const { topic, clientId = topic && `repcast-${context.name}` } = context.origin;
    return new JmsListener(await Broker.connect({ ...context, clientId, onBlocked: () => undefined }), context.origin);
  },
  tap: openTap,
  untap: removeTap,
};
