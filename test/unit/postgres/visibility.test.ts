import { expect, test } from "vitest";
import { sightOf } from "../../../src/readers/postgres/visibility.js";

test("a snapshot sees neither running nor later transactions, also where their ids wrap around", () => {
  expect([9, 10, 11, 12, 13, 14].filter(sightOf("10:13:10,12"))).toEqual([9, 11]);
  const top = 2 ** 32;
  const sees = sightOf(`${3 * top - 2}:${3 * top + 5}:${3 * top - 2},${3 * top + 3}`);
  expect([top - 3, top - 2, top - 1, 3, 4, 5].filter(sees)).toEqual([top - 3, top - 1, 4]);
});
