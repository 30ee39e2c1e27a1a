import { test } from "vitest";
import { createRig } from "../support/rig.js";
import { checkValues } from "./values-check.js";
import { SET_UP, SPECIMENS } from "./values-postgres-types.js";

const SOURCE = {
  // A cast to text would drop the padding of char(n) and add a mask to inet.
  hexText: (value: string) =>
    `CASE WHEN num_nulls(${value}) = 0 THEN encode(convert_to(concat(${value}), 'UTF8'), 'hex') END`,
  afterCreate: (table: string) => `ALTER TABLE ${table} REPLICA IDENTITY FULL`,
};

test("PostgreSQL's values arrive as the server prints them", async () => {
  await checkValues(await createRig(SET_UP), SOURCE, SPECIMENS);
});
