import { expect } from "vitest";
import { readResultset } from "../support/resultset.js";
import { createRig } from "../support/rig.js";
import { validateXml } from "../support/xsd.js";

const bodies = { resultset: [], dbstream: [] };

export const insert = (row: object) => ({ op: "insert", old: {}, new: row });

/**
 * Runs the agent, then a case's `steps`, then the agent again, and expects exactly its `messages`. A step is SQL, or a
 * session's name and its SQL, or `run`, which runs the agent in between.
 */
export async function playCase(serverUrl: string, given) {
  const { setup, databaseOptions, tables, subscription, steps, messages } = given;
  const rig = await createRig(setup, { serverUrl, databaseOptions });
  const { name } = rig.database;
  const subscriptions = {
    main: rig.subscription({ ...subscription, format: "resultset" }, tables),
    other: rig.subscription({ ...subscription, format: "dbstream", to: "second" }, tables),
  };
  rig.configure({ connections: { second: "file:dbstream.jsonl" }, subscriptions });
  await rig.once();
  for (const step of steps) {
    const [session, sql] = typeof step === "string" ? [undefined, step] : step;
    await (sql === "run" ? rig.once() : rig.sql(sql.replaceAll("$DATABASE", name), session));
  }
  await rig.once();

  const sent = rig.messages();
  expect(sent.map(({ properties, body }) => ({ op: properties.op, ...readResultset(body) }))).toEqual(messages);
  expect(new Set(sent.map(({ id }) => id)).size).toBe(messages.length);
  const table = given.table?.replace("$DATABASE", name) ?? (serverUrl.startsWith("mysql") ? `${name}.t` : "public.t");
  for (const { properties } of sent) {
    expect(properties).toMatchObject({ table, ODS: "db", ODB: name, XID: expect.stringMatching(/\d$/) });
  }
  expect(rig.messages("dbstream.jsonl")).toHaveLength(messages.length);
  bodies.resultset.push(...sent.map(({ body }) => body));
  bodies.dbstream.push(...rig.messages("dbstream.jsonl").map(({ body }) => body));
}

/** For after the cases. The validator is slow to start, so it takes all their messages at once. */
export async function validatePlayed() {
  for (const [format, played] of Object.entries(bodies)) {
    if (played.length > 0) expect(await validateXml(format, played.splice(0))).toEqual([]);
  }
}
