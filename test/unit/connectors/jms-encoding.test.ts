import fc from "fast-check";
import rhea from "rhea";
import { expect, test, vi } from "vitest";
import { textMessage } from "../../../connectors/jms/text-message.js";

const NOW = new Date("2031-02-03T04:05:06.007Z");
// Around the lengths at which a text takes a wider size, and outgrows the usual space.
const sized = fc.tuple(fc.constantFrom("a", "é", "€"), fc.constantFrom(85, 86, 255, 256, 1400, 20_000));
const text = fc.oneof(
  fc.string({ unit: "binary" }),
  sized.map(([unit, count]) => unit.repeat(count)),
);
const name = fc.oneof(fc.constant("key"), fc.stringMatching(/^[a-zé]{1,8}$/));

test("rhea decodes a message to what was encoded", ({ onTestFinished }) => {
  vi.setSystemTime(NOW);
  onTestFinished(() => vi.useRealTimers());
  const fields = fc.record({ id: text, key: fc.option(text), properties: fc.dictionary(name, text), body: text });
  const timeToLive = fc.option(fc.integer({ min: 1, max: 2 ** 32 - 1 }), { nil: undefined });
  const property = fc.property(
    fields,
    fc.constantFrom("queue", "topic"),
    fc.nat(9),
    timeToLive,
    (sent, kind, priority, ttl) => {
      const address = { [kind]: "orders" };
      const encoded = textMessage(
        { ...sent, address, contentType: "text/csv" },
        { ...address, priority, timeToLive: ttl },
      );
      const { first_acquirer, delivery_count, ...decoded } = rhea.message.decode(encoded);
      expect(decoded).toEqual({
        durable: true,
        priority,
        ttl,
        message_annotations: { "x-opt-jms-msg-type": 5, "x-opt-jms-dest": kind === "queue" ? 0 : 1 },
        message_id: sent.id,
        to: "orders",
        content_type: "text/csv",
        creation_time: NOW,
        absolute_expiry_time: ttl && new Date(NOW.getTime() + ttl),
        application_properties: { ...sent.properties, ...(sent.key !== null && { key: sent.key }) },
        body: sent.body,
      });
    },
  );
  fc.assert(property, { seed: 6 });
});
