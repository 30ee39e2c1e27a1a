import fc from "fast-check";
import { expect, onTestFinished, test } from "vitest";
import { RepcastError } from "../../../src/model/errors.js";
import { Queue } from "../../../src/queue/queue.js";
import { createComposer } from "../../../src/render/create-composer.js";
import { Feed } from "../../../src/server/delivery/feed.js";
import { readAll, temporaryFolder, transactionOf, writerFor } from "../queue/support.js";
import { insert, ORDERS, recipeOf, START } from "../render/harness.js";

const OTHER = { ...ORDERS, name: "other" };
const SIZE_LIMIT = 200_000;

const change = fc.record({
  table: fc.constantFrom(ORDERS, OTHER, OTHER),
  // Two long ones outgrow a chunk, and three a transaction's message.
  note: fc.constantFrom("", "é😀", null, "x".repeat(70_000)),
  // MySQL's ordinals count bytes, so they can pass 32 bits.
  ordinalStep: fc.constantFrom(1, 200, 2 ** 33),
});
const log = fc.array(fc.record({ changes: fc.array(change, { minLength: 1, maxLength: 9 }), syncs: fc.boolean() }));

function queueWith(transactions): Queue {
  const queue = Queue.open(temporaryFolder());
  onTestFinished(() => queue.close());
  const { writer } = writerFor(queue);
  for (const [n, { changes, syncs }] of transactions.entries()) {
    writer.begin(transactionOf(n));
    let ordinal = 0;
    for (const { table, note, ordinalStep } of changes) {
      ordinal += ordinalStep;
      writer.change({ ...insert([`${n}`, note], table), ordinal });
    }
    writer.commit(`p${n}`);
    if (syncs) queue.flush();
  }
  queue.flush();
  return queue;
}

const essence = ({ message, checkpoint }) => ({ message, checkpoint });

/** Every change goes through the composer, whatever its table. */
function plainly(queue: Queue, recipe) {
  const [composer, outgoing] = [createComposer(recipe, START, SIZE_LIMIT), []];
  for (const queued of readAll(queue)) composer.add(queued, outgoing);
  return outgoing.map(essence);
}

function fed(queue: Queue, recipe, checkpoint, readsAhead: boolean) {
  const cursor = { source: "db", subscription: "main", checkpoint };
  const feed = new Feed(queue, cursor, createComposer(recipe, checkpoint, SIZE_LIMIT));
  const batches = [];
  while (!feed.isAtHead) {
    batches.push(feed.next());
    if (readsAhead) feed.readAhead();
  }
  return batches;
}

const messagesIn = (batches) => batches.flatMap(({ messages }) => messages);

test.for(["change", "transaction"])(
  "per %s, skipping other tables and reading ahead change no message",
  async (per) => {
    const recipe = await recipeOf({ from: { connection: "shop", tables: ["orders"] }, format: "json", per });
    const property = fc.property(log, fc.boolean(), (transactions, readsAhead) => {
      const queue = queueWith(transactions);
      const expected = plainly(queue, recipe);
      const batches = fed(queue, recipe, START, readsAhead);
      expect(batches.flatMap(({ outgoing }) => outgoing.map(essence))).toEqual(expected);
      expect(batches.at(-1)?.checkpoint ?? START).toEqual({ sequence: queue.head("db"), parts: 0 });
      for (const [index, { checkpoint }] of batches.entries())
        expect(messagesIn(fed(queue, recipe, checkpoint, readsAhead))).toEqual(messagesIn(batches.slice(index + 1)));
    });
    fc.assert(property, { seed: 6, numRuns: 30 });
  },
);

test("an ordinal past 32 bits comes back whole", () => {
  const queue = queueWith([{ changes: [{ table: ORDERS, note: "a", ordinalStep: 2 ** 52 + 1 }] }]);
  expect(readAll(queue).map(({ change }) => change.ordinal)).toEqual([2 ** 52 + 1]);
});

test("reading ahead gives up no change, since its batch may never be sent", async () => {
  const recipe = await recipeOf({ from: { connection: "shop", tables: ["orders"] }, format: "json" });
  const queue = queueWith([]);
  const { writer } = writerFor(queue);
  writer.begin(transactionOf(1));
  for (const [ordinal, key] of ["1", 0, "3"].entries()) writer.change({ ...insert([key, "a"]), ordinal });
  writer.commit("p1");
  queue.flush();
  const skipped = [];
  const cursor = { source: "db", subscription: "main", checkpoint: START };
  const feed = new Feed(queue, cursor, createComposer(recipe, START, SIZE_LIMIT), ({ queued }) =>
    skipped.push(queued.sequence),
  );
  feed.readAhead();
  expect(skipped).toEqual([]);
  expect(messagesIn([feed.next()]).map(({ key }) => key)).toEqual(['{"id":1}', '{"id":3}']);
  expect(skipped).toEqual([2]);
});

test("a part that a failing change completes is in the batch", () => {
  const queue = queueWith([{ changes: [{ table: ORDERS, note: "a", ordinalStep: 1 }] }]);
  const add = (queued, output) => {
    output.push({ message: { body: "part" }, changes: [queued], checkpoint: START });
    throw new RepcastError("event", "the next part cannot begin");
  };
  const batch = new Feed(queue, { source: "db", checkpoint: START }, { takes: () => true, add }).next();
  expect([batch.messages, batch.failure.queued.sequence]).toEqual([[{ body: "part" }], 1]);
});
