import { randomUUID } from "node:crypto";
import rhea, { type EventContext } from "rhea";
import type { Take } from "./tally.js";

const CREDIT = 1000;

/** Consumes a queue over AMQP 1.0, up to a last message of its own. */
export function readJms(url: string, queue: string, take: Take): Promise<void> {
  const { hostname: host, port, username, password } = new URL(url);
  const login = username && { username: decodeURIComponent(username), password: decodeURIComponent(password) };
  const container = rhea.create_container();
  const connection = container.connect({ host, port: Number(port), ...login, reconnect: false });
  const terminus = { address: queue, capabilities: ["queue"] };
  const last = randomUUID();
  return new Promise<void>((resolve, reject) => {
    container.on("error", reject).on("disconnected", ({ error }: EventContext) => {
      reject(new Error(`Artemis hung up while ${queue} was read: ${error?.message}`));
    });
    const sender = connection.open_sender({ target: terminus });
    // The lowest priority, so that it overtakes nothing.
    sender.once("sendable", () => sender.send({ message_id: last, priority: 0, body: "" }));
    sender.on("rejected", () => reject(new Error(`Artemis refused a message for ${queue}`)));
    connection.open_receiver({ source: terminus, credit_window: CREDIT }).on("message", ({ message }: EventContext) => {
      if (message?.message_id === last) resolve();
      else take({ id: String(message?.message_id), body: String(message?.body) });
    });
  }).finally(() => connection.close());
}
