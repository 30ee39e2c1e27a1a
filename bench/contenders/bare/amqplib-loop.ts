// Publishes persistent messages with confirms, as fast as amqplib can, and then idles until it is ended.
import { connect } from "amqplib";
import { readJob, WINDOW } from "./job.js";

const { url, queue, count, specimens } = await readJob();
const messages = specimens.map(({ id, contentType, properties, body }) => ({
  content: Buffer.from(body),
  options: { persistent: true, mandatory: true, messageId: id, contentType, headers: properties },
}));
const channel = await (await connect(url, { noDelay: true })).createConfirmChannel();
let [sent, confirmed] = [0, 0];

function onConfirm(error: Error | null): void {
  if (error) throw error;
  // Refilling by halves keeps the broker busy, and the writes large.
  if (sent - ++confirmed <= WINDOW / 2) fillWindow();
}

function fillWindow(): void {
  while (sent < count && sent - confirmed < WINDOW) {
    const { content, options } = messages[sent++ % messages.length] as (typeof messages)[number];
    channel.publish("", queue, content, options, onConfirm);
  }
}

fillWindow();
