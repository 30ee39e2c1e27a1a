import { expect, test } from "vitest";
import { loadingRig } from "../support/replicas.js";
import { statementsFor } from "./values-check.js";
import { NUMBERS, STRINGS, TIMES } from "./values-mysql-types.js";
import { SET_UP, SPECIMENS } from "./values-postgres-types.js";

const WAYS = [
  ["row by row", { compile: false }],
  ["in bulk", { compileAbove: 0 }],
];

const definitionsOf = (tables) =>
  Object.entries(tables)
    .map(
      ([name, specimens]) =>
        `CREATE TABLE ${name} (id int PRIMARY KEY, version int, ${specimens.map(({ type }, index) => `c${index} ${type}`)})`,
    )
    .join(";");

/** `select` gives a table's values as text. */
async function check({ rig, replica }, tables, select?) {
  for (const step of ["insert", "update"]) {
    for (const [name, specimens] of Object.entries(tables)) await rig.sql(statementsFor(name, specimens)[step]);
    await rig.once();
    expect((await rig.project.succeed("verify", "main")).stdout).toMatch(/^(\S+: 100 rows, equal\n)+$/);
    for (const [name, specimens] of select ? Object.entries(tables) : []) {
      const sql = `SELECT ${specimens.map((_, index) => `${select(`c${index}`)} AS c${index}`)} FROM ${name} ORDER BY id`;
      expect(await replica.query(sql)).toEqual(await rig.sql(sql));
    }
  }
}

test.each(WAYS)("PostgreSQL's values reach the tables that are made for them in PostgreSQL, %s", async (_, to) => {
  const loading = await loadingRig("PostgreSQL", {
    setup: `${SET_UP}; ${definitionsOf(SPECIMENS)}`,
    prepared: SET_UP,
    to,
  });
  await check(loading, SPECIMENS, (column) => `concat(num_nulls(${column}), ${column})`);
});

test.each(
  [
    ["MySQL", process.env.MYSQL_URL],
    ["MariaDB", process.env.MARIADB_URL],
  ].flatMap((server) => WAYS.map((way) => [server[0], ...way, ...server.slice(1)])),
)(
  "%s's values reach the tables that are made for them in the same kind of server, %s",
  async (kind, _, to, serverUrl) => {
    const tables = { numbers: NUMBERS, times: TIMES, strings: STRINGS };
    const setup = `SET sql_mode = '', time_zone = '+00:00'; ${definitionsOf(tables)}`;
    await check(await loadingRig(kind, { setup, serverUrl, to }), tables);
  },
);
