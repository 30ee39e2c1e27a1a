/**
 * Every reach into kafkajs's internals. Its public clients retry and reconnect by themselves, and its producer can
 * report a partition as sent when it was not, so only its single connection and its request codecs are used.
 */
import { createRequire } from "node:module";
import type { Socket } from "node:net";
import type { AssignerProtocol } from "kafkajs";
import { LONGEST_TIMER_MS } from "../../src/contracts/deadline.js";
import { type Calls, type FetchAnswer, type FetchQuestion, Isolation, type ProduceAnswer } from "./protocol.js";
import type { Access, Endpoint } from "./settings.js";

const internal = (path: string) => createRequire(import.meta.url)(`kafkajs/src/${path}`);
const Connection = internal("network/connection");
const Decoder = internal("protocol/decoder");
const socketFactory = internal("network/socketFactory")();
const { requests, lookup } = internal("protocol/requests");
const apiKeys = internal("protocol/requests/apiKeys");
const { createErrorFromCode } = internal("protocol/error");

/** Produce 3 brought record batches, and requests up to 7 have the same form. */
export const PRODUCE_VERSIONS = { oldest: 3, newest: 7 };
/** The first with transactions, and the oldest that Kafka 4 takes. */
const FETCH_VERSION = 4;

const ignore = (): void => {};
const asItIs = (answer: unknown): unknown => answer;
const silentLogger = { namespace: () => silentLogger, debug: ignore, info: ignore, warn: ignore, error: ignore };

export function describeErrorCode(code: number): string {
  const { type, message } = createErrorFromCode(code);
  return `${message} (${type})`;
}

/** kafkajs gives the same name to a login that the network cut short, and tells them apart only in words. */
export function isLoginRefusal(error: unknown): boolean {
  const { name, message, type } = error as Error & { type?: string };
  if (name === "KafkaJSSASLAuthenticationError")
    return !/Closed connection|Connection error|Not connected/.test(message);
  return type === "UNSUPPORTED_SASL_MECHANISM" || type === "ILLEGAL_SASL_STATE";
}

/** An answer for one topic. kafkajs's decoder drops empty batches, so a reader could not get past them. */
function decodeFetchAnswers(payload: Buffer): FetchAnswer[] {
  const decoder = new Decoder(payload);
  // The throttle time.
  decoder.forward(4);
  if (decoder.readInt32() === 0) return [];
  decoder.readString();
  return decoder.readArray(() => {
    const [partition, errorCode] = [decoder.readInt32(), decoder.readInt16()];
    // The high watermark and the last stable offset.
    decoder.forward(16);
    const aborted = decoder.readArray(() => ({
      producerId: BigInt(decoder.readInt64().toString()),
      firstOffset: Number(decoder.readInt64().toString()),
    }));
    return { partition, errorCode, aborted, batches: decoder.readBytes() ?? Buffer.alloc(0) };
  });
}

/** What the members of a consumer group tell each other, in the form that Kafka's tools can show. */
export const { MemberMetadata, MemberAssignment }: typeof AssignerProtocol = internal("consumer/assignerProtocol");

/** One socket to one broker. It has no timeouts of its own, and never reconnects. */
export class Wire {
  // biome-ignore lint/suspicious/noExplicitAny: kafkajs does not declare its internals
  private readonly connection: any;

