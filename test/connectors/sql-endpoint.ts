import { onTestFinished } from "vitest";
import type { Message } from "../../src/model/message.js";
import { message } from "./conformance.js";
import { openForTest } from "./opening.js";

/** Every type, with the values that a JS number would change. */
export const TYPED = {
  properties: {
    color: "red",
    digits: "12",
    most: "9223372036854775807",
    least: "-9223372036854775808",
    odd: "9007199254740993",
    few: "7",
    whole: "2",
    price: "-1.25",
    yes: "true",
    no: "false",
  },
  types: {
    most: "integer",
    least: "integer",
    odd: "integer",
    few: "integer",
    whole: "double",
    price: "double",
    yes: "boolean",
    no: "boolean",
  },
  headers: {
    priority: 7,
    timeToLiveMs: 600_000,
    correlation: "order-7",
    replyTo: { queue: "replies" },
    type: "Order",
    group: "żółć",
  },
} as const;

/** Opens a connector as the core does for SQL. */
export const openEndpoint = (kind, url: string, context = {}) =>
  openForTest({ ...kind, target: { parse: () => kind.endpoint.target } }, { name: "bus", url, ...context });

export const messageTo = (kind, place, fields: Partial<Message> = {}): Message =>
  message(kind.endpoint.addressOf(place, fields.key ?? null), { key: null, properties: {}, ...fields });

export const tapContext = (kind, url: string, tap) => ({
  name: "bus",
  url,
  folder: ".",
  timeoutMs: 30_000,
  options: kind.options.parse({}),
  signal: new AbortController().signal,
  log: { info() {}, warn() {}, error() {} },
  tap: { subscription: "shop.a", isDurable: true, window: 100, ...tap },
});

/** Listens for the length of a test, and acknowledges only at `release`. */
export async function startTap(listenerKind, context, position = "") {
  const listener = await listenerKind.tap(context);
  let closed: Promise<void> | undefined;
  const close = () => (closed ??= listener.close());
  onTestFinished(close);
  const taken = { arrivals: [], position, close, bodies: () => taken.arrivals.map(({ body }) => String(body)) };
  const listening = await listener.listen(position, (arrivals, next) => {
    taken.arrivals.push(...arrivals);
    taken.position = next;
  });
  return Object.assign(taken, { listening, release: () => listening.release(taken.position) });
}
