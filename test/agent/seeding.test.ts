import { execFile } from "node:child_process";
import { promisify } from "node:util";
import pg from "pg";
import { expect, onTestFinished, test } from "vitest";
import { ScratchDatabase } from "../../tools/scratch/database.js";
import { postgresProgram } from "../../tools/servers/index.js";
import { createRig, failure, KEYED_TABLE } from "../support/rig.js";

const insert = (rig, id: number) => rig.sql(`INSERT INTO t VALUES (${id}, '')`);
const connect = (rig, options: object) => rig.configure({ connections: { db: { url: rig.database.url, ...options } } });

test("a dump from a slot's snapshot, and the messages from that slot, have each row once", async () => {
  const rig = await createRig(`${KEYED_TABLE}; CREATE PUBLICATION seed FOR TABLE t`);
  await insert(rig, 1);
  const holder = new pg.Client({ connectionString: rig.database.url, replication: "database" });
  await holder.connect();
  const slot = rig.database.name;
  const [made] = (await holder.query(`CREATE_REPLICATION_SLOT ${slot} LOGICAL pgoutput EXPORT_SNAPSHOT`)).rows;
  await insert(rig, 2);
  const options = ["--snapshot", made.snapshot_name, "--inserts", "--table", "t", rig.database.url];
  const { stdout: dump } = await promisify(execFile)(await postgresProgram("pg_dump"), options);
  await holder.end();
  const copy = await ScratchDatabase.create(process.env.POSTGRES_URL);
  onTestFinished(() => copy.drop());
  // Lines that start with a backslash are for psql.
  await copy.query(dump.replace(/^\\.*/gm, ""));
  expect(await copy.query("SELECT id FROM public.t")).toEqual([{ id: 1 }]);
  await insert(rig, 3);
  connect(rig, { slot, publication: "seed", start: made.consistent_point });
  await rig.once();
  expect(rig.ids()).toEqual([2, 3]);
});

test("another tool's slot is adopted at start, which counts for the first run only", async () => {
  const rig = await createRig(`${KEYED_TABLE}; CREATE PUBLICATION theirs FOR TABLE t`);
  const slot = rig.database.name;
  const now = async () => (await rig.sql("SELECT pg_current_wal_insert_lsn() AS lsn"))[0].lsn;
  const tooEarly = await now();
  await insert(rig, 1);
  await rig.sql(`SELECT pg_create_logical_replication_slot('${slot}', 'pgoutput')`);
  await insert(rig, 2);
  const start = await now();
  await insert(rig, 3);
  for (const [options, pattern] of [
    [{ slot, publication: "theirs", start: tooEarly }, /start/],
    [{ slot, publication: "theirs", start: "FF/0" }, /start/],
    [{ start }, /start/],
  ]) {
    connect(rig, options);
    expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, pattern));
  }
  expect(await rig.footprint()).toEqual([slot, "theirs"]);
  connect(rig, { slot, publication: "theirs", start });
  await rig.once();
  await insert(rig, 4);
  await rig.once();
  expect(rig.ids()).toEqual([3, 4]);
});

const fileAndOffset = (sql: string) => async (rig) => {
  const [{ File, Position }] = await rig.sql(sql);
  return `${File}:${Position}`;
};
const variable = (name: string) => async (rig) => (await rig.sql(`SELECT @@global.${name} AS value`))[0].value;

test.each([
  ["MySQL", "a GTID set", process.env.MYSQL_URL, variable("gtid_executed")],
  ["MySQL", "a file and position", process.env.MYSQL_URL, fileAndOffset("SHOW BINARY LOG STATUS")],
  ["MariaDB", "GTIDs", process.env.MARIADB_URL, variable("gtid_binlog_pos")],
  ["MariaDB", "a file and position", process.env.MARIADB_URL, fileAndOffset("SHOW MASTER STATUS")],
])("%s starts after %s, as a dump records it", async (_name, _form, serverUrl, readPosition) => {
  const rig = await createRig(KEYED_TABLE, { serverUrl });
  await insert(rig, 1);
  const start = await readPosition(rig);
  await insert(rig, 2);
  const wrong = start.replace(/\d+$/, (last) => String(Number(last) + 10_000_000));
  connect(rig, { start: wrong });
  expect(await rig.repcast("run", "--once")).toMatchObject(failure(1, /start cannot be used/));
  connect(rig, { start: "binlog.000001:0" });
  expect(await rig.repcast("check")).toMatchObject(failure(2, /must be a file and a position/));
  connect(rig, { start });
  await rig.once();
  await insert(rig, 3);
  await rig.once();
  expect(rig.ids()).toEqual([2, 3]);
});