  constructor({ host, port }: Endpoint, { clientId, tls, login }: Access, onSocket: (socket: Socket) => void) {
    const connection = new Connection({
      host,
      port,
      clientId,
      ssl: tls,
      // kafkajs writes to this object.
      sasl: login && { ...login },
      logger: silentLogger,
      connectionTimeout: LONGEST_TIMER_MS,
      enforceRequestTimeout: false,
      socketFactory(options: unknown): Socket {
        const socket = socketFactory(options);
        onSocket(socket);
        return socket;
      },
    });
    // With nothing pending, the original arms a timer with a negative delay, which arms itself again for ever.
    const queue = connection.requestQueue;
    const scheduleCheck = queue.scheduleCheckPendingRequests.bind(queue);
    queue.scheduleCheckPendingRequests = (): void => queue.pending.length > 0 && scheduleCheck();
    // Bytes that are not Kafka's make the original throw from the socket's handler, which would end the process.
    const processData = connection.processData.bind(connection);
    connection.processData = (data: Buffer): void => {
      try {
        processData(data);
      } catch {
        connection.socket.destroy(new Error("its answer is not in Kafka's protocol"));
      }
    };
    this.connection = connection;
  }

  /** Connects, agrees on versions, and logs in. */
  async open(): Promise<void> {
    await this.connection.connect();
    const { apiVersions } = await this.connection.send(requests.ApiVersions.protocol({ version: 0 })());
    this.connection.setVersions(Object.fromEntries(apiVersions.map((api: { apiKey: number }) => [api.apiKey, api])));
    this.connection.setSupportAuthenticationProtocol(apiKeys.SaslAuthenticate in this.connection.versions);
    await this.connection.authenticate();
    // Where logins expire, kafkajs renews one in its last ten seconds: for a short one, more often than brokers allow.
    this.connection.reauthenticationThreshold = Math.floor(this.connection.sessionLifetime.toNumber() / 2);
  }

  get produceVersion(): number {
    return Math.min(PRODUCE_VERSIONS.newest, this.connection.versions[apiKeys.Produce]?.maxVersion ?? 0);
  }

  /** The answer comes with its error codes, of which kafkajs would throw the first and hide the rest. */
  async call<Name extends keyof Calls>(name: Name, question: Calls[Name]["question"]): Promise<Calls[Name]["answer"]> {
    await this.connection.authenticate();
    const { request, response } = lookup(this.connection.versions)(apiKeys[name], requests[name])(question);
    return this.connection.send({ request, response: { decode: response.decode, parse: asItIs } });
  }

  /** Reads below the last stable offset. */
  async fetch({ topic, offsets, maxBytes, waitMs = 0 }: FetchQuestion): Promise<FetchAnswer[]> {
    await this.connection.authenticate();
    const { request } = requests.Fetch.protocol({ version: FETCH_VERSION })({
      isolationLevel: Isolation.committed,
      maxWaitTime: waitMs,
      minBytes: waitMs > 0 ? 1 : 0,
      maxBytes,
      topics: [
        { topic, partitions: offsets.map(([partition, fetchOffset]) => ({ partition, fetchOffset, maxBytes })) },
      ],
    });
    return this.connection.send({ request, response: { decode: decodeFetchAnswers, parse: asItIs } });
  }

  /** Sends a finished request as it is: `send` would copy it twice, each time into a buffer of up to double its size. */
  async produce(frame: (correlationId: number) => readonly Buffer[]): Promise<ProduceAnswer> {
    const { connection } = this;
    // Logs in again if the broker's time limit for a login is near.
    await connection.authenticate();
    connection.failIfNotConnected();
    const correlationId = connection.nextCorrelationId();
    const sendRequest = (): void => {
      connection.socket.cork();
      for (const chunk of frame(correlationId)) connection.socket.write(chunk);
      connection.socket.uncork();
    };
    const { payload } = await new Promise<{ payload: Buffer }>((resolve, reject) => {
      connection.requestQueue.push({ entry: { correlationId, resolve, reject }, expectResponse: true, sendRequest });
    });
    const answer = await internal(`protocol/requests/produce/v${this.produceVersion}/response`).decode(payload);
    connection.requestQueue.maybeThrottle(answer.clientSideThrottleTime);
    return answer;
  }

  /** Only a socket's error makes kafkajs reject what is pending and clear its timers. */
  destroy(): void {
    this.connection.socket?.destroy(new Error("the connection was closed"));
  }
}
