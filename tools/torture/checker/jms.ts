import { randomUUID } from "node:crypto";
import { EventEmitter, once } from "node:events";
import { setImmediate as nextTurn } from "node:timers/promises";
import rhea, { type EventContext } from "rhea";
import type { Take } from "./tally.js";

const CREDIT = 1000;
const OWN_PREFIX = "checker:";

/** Consumes a queue over AMQP 1.0, up to a last message of its own. What it took stays taken if the broker crashes. */
export async function readJms(url: string, queue: string, take: Take): Promise<void> {
  const { hostname: host, port, username, password } = new URL(url);
  const login = username && { username: decodeURIComponent(username), password: decodeURIComponent(password) };
  const container = rhea.create_container();
  const connection = container.connect({ host, port: Number(port), ...login, reconnect: false });
  const terminus = { address: queue, capabilities: ["queue"] };
  const sender = connection.open_sender({ target: terminus });
  const failed = new Promise<never>((_, reject) => {
    sender.on("rejected", () => reject(new Error(`Artemis refused a message for ${queue}`)));
    container.on("error", reject).on("disconnected", ({ error }: EventContext) => {
      reject(new Error(`Artemis hung up while ${queue} was read: ${error?.message}`));
    });
  });
  const returns = new EventEmitter();
  connection.open_receiver({ source: terminus, credit_window: CREDIT }).on("message", ({ message }: EventContext) => {
    const id = String(message?.message_id);
    if (id.startsWith(OWN_PREFIX)) returns.emit(id);
    else take({ id, body: String(message?.body) });
  });

  async function roundTrip(): Promise<unknown> {
    const id = OWN_PREFIX + randomUUID();
    // The lowest priority, so that it overtakes nothing.
    sender.send({ message_id: id, durable: true, priority: 0, body: "" });
    return Promise.race([Promise.all([once(returns, id), once(sender, "accepted")]), failed]);
  }

  try {
    await roundTrip();
    // Acknowledgements get no answer. A message that is sent after them follows them into the journal.
    await nextTurn();
    await roundTrip();
  } finally {
    connection.close();
  }
}
