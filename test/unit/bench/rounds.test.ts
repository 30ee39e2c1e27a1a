import { expect, test } from "vitest";
import { alternate, type Contender } from "../../../bench/measure/rounds.js";

test("each round begins with another contender, and a slow one runs only in the middle", async () => {
  let order = "";
  const contender = (id: string): Contender => ({
    id,
    label: id,
    isRunOnce: id === "c",
    async run() {
      order += id;
      return { rate: order.length };
    },
  });
  const series = await alternate(["a", "b", "c"].map(contender), 3);
  expect(order).toBe("abbcaab");
  expect(series.map(({ runs }) => runs.map(({ rate }) => rate))).toEqual([[1, 5, 6], [2, 3, 7], [4]]);
});
