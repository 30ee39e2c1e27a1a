import type { ConnectorKind } from "../../src/contracts/connector.js";
import type { ListenerKind } from "../../src/contracts/listener.js";
import type { Address } from "../../src/model/message.js";
import { Broker } from "./broker.js";
import { AmqpConnector } from "./connector.js";
import { endpointOf } from "./endpoint.js";
import { AmqpListener, readingOf } from "./listener.js";
import { type Options, type Origin, options, origin, SQL_TARGET, type Target, target } from "./settings.js";
import { removeTap, tapping, validateTap } from "./tap.js";

const DEFAULT_ROUTING_KEY = { change: "{{source}}.{{schema}}.{{table}}", transaction: "{{source}}" };

/** AMQP 0-9-1, as RabbitMQ speaks it. */
const amqp: ConnectorKind<Options, Target> = {
  options,
  target,
  splitsKeyChanges: false,
  // A dot would add a word to a routing key, and no binding can match a wildcard alone.
  forbiddenInNames: "[.*#\\p{Cc}]",
  validate(connection): void {
    endpointOf(connection);
  },
  endpoint: {
    forms: ["queue", "topic"],
    target: SQL_TARGET,
    addressOf: ({ queue, topic = "" }, key): Address =>
      queue === undefined ? { exchange: topic, routingKey: key ?? "" } : { queue },
  },
  addressTemplates({ queue, exchange = "", routingKey }, per): Address {
    return queue === undefined ? { exchange, routingKey: routingKey ?? DEFAULT_ROUTING_KEY[per] } : { queue };
  },
  async open(context): Promise<AmqpConnector> {
    return new AmqpConnector(await Broker.connect(context), context.options, context.target);
  },
};

export default amqp;

const onBlocked = (): void => {};

export const listener: ListenerKind<Options, Origin> = {
  origin,
  addressOf: ({ queue }) => ({ queue }),
  async open(context): Promise<AmqpListener> {
    const broker = await Broker.connect({ ...context, onBlocked });
    return new AmqpListener(broker, readingOf(broker, context.origin));
  },
  async tap(context): Promise<AmqpListener> {
    validateTap(context.tap);
    const broker = await Broker.connect({ ...context, onBlocked });
    return new AmqpListener(broker, tapping(broker, context.tap));
  },
  async untap(context): Promise<void> {
    if (context.tap.place.topic === undefined) return;
    const broker = await Broker.connect({ ...context, onBlocked });
    await removeTap(broker, context.tap).finally(() => broker.close());
  },
};
