import { expect, test } from "vitest";
import {
  compose,
  insert,
  messages,
  ORDERS,
  queued,
  recipeOf,
  remove,
  TRANSACTION,
  templated,
  update,
} from "./harness.js";

const TO = { to: { connection: "bus", tombstones: true } };
const told = ({ id, key, isTombstone }) => `${id.slice(TRANSACTION.id.length)} ${key}${isTombstone ? " gone" : ""}`;

test("a tombstone follows a delete that has a key, and the old key of an update", async () => {
  const keyless = { ...ORDERS, key: [] };
  const changes = [insert(["1", "a"]), update(["1", "a"], ["2", "a"]), remove(["2", "a"]), remove(["3", "a"], keyless)];
  expect(messages(await recipeOf(TO), ...changes).map(told)).toEqual([
    ':0 {"id":1}',
    ':1:1 {"id":1}',
    ':1:1:t {"id":1} gone',
    ':1:2 {"id":2}',
    ':2 {"id":2}',
    ':2:t {"id":2} gone',
    ":3 null",
  ]);
});

test("a tombstone goes alone where the delete's template is empty", async () => {
  const recipe = await templated("{{op}}", "text/plain", { "delete.hbs": "" }, TO);
  expect(messages(recipe, remove(["2", "a"])).map(told)).toEqual([':0:t {"id":2} gone']);
});

test.each([
  [":0", [":0:1", ":0:1:t", ":0:2"]],
  [":0:1", [":0:1", ":0:1:t"]],
  [":0:2", [":0:2"]],
  [":0-0", [":0:1", ":0:1:t", ":0:2"]],
])("the retry of %s leaves out what was delivered", async (event, ids) => {
  const [change] = queued([update(["1", "a"], ["2", "a"])]);
  const transaction = { ...TRANSACTION, retry: { event: TRANSACTION.id + event, sequence: 1, generation: 1 } };
  const outgoing = compose(await recipeOf(TO), [{ ...change, transaction }]);
  expect(outgoing.map(({ message }) => message.id)).toEqual(ids.map((id) => TRANSACTION.id + id));
  expect(outgoing.map(({ checkpoint }) => checkpoint.sequence).indexOf(1)).toBe(ids.length - 1);
});
