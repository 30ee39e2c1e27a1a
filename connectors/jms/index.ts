import type { ConnectorKind } from "../../src/contracts/connector.js";
import type { Address } from "../../src/model/message.js";
import { FORBIDDEN_IN_NAMES } from "./address.js";
import { Broker } from "./broker.js";
import { JmsConnector } from "./connector.js";
import { endpointOf } from "./endpoint.js";
import { type Options, options, type Target, target } from "./settings.js";

/** A JMS broker, over AMQP 1.0. */
const jms: ConnectorKind<Options, Target> = {
  options,
  target,
  splitsKeyChanges: false,
  forbiddenInNames: FORBIDDEN_IN_NAMES,
  validate(connection): void {
    endpointOf(connection);
  },
  addressTemplates({ queue, topic = "" }): Address {
    return queue === undefined ? { topic } : { queue };
  },
  async open(context): Promise<JmsConnector> {
    return new JmsConnector(await Broker.connect(context), context.options, context.target);
  },
};

export default jms;
