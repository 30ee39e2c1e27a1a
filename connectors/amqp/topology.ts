import { RepcastError } from "../../src/model/errors.js";
import type { Address } from "../../src/model/message.js";
import type { Broker } from "./broker.js";
import { ACCESS_REFUSED, NOT_FOUND, PRECONDITION_FAILED, RESOURCE_LOCKED, replyCode, replyText } from "./failures.js";
import type { Target } from "./settings.js";

const MAX_REMEMBERED_NAMES = 10_000;

/** A client's own queue for replies, which the broker has named. Nobody else can declare it. */
const REPLY_QUEUE = /^amq\.(gen-|rabbitmq\.reply-to\.)/;

const nameOf = ({ queue, exchange = "" }: Address): string => queue ?? exchange;
const kindOf = ({ queue }: Address): "queue" | "exchange" => (queue === undefined ? "exchange" : "queue");

/** Why SQL may not use `address`, with the remedy. */
export function reservedFault(address: Address): string | undefined {
  if (!nameOf(address).startsWith("amq.") || REPLY_QUEUE.test(address.queue ?? "")) return undefined;
  return 'the broker reserves names that begin with "amq.". Choose another.';
}

/** The queues and the exchanges that one connection writes to. */
export class Topology {
  private readonly known = { queue: new Set<string>(), exchange: new Set<string>() };
  /** The user wants messages only for those queues that someone else has made. */
  private readonly dropsForMissingQueues: boolean;

  constructor(
    private readonly broker: Broker,
    private readonly target: Target,
  ) {
    this.dropsForMissingQueues = target.queue !== undefined && !target.create && target.onUnroutable === "drop";
  }

  /** Whether it is a queue that is neither looked for nor created. */
  leavesAlone({ queue = "" }: Address): boolean {
    return this.dropsForMissingQueues || (this.target.isForSql === true && REPLY_QUEUE.test(queue));
  }

  /** Creates what is missing. What exists is not declared again, which would need its arguments and more rights. */
  async ensure(addresses: readonly Address[]): Promise<void> {
    for (const address of addresses) {
      const known = this.known[kindOf(address)];
      if (known.has(nameOf(address)) || this.leavesAlone(address)) continue;
      if (await this.isMissing(address)) await this.create(address);
      if (known.size >= MAX_REMEMBERED_NAMES) known.clear();
      known.add(nameOf(address));
    }
  }

  async verify(address: Address): Promise<void> {
    if (this.target.create || this.dropsForMissingQueues) return;
    if (await this.isMissing(address)) throw this.missing(address);
  }

  async create(address: Address): Promise<void> {
    const [kind, name] = [kindOf(address), nameOf(address)];
    const { create } = this.target;
    if (!create) throw this.missing(address);
    const { type = "topic", arguments: declared } = create === true ? {} : create;
    const settings = { durable: true, arguments: declared };
    try {
      await this.broker.request(`creating ${kind} ${name}`, (channel) =>
        kind === "queue" ? channel.assertQueue(name, settings) : channel.assertExchange(name, type, settings),
      );
    } catch (error) {
      const code = replyCode(error);
      // Someone else made it in the meantime.
      if (code === PRECONDITION_FAILED && replyText(error).startsWith("inequivalent arg")) return;
      const problem = `the broker refused to create ${kind} ${name}: ${replyText(error)}`;
      if (code === PRECONDITION_FAILED) throw new RepcastError("setup", problem, "Correct the settings under create.");
      if (code !== ACCESS_REFUSED) throw error;
      const remedy = "Create it yourself, or grant the configure permission: rabbitmqctl set_permissions.";
      throw new RepcastError("setup", problem, remedy);
    }
  }

  private async isMissing(address: Address): Promise<boolean> {
    const [kind, name] = [kindOf(address), nameOf(address)];
    try {
      await this.broker.request(`looking for ${kind} ${name}`, (channel) =>
        kind === "queue" ? channel.checkQueue(name) : channel.checkExchange(name),
      );
      return false;
    } catch (error) {
      // Some versions of RabbitMQ let only those look who may configure. Publishing will tell.
      if (replyCode(error) === ACCESS_REFUSED) return false;
      // Anyone may send to another connection's exclusive queue.
      if (replyCode(error) === RESOURCE_LOCKED) return false;
      // A queue whose node is down has the same code, and other words.
      if (replyCode(error) === NOT_FOUND && !/is down|has crashed|is stopped|timeout$/.test(replyText(error)))
        return true;
      throw error;
    }
  }

  private missing(address: Address): RepcastError {
    const problem = `${kindOf(address)} ${nameOf(address)} does not exist`;
    return new RepcastError("setup", problem, "Create it, or remove create: false.");
  }
}
