import { on, once } from "node:events";
import rhea, { type Connection, type EventContext } from "rhea";
import { uniqueName } from "../../tools/scratch/database.js";
import { ARTEMIS_VERSION, startArtemis } from "../../tools/servers/artemis.js";
import { LOOPBACK } from "../../tools/servers/ports.js";
import type { Defer } from "../measure/cleanup.js";
import { BROKER_JVM_FLAGS } from "./broker.js";
import { polledInbox, type QueueBroker, type QueueInbox, type Specimen } from "./polled-inbox.js";

const ANSWER_TIMEOUT_MS = 60_000;

/** Calls an operation of Artemis's management, one at a time. */
type Manage = (resource: string, operation: string, ...parameters: unknown[]) => Promise<unknown>;

const inTime = (): { signal: AbortSignal } => ({ signal: AbortSignal.timeout(ANSWER_TIMEOUT_MS) });

async function management(connection: Connection): Promise<Manage> {
  const requests = connection.open_sender("activemq.management");
  const answers = connection.open_receiver({ source: { address: "", dynamic: true } });
  await once(answers, "receiver_open", inTime());
  return async (resource, operation, ...parameters) => {
    requests.send({
      reply_to: answers.source.address,
      application_properties: { _AMQ_ResourceName: resource, _AMQ_OperationName: operation },
      body: JSON.stringify(parameters),
    });
    const [{ message }] = (await once(answers, "message", inTime())) as [EventContext];
    if (message?.application_properties?._AMQ_OperationSucceeded) return JSON.parse(message.body)?.[0];
    throw new Error(`Artemis refused ${operation}: ${message?.body}`);
  };
}

async function take(connection: Connection, address: string, count: number): Promise<Specimen[]> {
  const receiver = connection.open_receiver({ source: { address, capabilities: ["queue"] }, credit_window: 0 });
  receiver.add_credit(count);
  const specimens: Specimen[] = [];
  for await (const [{ message }] of on(receiver, "message", inTime())) {
    const { message_id: id, content_type: contentType, application_properties: properties, body } = message;
    if (specimens.push({ id, contentType, properties, body }) === count) break;
  }
  receiver.close();
  await once(receiver, "receiver_close", inTime());
  return specimens;
}

async function openInbox(url: string, connection: Connection, manage: Manage, defer: Defer): Promise<QueueInbox> {
  const name = uniqueName("run");
  await manage("broker", "createQueue", JSON.stringify({ name, "routing-type": "ANYCAST", durable: true }));
  defer(() => manage("broker", "destroyQueue", name, true, true));
  return polledInbox({
    url,
    name,
    count: async () => Number(await manage(`queue.${name}`, "getDurableMessageCount")),
    bytes: async () => Number(await manage(`queue.${name}`, "getDurablePersistentSize")),
    take: (count) => take(connection, name, count),
  });
}

export async function artemisBroker(defer: Defer): Promise<QueueBroker> {
  const server = await startArtemis({ jvmFlags: BROKER_JVM_FLAGS });
  defer(() => server.stop());
  const connection = rhea.create_container().connect({ host: LOOPBACK, port: server.port, reconnect: false });
  // A request that is pending then fails by its timeout.
  const ignore = (): void => {};
  connection.on("error", ignore).on("disconnected", ignore);
  defer(() => connection.close());
  const manage = await management(connection);
  return {
    server,
    version: `Artemis ${ARTEMIS_VERSION}`,
    openInbox: (_tables, deferInRun) => openInbox(server.url, connection, manage, deferInRun),
  };
}
