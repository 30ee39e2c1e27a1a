import { RepcastError } from "../../src/model/errors.js";
import type { Address } from "../../src/model/message.js";
import type { Broker } from "./broker.js";
import { ACCESS_REFUSED, NOT_FOUND, PRECONDITION_FAILED, replyCode, replyText } from "./failures.js";
import type { Target } from "./settings.js";

const MAX_REMEMBERED_NAMES = 10_000;

const nameOf = ({ queue, exchange = "" }: Address): string => queue ?? exchange;

/** The queues, or the exchanges, that one subscription writes to. */
export class Topology {
  private readonly known = new Set<string>();
  private readonly kind: "queue" | "exchange";
  /** The user wants messages only for those queues that someone else has made. */
  readonly dropsForMissingQueues: boolean;

  constructor(
    private readonly broker: Broker,
    private readonly target: Target,
  ) {
    this.kind = target.queue === undefined ? "exchange" : "queue";
    this.dropsForMissingQueues = this.kind === "queue" && !target.create && target.onUnroutable === "drop";
  }

  /** Creates what is missing. What exists is not declared again, which would need its arguments and more rights. */
  async ensure(addresses: readonly Address[]): Promise<void> {
    if (this.dropsForMissingQueues) return;
    for (const name of new Set(addresses.map(nameOf))) {
      if (this.known.has(name)) continue;
      if (await this.isMissing(name)) await this.create(name);
      if (this.known.size >= MAX_REMEMBERED_NAMES) this.known.clear();
      this.known.add(name);
    }
  }

  async verify(address: Address): Promise<void> {
    if (this.target.create || this.dropsForMissingQueues) return;
    if (await this.isMissing(nameOf(address))) throw this.missing(nameOf(address));
  }

  async create(name: string): Promise<void> {
    const { create } = this.target;
    if (!create) throw this.missing(name);
    const { type = "topic", arguments: declared } = create === true ? {} : create;
    const settings = { durable: true, arguments: declared };
    try {
      await this.broker.request(`creating ${this.kind} ${name}`, (channel) =>
        this.kind === "queue" ? channel.assertQueue(name, settings) : channel.assertExchange(name, type, settings),
      );
    } catch (error) {
      const code = replyCode(error);
      // Someone else made it in the meantime.
      if (code === PRECONDITION_FAILED && replyText(error).startsWith("inequivalent arg")) return;
      const problem = `the broker refused to create ${this.kind} ${name}: ${replyText(error)}`;
      if (code === PRECONDITION_FAILED) throw new RepcastError("setup", problem, "Correct the settings under create.");
      if (code !== ACCESS_REFUSED) throw error;
      const remedy = "Create it yourself, or grant the configure permission: rabbitmqctl set_permissions.";
      throw new RepcastError("setup", problem, remedy);
    }
  }

  private async isMissing(name: string): Promise<boolean> {
    try {
      await this.broker.request(`looking for ${this.kind} ${name}`, (channel) =>
        this.kind === "queue" ? channel.checkQueue(name) : channel.checkExchange(name),
      );
      return false;
    } catch (error) {
      // Some versions of RabbitMQ let only those look who may configure. Publishing will tell.
      if (replyCode(error) === ACCESS_REFUSED) return false;
      // A queue whose node is down has the same code, and other words.
      if (replyCode(error) === NOT_FOUND && !/is down|has crashed|is stopped|timeout$/.test(replyText(error)))
        return true;
      throw error;
    }
  }

  private missing(name: string): RepcastError {
    return new RepcastError("setup", `${this.kind} ${name} does not exist`, "Create it, or remove create: false.");
  }
}
