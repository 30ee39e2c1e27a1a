import type { Socket } from "node:net";
import { withDeadline } from "../../src/contracts/deadline.js";
import { RepcastError } from "../../src/model/errors.js";
import { loginError, socketError } from "./errors.js";
import { isLoginRefusal, PRODUCE_VERSIONS, Wire } from "./kafkajs.js";
import { frameProduceRequest, type PartitionBatch } from "./produce-request.js";
import type { Calls, FetchAnswer, FetchQuestion, ProduceAnswer } from "./protocol.js";
import { type Access, type Endpoint, nameOf } from "./settings.js";

/** Brokers drop a connection after ten quiet minutes, and some load balancers after four. */
const KEEP_ALIVE_MS = 180_000;

/** A connection to one broker, on which every request has a deadline and every failure an explanation. */
export class Broker {
  private readonly name: string;
  private readonly wire: Wire;
  private readonly closing = new AbortController();
  private keepAlive?: NodeJS.Timeout;
  private socketFailure?: unknown;
  private hasServed = false;

  constructor(
    endpoint: Endpoint,
    private readonly access: Access,
    private readonly timeoutMs: number,
  ) {
    this.name = `Kafka at ${nameOf(endpoint)}`;
    this.wire = new Wire(endpoint, access, (socket) => this.watch(socket));
  }

  async open(): Promise<this> {
    await this.guarded(`connecting to ${this.name}`, () => this.wire.open());
    if (this.wire.produceVersion < PRODUCE_VERSIONS.oldest) {
      throw new RepcastError("setup", `${this.name} takes no record batches`, "Name a broker of Kafka 1.0 or later.");
    }
    // If this fails, the connection is closed, and the next request says why.
    const ping = (): Promise<unknown> => this.call("ApiVersions", {}).catch(() => {});
    this.keepAlive = setInterval(ping, KEEP_ALIVE_MS).unref();
    return this;
  }

  call<Name extends keyof Calls>(name: Name, question: Calls[Name]["question"]): Promise<Calls[Name]["answer"]> {
    return this.request(`asking ${this.name} for ${name}`, () => this.wire.call(name, question));
  }

  fetch(question: FetchQuestion): Promise<FetchAnswer[]> {
    return this.request(`reading from ${this.name}`, () => this.wire.fetch(question));
  }

  produce(batches: readonly PartitionBatch[], transactionalId?: string): Promise<ProduceAnswer> {
    const { clientId } = this.access;
    const header = { version: this.wire.produceVersion, clientId, transactionalId, timeoutMs: this.timeoutMs };
    return this.request(`writing to ${this.name}`, () =>
      this.wire.produce((correlationId) => frameProduceRequest({ ...header, correlationId }, batches)),
    );
  }

  /** Kafka's protocol has no goodbye. */
  close(): void {
    clearInterval(this.keepAlive);
    this.closing.abort();
    this.wire.destroy();
  }

  private watch(socket: Socket): void {
    const onFailure = (error: Error): void => {
      if (!this.closing.signal.aborted) this.socketFailure ??= error;
      // An answer that came just before, such as the refusal of a login, is let through first.
      setImmediate(() => this.close());
    };
    socket.setNoDelay();
    socket.on("error", onFailure).on("end", () => onFailure(new Error("the broker closed it")));
  }

  private async request<T>(what: string, send: () => Promise<T>): Promise<T> {
    this.keepAlive?.refresh();
    const answer = await this.guarded(what, send);
    this.hasServed = true;
    return answer;
  }

  private async guarded<T>(what: string, work: () => Promise<T>): Promise<T> {
    try {
      return await withDeadline(work(), { what, timeoutMs: this.timeoutMs, signal: this.closing.signal });
    } catch (error) {
      this.close();
      if (isLoginRefusal(error)) throw loginError(this.name, error);
      this.socketFailure ??= error;
      const cause = this.socketFailure;
      throw cause instanceof RepcastError ? cause : socketError(this.name, cause, this.hasServed);
    }
  }
}
