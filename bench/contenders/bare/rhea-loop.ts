// Sends durable JMS text messages unsettled, through rhea's ordinary `send`, and then idles until it is ended.
import rhea, { type Message } from "rhea";
import { readJob, WINDOW } from "./job.js";

const { url, queue, count, specimens } = await readJob();
const messages = specimens.map(
  ({ id, contentType, properties, body }): Message => ({
    durable: true,
    priority: 4,
    message_annotations: { "x-opt-jms-msg-type": rhea.types.wrap_byte(5), "x-opt-jms-dest": rhea.types.wrap_byte(0) },
    message_id: id,
    to: queue,
    content_type: contentType,
    creation_time: new Date(),
    application_properties: properties,
    body,
  }),
);
const { hostname, port } = new URL(url);
const connection = rhea.connect({ host: hostname, port: Number(port), reconnect: false });
const sender = connection.open_sender({ target: { address: queue, capabilities: ["queue"] } });
let [sent, accepted] = [0, 0];

function fillWindow(): void {
  // rhea writes each frame by itself, in the next tick. Repcast gathers them too.
  connection.socket.cork();
  while (sent < count && sent - accepted < WINDOW && sender.sendable()) {
    sender.send(messages[sent++ % messages.length] as Message);
  }
  setImmediate(() => connection.socket.uncork());
}

sender.on("sendable", fillWindow).on("accepted", () => {
  if (sent - ++accepted === WINDOW / 2) fillWindow();
});
for (const failure of ["rejected", "released", "disconnected"]) {
  connection.on(failure, () => {
    throw new Error(`${failure} after ${accepted} messages`);
  });
}
